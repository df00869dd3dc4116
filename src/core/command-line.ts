import { existsSync, realpathSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { PACKAGE_ROOT } from "./paths.js";

/** A word as a POSIX shell must be given it, so that it stays one word and nothing in it is run. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

const COMPILED = join(PACKAGE_ROOT, "dist", "cli", "main.js");

export const isStartedByNpm = ({ npm_lifecycle_event: script, npm_package_name: owner } = process.env): boolean =>
  script === "start" && owner === "foldwise";

/** npm and npx put folders of their own on the PATH, which the user's shell does not have. */
function isOnPath(): boolean {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => !folder.includes("node_modules"));
  const found = folders.map((folder) => join(folder, "foldwise")).find(existsSync);
  return found !== undefined && realpathSync(found) === COMPILED;
}

/** What starts this copy of Foldwise from any folder. */
function launcher(): string[] {
  if (isOnPath()) return ["foldwise"];
  // A checkout's dist may be stale or absent, and only a checkout has the script that `npm start` runs first.
  const isCheckout = existsSync(join(PACKAGE_ROOT, "scripts", "install.mjs"));
  return isCheckout ? ["npm", "--prefix", resolve(PACKAGE_ROOT), "start", "--"] : ["node", COMPILED];
}

/** A Foldwise command that works when it is pasted into a shell. */
export const commandFor = (...args: readonly string[]): string => [...launcher(), ...args].map(shellWord).join(" ");
