import { FoldwiseError } from "../../core/errors.js";
import { at, listed } from "../../core/lists.js";
import { type Database, literal } from "./database.js";
import { FileReader } from "./file-reader.js";
import { hasName } from "./names.js";
import { type ReadOptions, readTextTable } from "./read-table.js";
import { findStrayRows } from "./stray-rows.js";
import { alignedTo, cellsOf, stacked } from "./text-table.js";

export interface OpenOptions extends ReadOptions {
  warn: (message: string) => void;
}

async function openFile(db: Database, name: string, path: string, options: OpenOptions): Promise<FileReader> {
  const file = await FileReader.open(db, await readTextTable(db, name, path, options));
  const stray = await findStrayRows(file);
  if (stray.length === 0) return file;
  for (const { rows, what } of stray) {
    const first = `row ${Math.min(...rows) + 1}`;
    options.warn(
      rows.length === 1
        ? `In ${file.table.file}, ${first} holds ${what}, and is left out.`
        : `In ${file.table.file}, ${rows.length} rows (first ${first}) hold ${what}, and are left out.`,
    );
  }
  // By their cells, since an export runs the same SQL on files whose rows lie elsewhere.
  const digest = `md5(array_to_string(${cellsOf(file.table, file.table.header)}, chr(31)))`;
  const numbers = stray.flatMap(({ rows }) => rows).join(", ");
  const digests = await db.column<string>(
    `SELECT DISTINCT ${digest} FROM ${file.table.name} WHERE rowid IN (${numbers}) ORDER BY 1`,
  );
  const table = await stacked(
    db,
    `${name}_kept`,
    [file.table],
    `${digest} NOT IN (${digests.map(literal).join(", ")})`,
  );
  if (table.rows > 0) return FileReader.open(db, table);
  throw new FoldwiseError("TABLE_EMPTY", {
    problem: `${table.file} holds nothing but its header.`,
    remedy: "Save or download it again, with at least one row.",
  });
}

/** Reads some files into one table, without the rows that are no data. */
export async function openTable(
  db: Database,
  name: string,
  paths: readonly string[],
  options: OpenOptions,
): Promise<FileReader> {
  if (paths.length === 1) return openFile(db, name, at(paths, 0), options);
  const parts = [];
  for (const path of paths) parts.push((await openFile(db, `${name}_${parts.length}`, path, options)).table);
  const first = at(parts, 0);
  for (const part of parts.slice(1)) {
    const { header } = alignedTo(part, first);
    const absent = first.header.filter((column) => !hasName(column, header));
    if (absent.length > 0) options.warn(`${part.file} lacks ${listed(absent)}, which count as missing in its rows.`);
  }
  return FileReader.open(db, await stacked(db, name, parts));
}
