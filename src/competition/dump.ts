import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { FoldwiseError } from "../core/errors.js";
import { listed } from "../core/lists.js";
import { Database } from "./reading/database.js";
import { findLayout } from "./reading/layout.js";
import { matchName } from "./reading/names.js";
import { readHeader } from "./reading/read-table.js";
import type { FileOptions } from "./reading/readable-file.js";

const MOST_NEIGHBOURS = 20;

/** Of a folder's tables, the one that holds the target. Undefined where none does. */
export async function holderOf(
  target: string,
  folder: string,
  tables: readonly string[],
  options: FileOptions,
): Promise<string | undefined> {
  const db = await Database.open();
  const holders: string[] = [];
  try {
    for (const name of tables) {
      const header = await readHeader(db, join(folder, name), options).catch((): string[] => []);
      if (matchName(target, header)) holders.push(name);
    }
  } finally {
    db.close();
  }
  if (holders.length <= 1) return holders[0];
  throw new FoldwiseError("FILE_AMBIGUOUS", {
    problem: `Several tables in ${folder} hold "${target}": ${listed(holders)}.`,
    remedy: 'Name the one to learn from in the folder\'s config.yaml, as "files: { train: NAME }".',
  });
}

/** A warning if text tables beside a file that was given alone share a column with it, and could be joined. */
export async function neighboursOf(
  file: string,
  header: readonly string[],
  targets: readonly string[],
): Promise<string[]> {
  const folder = dirname(file);
  const names = readdirSync(folder).filter((name) => /\.[ct]sv$/i.test(name) && name !== basename(file));
  const stem = basename(file).replace(/s?\..*/i, "");
  const related: string[] = [];
  for (const name of names.length > MOST_NEIGHBOURS ? [] : names) {
    const theirs = (await findLayout(join(folder, name)).catch(() => undefined))?.header ?? [];
    const shared = header.filter((own) => matchName(own, theirs) ?? matchName(`${stem} ${own}`, theirs));
    // One that has most of the same columns is more rows of it, or its predictions.
    const isAlike =
      targets.some((target) => matchName(target, theirs)) ||
      (shared.length > 1 && shared.length >= header.length - targets.length);
    if (shared.length > 0 && !isAlike) related.push(name);
  }
  return related.length > 0
    ? [
        `${listed(related)} beside ${basename(file)} share columns with it, and are not used. Pass their folder to join them.`,
      ]
    : [];
}
