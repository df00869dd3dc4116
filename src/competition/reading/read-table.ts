import { statSync } from "node:fs";
import { basename } from "node:path";
import { range } from "es-toolkit/math";
import { FoldwiseError, messageOf } from "../../core/errors.js";
import { at, listed } from "../../core/lists.js";
import { type Database, identifier, literal, pathLiteral } from "./database.js";
import { findLayout } from "./layout.js";
import { uniqueNames } from "./names.js";
import { type FileOptions, isParquet, LONGEST_ROW_BYTES, readableFile, rowTooLong } from "./readable-file.js";
import { cellsOf, storeTable, type TextTable } from "./text-table.js";

const MOST_COLUMNS = 20_000;
const WIDE_COLUMNS = 100;
/** Past this many bytes a column, planning is a small part of the work, and lists cost more than they save. */
const MOST_PACKED_BYTES = 250_000;
const NUMBER_LIST = /^(U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\))\[\d*\]$/;
const QUOTE_FAULT = /unterminated quote|state machine|invalid state/i;

export interface ReadOptions extends FileOptions {
  /** Parquet lists to read as text, for a model that was trained on them so. */
  unsplit?: readonly string[];
}

interface Source {
  header: string[];
  cells: string[];
  /** The table function, with some further arguments. */
  from(settings?: { quote?: string; more?: string }): string;
  separator?: string;
}

/** A list of numbers becomes a column for each position: `v[1]`, `v[2]`, ... */
async function parquetSource(db: Database, path: string, unsplit: readonly string[]): Promise<Source> {
  const from = `read_parquet(${pathLiteral(path)}, hive_partitioning = false)`;
  const [names = [], types = []] = await db.columns<string>(
    `SELECT column_name, column_type FROM (DESCRIBE FROM ${from})`,
  );
  const source: Source = { header: [], cells: [], from: () => from };
  for (const [index, name] of names.entries()) {
    const isList = NUMBER_LIST.test(at(types, index)) && !unsplit.includes(name);
    const [length] = isList ? await db.numbers(`SELECT max(len(${identifier(name)})) FROM ${from}`) : [];
    const suffixes = length ? range(Math.min(length, MOST_COLUMNS + 1)).map((place) => `[${place + 1}]`) : [""];
    source.header.push(...suffixes.map((suffix) => name + suffix));
    source.cells.push(...suffixes.map((suffix) => `${identifier(name)}${suffix}::VARCHAR`));
  }
  return source;
}

async function textSource(db: Database, path: string, file: string): Promise<Source | undefined> {
  const layout = await findLayout(path);
  if (!layout) return undefined;
  const { header, skip, separator, lacksHeader } = layout;
  if (lacksHeader)
    throw new FoldwiseError("TABLE_NO_HEADER", {
      problem: `${file} seems to have no header: its first row (${listed(header, 5)}) looks like the rows below it.`,
      remedy: "Add a first line that names the columns.",
    });
  const input = db.inputs.get(path);
  if (input) input.layout = { header, skip, separator };
  const cells = header.map((_, position) => `c${position}`);
  const from: Source["from"] = ({ quote = '"', more = "" } = {}) =>
    `read_csv(${pathLiteral(path)}, auto_detect = false, header = false, skip = ${skip},
    delim = ${literal(separator)}, quote = '${quote}', escape = '${quote}', max_line_size = ${LONGEST_ROW_BYTES},
    hive_partitioning = false, columns = {${cells.map((cell) => `${cell}: 'VARCHAR'`).join(", ")}}${more})`;
  return { header: header.map((name) => name.trim()), cells, from, separator };
}

/** Trimming decodes and copies a cell, which ASCII with no space at either end can do without. */
const trimmed = (cell: string): string =>
  `CASE WHEN ${cell} >= '!' AND strlen(${cell}) = length(${cell}) AND NOT suffix(${cell}, ' ') THEN ${cell} ELSE nullif(trim(${cell}), '') END`;

/** The rows that hold anything, with their cells trimmed. */
function filledRows({ cells }: Source, from: string, isPacked: boolean): string {
  if (isPacked)
    return `FROM (SELECT list_transform([${cells.join(", ")}], lambda cell: ${trimmed("cell")}) AS cells FROM ${from}) WHERE list_count(cells) > 0`;
  const columns = cells.map((cell, position) => `${trimmed(cell)} AS c${position}`);
  return `FROM (SELECT ${columns.join(", ")} FROM ${from}) WHERE coalesce(${cells.map((_, position) => `c${position}`).join(", ")}) NOT NULL`;
}

