import { statSync } from "node:fs";
import { basename, join } from "node:path";
import { FoldwiseError, messageOf } from "../../run/errors.js";
import { at } from "../../run/lists.js";
import { type Database, identifier, literal, pathLiteral } from "./database.js";
import { findLayout } from "./layout.js";
import { unzipTable } from "./zipped-table.js";

/** A file's cells as trimmed text, in columns c0, c1, ... so that no name ever needs quoting. */
export interface TextTable {
  /** Its name in the database. */
  name: string;
  file: string;
  /** Made unique. */
  header: string[];
  /** As the file spells it. */
  spelledHeader: string[];
  rows: number;
  separator: string | undefined;
}

export const MOST_COLUMNS = 20_000;
const WIDE_COLUMNS = 500;
const MOST_BYTES = 32 * 2 ** 30;
const LONGEST_ROW_BYTES = 2 ** 21;

export const cellOf = (table: TextTable, column: string): string => `c${table.header.indexOf(column)}`;

const loosely = (name: string): string =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_.-]+/g, "");

/** The one name that is `wanted`, or failing that differs from it only in case, spaces or punctuation. */
export function matchName(wanted: string, names: readonly string[]): string | undefined {
  if (names.includes(wanted)) return wanted;
  const key = loosely(wanted);
  const near = names.filter((name) => loosely(name) === key);
  return near.length === 1 ? near[0] : undefined;
}

function uniqueNames(header: readonly string[]): string[] {
  // Parquet readers, DuckDB among them, ignore case.
  const taken = new Set<string>();
  return header.map((spelled, position) => {
    const base = spelled.replace(/\s+/g, " ").trim() || `column_${position + 1}`;
    let name = base;
    for (let copy = 2; taken.has(name.toLowerCase()); copy++) name = `${base}_${copy}`;
    taken.add(name.toLowerCase());
    return name;
  });
}

interface Source {
  header: string[];
  cells: string[];
  from: string;
  separator?: string;
}

async function parquetSource(db: Database, path: string): Promise<Source> {
  const from = `read_parquet(${pathLiteral(path)}, hive_partitioning = false)`;
  const header = await db.column<string>(`SELECT column_name FROM (DESCRIBE FROM ${from})`);
  return { header, cells: header.map((name) => `${identifier(name)}::VARCHAR`), from };
}

async function textSource(path: string): Promise<Source | undefined> {
  const layout = await findLayout(path);
  if (!layout) return undefined;
  const cells = layout.header.map((_, position) => `c${position}`);
  const from = `read_csv(${pathLiteral(path)}, auto_detect = false, header = false, skip = ${layout.skip},
    delim = ${literal(layout.separator)}, quote = '"', escape = '"', max_line_size = ${LONGEST_ROW_BYTES},
    hive_partitioning = false, columns = {${cells.map((cell) => `${cell}: 'VARCHAR'`).join(", ")}})`;
  return { header: layout.header.map((name) => name.trim()), cells, from, separator: layout.separator };
}

/** A new table of the rows of `parts`, one after another, under `header`. A column that a part lacks is blank. */
export async function rearranged(
  db: Database,
  name: string,
  header: readonly string[],
  parts: readonly TextTable[],
  where = "true",
): Promise<TextTable> {
  const select = (part: TextTable) => {
    const cells = header.map((column, position) => {
      const match = matchName(column, part.header);
      return `${match === undefined ? "NULL::VARCHAR" : cellOf(part, match)} AS c${position}`;
    });
    return `SELECT ${cells.join(", ")} FROM (FROM ${part.name} WHERE ${where})`;
  };
  await db.run(`CREATE TABLE ${name} AS ${parts.map(select).join(" UNION ALL ")}`);
  const [rows = 0] = await db.numbers(`SELECT count(*) FROM ${name}`);
  return { ...at(parts, 0), name, header: [...header], spelledHeader: [...header], rows };
}

