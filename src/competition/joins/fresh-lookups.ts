import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { FoldwiseError } from "../../core/errors.js";
import { at, listed, sortBy } from "../../core/lists.js";
import { isTyped, lacksColumns, type TypedColumn } from "../columns.js";
import { stemOf } from "../files.js";
import type { Database } from "../reading/database.js";
import { hasName } from "../reading/names.js";
import { type OpenOptions, openTable } from "../reading/open-table.js";
import { TABLE_NAME } from "../reading/readable-file.js";
import { alignedTo } from "../reading/text-table.js";
import { oddCells, readingsOf } from "../reading/typed-rows.js";
import { type Join, lookupName } from "./join.js";
import { keyAs } from "./keys.js";
import { writeLookup } from "./lookup.js";

/** For each join, its files in `folder`, in any format; undefined where the folder lacks one of them. */
export function findSideFiles(folder: string, joins: readonly Join[]): (string[] | undefined)[] {
  const refuse = (problem: string, remedy: string) => new FoldwiseError("SETTING_INVALID", { problem, remedy });
  if (joins.length === 0) throw refuse("--data gives side tables, but this run joined none.", "Leave --data out.");
  if (joins.some(({ side }) => !side))
    throw refuse(
      "An earlier release made this run, and did not record how it read its side tables.",
      "Leave --data out, or run Foldwise again.",
    );
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw refuse(`--data is ${folder}, which is not a folder.`, "Pass the folder that holds the side tables.");
  const paths = sortBy(readdirSync(folder, { recursive: true }).map(String), ({ length }) => length).filter(
    (path) => TABLE_NAME.test(path) || /\.zip$/i.test(path),
  );
  const find = (name: string) =>
    paths.find((path) => basename(path) === name) ??
    paths.find((path) => stemOf(basename(path)).toLowerCase() === stemOf(name).toLowerCase());
  const found = joins.map(({ side }) => {
    const own = side?.files.map(find) ?? [];
    return own.every((path) => path !== undefined) ? own.map((path) => join(folder, path)) : undefined;
  });
  if (found.some(Boolean)) return found;
  throw refuse(
    `${folder} has none of the run's side tables (${listed(joins.map(({ file }) => file))}).`,
    "Pass --data with the folder that holds them.",
  );
}

/** Makes a join's lookup from newer files, with the keys and columns that the run chose. */
export async function writeFreshLookup(
  db: Database,
  { joined, index, paths, main }: { joined: Join; index: number; paths: string[]; main: readonly TypedColumn[] },
  options: OpenOptions,
): Promise<void> {
  const columns = joined.side?.columns.filter(isTyped) ?? [];
  const needed = [...new Set([...joined.sideKeys, ...columns.map(({ name, source = name }) => source)])];
  const read = await openTable(db, `side_${index}`, paths, options);
  const file = read.seenAs(alignedTo(read.table, { header: needed, spelledHeader: needed }));
  const missing = needed.filter((name) => !hasName(name, file.table.header));
  if (missing.length > 0) throw lacksColumns(file.table.file, missing);
  const keys = [];
  for (const [position, name] of joined.keys.entries()) {
    const column = at(
      main.filter((each) => each.name === name),
      0,
    );
    keys.push(await keyAs(column, at(joined.sideKeys, position), file, joined.looseKeys?.includes(name) ?? false));
  }
  (await oddCells(file, await readingsOf(file, columns))).forEach(options.warn);
  await writeLookup(db, {
    name: lookupName(index),
    subject: stemOf(joined.file),
    file,
    keys,
    columns,
    isUnique: joined.kind !== "one-to-many",
    moment: joined.side?.moment,
  });
}
