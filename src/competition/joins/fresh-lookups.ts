import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { FoldwiseError } from "../../core/errors.js";
import { at, listed, sortBy } from "../../core/lists.js";
import { type Column, isTyped, lacksColumns, type TypedColumn } from "../columns.js";
import { stemOf } from "../files.js";
import type { Database } from "../reading/database.js";
import { hasName } from "../reading/names.js";
import { type OpenOptions, openTable } from "../reading/open-table.js";
import { TABLE_NAME } from "../reading/readable-file.js";
import { alignedTo } from "../reading/text-table.js";
import { oddCells, readingsOf } from "../reading/typed-rows.js";
import { type Join, lookupName } from "./join.js";
import { keyAs } from "./keys.js";
import { writePart } from "./log-parts.js";
import { logSql } from "./log-sql.js";
import { writeLookup } from "./lookup.js";

/** The files of each table that a join is made from. */
export const filesOf = ({ side, log }: Join): string[][] => log?.parts.map(({ files }) => files) ?? [side?.files ?? []];

/** For each join, its tables' files in `folder`, in any format; undefined where the folder lacks one of them. */
export function findSideFiles(folder: string, joins: readonly Join[]): (string[][] | undefined)[] {
  const refuse = (problem: string, remedy: string) => new FoldwiseError("SETTING_INVALID", { problem, remedy });
  if (joins.length === 0) throw refuse("--data gives side tables, but this run joined none.", "Leave --data out.");
  if (joins.some(({ side, log }) => !side && !log))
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
  const found = joins.map((joined) => {
    const own = filesOf(joined);
    const lacking = own.flat().filter((name) => !find(name));
    if (lacking.length > 0 && find(own[0]?.[0] ?? "") && joined.log)
      throw refuse(
        `${folder} has a newer ${joined.file}, but not ${listed(lacking)}, which its rows look up.`,
        "Put those there too.",
      );
    return lacking.length > 0 ? undefined : own.map((files) => files.map((name) => join(folder, find(name) ?? "")));
  });
  if (found.some(Boolean)) return found;
  throw refuse(
    `${folder} has none of the run's side tables (${listed(joins.map(({ file }) => file))}).`,
    "Pass --data with the folder that holds them.",
  );
}

async function openWith(
  db: Database,
  name: string,
  paths: readonly string[],
  wanted: readonly string[],
  options: OpenOptions,
) {
  const needed = [...new Set(wanted)];
  const read = await openTable(db, name, paths, options);
  const file = read.seenAs(alignedTo(read.table, { header: needed, spelledHeader: needed }));
  const missing = needed.filter((each) => !hasName(each, file.table.header));
  if (missing.length > 0) throw lacksColumns(file.table.file, missing);
  return file;
}

const sourcesOf = (columns: readonly Column[]): string[] => columns.map(({ name, source = name }) => source);

/** Makes a join's lookup from newer files, with the keys and columns that the run chose. */
export async function writeFreshLookup(
  db: Database,
  { joined, index, paths, main }: { joined: Join; index: number; paths: string[][]; main: readonly TypedColumn[] },
  options: OpenOptions,
): Promise<void> {
  if (joined.log) {
    for (const [place, part] of joined.log.parts.entries())
      await writePart(
        await openWith(db, `side_${index}_${place}`, at(paths, place), sourcesOf(part.columns), options),
        part,
        place,
        options.warn,
      );
    return db.run(logSql(joined.log, index));
  }
  const columns = joined.side?.columns.filter(isTyped) ?? [];
  const file = await openWith(db, `side_${index}`, at(paths, 0), [...joined.sideKeys, ...sourcesOf(columns)], options);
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
