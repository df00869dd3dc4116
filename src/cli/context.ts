import { existsSync, readFileSync } from "node:fs";
import { parse } from "dotenv";
import { resolveSettings, type Settings } from "../run/settings.js";

export interface CommonFlags {
  config?: string;
  json?: boolean;
}

function loadEnvFile(): void {
  if (!existsSync(".env")) return;
  for (const [name, value] of Object.entries(parse(readFileSync(".env")))) if (value) process.env[name] ??= value;
}

/** Makes paths mean what the user meant, and adds `.env` to the environment. */
export function enterUsersFolder(): void {
  loadEnvFile();
  // `npm start` moves to the checkout and leaves the user's folder in INIT_CWD.
  const { npm_lifecycle_event: script, npm_package_name: owner, INIT_CWD: origin } = process.env;
  if (script !== "start" || owner !== "foldwise" || !origin) return;
  process.chdir(origin);
  loadEnvFile();
}

export function settingsFrom({ config, json: _, ...flags }: CommonFlags): Settings {
  return resolveSettings(flags, process.env, config ?? (existsSync("config.yaml") ? "config.yaml" : undefined));
}

/** The command's answer: one JSON object with `--json`, and otherwise text. */
export function answer(flags: CommonFlags, value: object, text: () => string): void {
  process.stdout.write(`${flags.json ? JSON.stringify(value, null, 2) : text()}\n`);
}

export const progress = (line: string): void => void process.stderr.write(`${line}\n`);
