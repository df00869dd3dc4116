import { existsSync, readFileSync } from "node:fs";
import { parse } from "dotenv";
import { isStartedByNpm } from "../core/command-line.js";
import { resolveSettings, type Settings, type SettingsSource } from "../settings/settings.js";
import { arrivedInDownload } from "../settings/task-file.js";

export interface CommonFlags {
  config?: string;
  json?: boolean;
}

/** The working folder may be a downloaded competition's. */
const isUsersOwn = (file: string): boolean => existsSync(file) && !arrivedInDownload(file);

function loadEnvFile(): void {
  if (!isUsersOwn(".env")) return;
  for (const [name, value] of Object.entries(parse(readFileSync(".env")))) if (value) process.env[name] ??= value;
}

/** Makes paths mean what the user meant, and adds `.env` to the environment. */
export function enterUsersFolder(): void {
  loadEnvFile();
  // `npm start` moves to the checkout and leaves the user's folder in INIT_CWD.
  const origin = process.env.INIT_CWD;
  if (!isStartedByNpm() || !origin) return;
  process.chdir(origin);
  loadEnvFile();
}

export function sourceOf({ config, json: _, ...options }: CommonFlags): SettingsSource {
  return { options, configFile: config ?? (isUsersOwn("config.yaml") ? "config.yaml" : undefined) };
}

export const settingsFrom = (flags: CommonFlags): Settings => resolveSettings(sourceOf(flags));

/** The command's answer: one JSON object with `--json`, and otherwise text. */
export function answer(flags: CommonFlags, value: object, text: () => string): void {
  process.stdout.write(`${flags.json ? JSON.stringify(value, null, 2) : text()}\n`);
}

export const progress = (line: string): void => void process.stderr.write(`${line}\n`);
