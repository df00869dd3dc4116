import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Credential {
  /** Where it was found. This is all that a message may say of it. */
  source: string;
  authorization: string;
  secret: string;
}

export const TOKEN_PAGE = "https://www.kaggle.com/settings/api";

/** The credentials on offer, in the official client's order: a token, a legacy key, a browser login. */
export function findCredentials(env: Environment, warn: (message: string) => void): Credential[] {
  const home = env.HOME || homedir();
  const found: Credential[] = [];
  const unusable: FoldwiseError[] = [];
  for (const find of [findToken, findLegacyKey, findLogin]) {
    try {
      const credential = find(env, home, warn);
      if (credential) found.push(credential);
    } catch (error) {
      if (!(error instanceof FoldwiseError)) throw error;
      unusable.push(error);
    }
  }
  if (found.length > 0) {
    for (const error of unusable) warn(error.message);
    return found;
  }
  throw (
    unusable[0] ??
    new FoldwiseError("KAGGLE_CREDENTIALS_MISSING", {
      problem: "No Kaggle credentials were found.",
      remedy: `Make a token at ${TOKEN_PAGE}, then set KAGGLE_API_TOKEN or save it as ~/.kaggle/access_token.`,
    })
  );
}

function findToken(env: Environment, home: string): Credential | undefined {
  const given = env.KAGGLE_API_TOKEN?.trim();
  if (given && !existsSync(given)) return bearer(given, "KAGGLE_API_TOKEN");
  const files = [given, join(home, ".kaggle", "access_token"), join(home, ".kaggle", "access_token.txt")];
  for (const file of files) {
    const token = file && readText(file);
    if (token) return bearer(token, file);
  }
  return undefined;
}

const keyFile = z.object({ username: z.string().optional(), key: z.string().optional() });

function findLegacyKey(env: Environment, home: string, warn: (message: string) => void): Credential | undefined {
  const file = join(configFolder(env, home), "kaggle.json");
  const saved = env.KAGGLE_USERNAME && env.KAGGLE_KEY ? undefined : readJson(file, keyFile);
  const username = (env.KAGGLE_USERNAME || saved?.username)?.trim();
  const key = (env.KAGGLE_KEY || saved?.key)?.trim();
  if (!username && !key) return undefined;
  if (!username || !key) {
    throw unusableCredentials(
      `Kaggle's legacy credentials need a username and a key, and neither ${username ? "KAGGLE_KEY" : "KAGGLE_USERNAME"} nor ${file} gives the ${username ? "key" : "username"}.`,
    );
  }
  if (saved?.key && statSync(file).mode & 0o044) warn(`Other users can read ${file}. Run: chmod 600 ${file}`);
  return {
    source: env.KAGGLE_KEY ? "KAGGLE_USERNAME and KAGGLE_KEY" : file,
    authorization: `Basic ${Buffer.from(`${username}:${key}`).toString("base64")}`,
    secret: key,
  };
}

function configFolder(env: Environment, home: string): string {
  if (env.KAGGLE_CONFIG_DIR) return env.KAGGLE_CONFIG_DIR;
  const usual = join(home, ".kaggle");
  if (existsSync(usual) || process.platform !== "linux") return usual;
  return join(env.XDG_CONFIG_HOME || join(home, ".config"), "kaggle");
}

/** A login is used while its access token lasts. Renewing it is left to Kaggle's own client. */
function findLogin(_env: Environment, home: string): Credential | undefined {
  const file = join(home, ".kaggle", "credentials.json");
  const token = readJson(file, z.object({ access_token: z.string().nullish() }))?.access_token;
  return token ? bearer(token, file) : undefined;
}

function bearer(token: string, source: string): Credential {
  // fetch would refuse such a header with a message that quotes it.
  if (!/^[!-~]+$/.test(token)) throw unusableCredentials(`${source} holds something other than one Kaggle token.`);
  return { source, authorization: `Bearer ${token}`, secret: token };
}

function readText(file: string): string | undefined {
  if (!existsSync(file)) return undefined;
  try {
    return readFileSync(file, "utf8").trim();
  } catch {
    throw unusableCredentials(`${file} cannot be read as a file.`);
  }
}

function readJson<T>(file: string, schema: z.ZodType<T>): T | undefined {
  const text = readText(file);
  try {
    return text ? schema.parse(JSON.parse(text)) : undefined;
  } catch {
    // The parser's own message would quote the key.
    throw unusableCredentials(`${file} is not the JSON that Kaggle issues.`);
  }
}

function unusableCredentials(problem: string): FoldwiseError {
  return new FoldwiseError("KAGGLE_CREDENTIALS_UNUSABLE", {
    problem,
    remedy: `Get new credentials at ${TOKEN_PAGE}.`,
  });
}