export async function readTextTable(db: Database, name: string, given: string): Promise<TextTable> {
  const file = basename(given);
  const found = statSync(given, { throwIfNoEntry: false });
  if (found && found.size > MOST_BYTES) {
    throw new FoldwiseError("TABLE_TOO_LARGE", {
      problem: `${file} is larger than the limit of ${MOST_BYTES / 2 ** 30} GiB.`,
      remedy: "Sample its rows, or drop columns, first.",
    });
  }
  if (!found?.isFile()) {
    throw new FoldwiseError("FILE_NOT_FOUND", { problem: `${given} is not a file.`, remedy: "Check the path." });
  }
  const path = /\.zip$/i.test(given) ? await unzipTable(given, join(db.scratch, "unzipped", file)) : given;
  db.inputs.set(path, given);
  const unreadable = (error: unknown): never => {
    throw explain(file, error);
  };
  const source = await (/\.parquet$/i.test(path) ? parquetSource(db, path) : textSource(path)).catch(unreadable);
  if (!source) throw emptyTable(file, "is empty");
  if (source.header.length > MOST_COLUMNS) {
    throw new FoldwiseError("TABLE_TOO_WIDE", {
      problem: `${file} has ${source.header.length} columns, and the limit is ${MOST_COLUMNS}.`,
      remedy: "Select or compress the columns first.",
    });
  }
  if (source.header.length > WIDE_COLUMNS) await db.allowForWidth();
  const trimmed = source.cells.map((cell, position) => `nullif(trim(${cell}), '') AS c${position}`);
  const anyCell = `coalesce(${source.cells.map((_, position) => `c${position}`).join(", ")})`;
  const create = (from: string) =>
    db.run(`CREATE TABLE ${name} AS FROM (SELECT ${trimmed.join(", ")} FROM ${from}) WHERE ${anyCell} NOT NULL`);
  await create(source.from)
    .catch(async (error: unknown) => {
      // DuckDB takes a line of nothing but spaces for a short row. It may skip rows only if that is all they are.
      if (!/Expected Number of Columns: \d+ Found: 1\b/.test(messageOf(error))) throw error;
      await create(
        source.from.replace(
          /\)$/,
          `, store_rejects = true, rejects_table = '${name}_rejects', rejects_scan = '${name}_scan')`,
        ),
      );
      const [line] = await db.column<number>(
        `SELECT line FROM ${name}_rejects WHERE regexp_matches(csv_line, '\\S') ORDER BY line LIMIT 1`,
      );
      if (line !== undefined) throw new Error(messageOf(error).replace(/Error on Line: \d+/, `Error on Line: ${line}`));
    })
    .catch(unreadable);
  const rows = at(await db.column<number>(`SELECT count(*) FROM ${name}`), 0);
  if (rows === 0) throw emptyTable(file, "has a header but no rows");
  const { header, separator } = source;
  return { name, file, header: uniqueNames(header), spelledHeader: header, rows, separator };
}

const emptyTable = (file: string, state: string): FoldwiseError =>
  new FoldwiseError("TABLE_EMPTY", {
    problem: `${file} ${state}.`,
    remedy: "Save or download it again, with a header and at least one row.",
  });

function explain(file: string, error: unknown): FoldwiseError {
  const message = messageOf(error);
  const line = /Error on Line: (\d+)/.exec(message)?.[1];
  const where = line ? `Line ${line} of ${file}` : file;
  const fail = (problem: string, remedy: string) => new FoldwiseError("TABLE_UNREADABLE", { problem, remedy });
  const counts = /Expected Number of Columns: (\d+) Found: (\d+)/.exec(message);
  if (/not valid for encoding|Invalid unicode/i.test(message)) {
    return fail(`${where} is not UTF-8 text.`, 'Save it as UTF-8 (in Excel, "CSV UTF-8").');
  }
  if (counts) {
    const found = Number(counts[2]) > Number(counts[1]) ? "more" : counts[2];
    return fail(
      `${where} should have ${counts[1]} cells, like the header, but has ${found}.`,
      "Remove it if it is a note or a total, and put quotes around any cell that holds the separator.",
    );
  }
  if (/unterminated quote/i.test(message)) {
    return fail(`${where} has a quote that is not closed.`, 'Close it, and write a quote inside a cell as "".');
  }
  if (/Maximum line size/i.test(message)) {
    return fail(`${where} is longer than the limit of 2 MiB a row.`, "Shorten it, or save the table as Parquet.");
  }
  if (/state machine|invalid state/i.test(message)) {
    return fail(`${where} mixes line endings or has a stray quote.`, "Save it again with one kind of line ending.");
  }
  return fail(`${where} cannot be read: ${message.split("\n")[0]}.`, "Save it again as CSV or Parquet.");
}