/** Whether two stray quotes between tabs have made one cell of several rows. */
async function swallowsRows(db: Database, table: TextTable): Promise<boolean> {
  const holdsRow = `contains(cell, chr(10)) AND len(string_split(cell, chr(9))) >= ${table.header.length}`;
  const cells = `SELECT unnest(${cellsOf(table, table.header)}) AS cell FROM ${table.name}`;
  return (await db.column(`SELECT 1 FROM (${cells}) WHERE ${holdsRow} LIMIT 1`)).length > 0;
}

async function sourceOf(
  db: Database,
  given: string,
  options: ReadOptions,
): Promise<{ path: string; source: Source | undefined }> {
  const path = await readableFile(db, given, options);
  return {
    path,
    source: await (isParquet(path)
      ? parquetSource(db, path, options.unsplit ?? [])
      : textSource(db, path, basename(given))),
  };
}

export const readHeader = async (db: Database, given: string, options: ReadOptions): Promise<string[]> =>
  (await sourceOf(db, given, options)).source?.header ?? [];

async function load(db: Database, name: string, given: string, options: ReadOptions): Promise<TextTable> {
  const file = basename(given);
  const { path, source } = await sourceOf(db, given, options);
  if (!source) throw emptyTable(file, "is empty");
  const { header, separator } = source;
  if (header.length > MOST_COLUMNS) {
    throw new FoldwiseError("TABLE_TOO_WIDE", {
      problem: `${file} has ${header.length} columns, and the limit is ${MOST_COLUMNS}.`,
      remedy: "Select or compress the columns first.",
    });
  }
  const isPacked = header.length > WIDE_COLUMNS && statSync(path).size < MOST_PACKED_BYTES * header.length;
  const shape = { name, file, header: uniqueNames(header), spelledHeader: header, isPacked, separator };

  const store = (quote: string) =>
    storeTable(db, shape, filledRows(source, source.from({ quote }), isPacked)).catch(async (error: unknown) => {
      // DuckDB takes a line of nothing but spaces for a short row. It may skip rows only if that is all they are.
      if (!/Expected Number of Columns: \d+ Found: 1\b/.test(messageOf(error))) throw error;
      const rejects = `, store_rejects = true, rejects_table = '${name}_rejects', rejects_scan = '${name}_scan'`;
      // In one call, since only the connection that made the table of rejects can see it.
      const [line] = await db.column<number>(
        `CREATE TEMP TABLE ${name}_tried AS SELECT count(COLUMNS(*)) FROM ${source.from({ quote, more: rejects })};
         SELECT line FROM ${name}_rejects WHERE regexp_matches(csv_line, '\\S') ORDER BY line LIMIT 1`,
      );
      if (line !== undefined) throw new Error(messageOf(error).replace(/Error on Line: \d+/, `Error on Line: ${line}`));
      return storeTable(
        db,
        shape,
        filledRows(source, source.from({ quote, more: ", ignore_errors = true" }), isPacked),
      );
    });
  // Tab-separated text need not quote at all, and a quote is then a character like any other.
  const isTabbed = separator === "\t";
  const quoted = await store('"').catch((error: unknown) =>
    isTabbed && QUOTE_FAULT.test(messageOf(error)) ? undefined : Promise.reject(error),
  );
  const table = quoted && !(isTabbed && (await swallowsRows(db, quoted))) ? quoted : await store("");
  if (table.rows === 0) throw emptyTable(file, "has a header but no rows");
  return table;
}

/** Reads a file into the table `name`. */
export function readTextTable(db: Database, name: string, given: string, options: ReadOptions): Promise<TextTable> {
  return load(db, name, given, options).catch((error: unknown) => {
    throw error instanceof FoldwiseError ? error : explain(basename(given), error);
  });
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
    return fail(
      `${where} is not UTF-8 text.`,
      'Pass --encoding with its encoding, such as windows-1252 or utf-16, or save it as UTF-8 (in Excel, "CSV UTF-8").',
    );
  }
  if (counts) {
    const found = Number(counts[2]) > Number(counts[1]) ? "more" : counts[2];
    return fail(
      `${where} should have ${counts[1]} cells, like the header, but has ${found}.`,
      "Remove it if it is a note or a total, and put quotes around any cell that holds the separator.",
    );
  }
  if (/unterminated quote/i.test(message)) {
    return fail(
      `${where} has a quote that is not closed within the limit of 2 MiB a row.`,
      'Close it, and write a quote inside a cell as "".',
    );
  }
  if (/Maximum line size|does not support a full read/i.test(message))
    return rowTooLong(line ? where : `A row of ${file}`);
  if (QUOTE_FAULT.test(message)) {
    return fail(`${where} mixes line endings or has a stray quote.`, "Save it again with one kind of line ending.");
  }
  return fail(`${where} cannot be read: ${message.split("\n")[0]}.`, "Save it again as CSV or Parquet.");
}
