import { range } from "es-toolkit/math";
import { at } from "../../core/lists.js";
import type { Cell, Database, Expressions } from "./database.js";
import { type Header, namedLike, positionOf } from "./names.js";

/** A file's cells as trimmed text, by position, so that no name ever needs quoting. */
export interface TextTable extends Header {
  /** Its name in the database. */
  name: string;
  file: string;
  /** Where each column is stored, from 0; -1 for one that is blank. */
  positions: number[];
  /**
   * Whether a row is stored as the one list `cells`, rather than as c0, c1, ... DuckDB takes about a millisecond to plan
   * an expression, so on a wide table one expression over a list is many times faster than one for each column.
   */
  isPacked: boolean;
  rows: number;
  separator: string | undefined;
}

const storedAt = (table: TextTable, column: string): number => table.positions[positionOf(column, table.header)] ?? -1;

export function cellOf(table: TextTable, column: string): string {
  const position = storedAt(table, column);
  if (position < 0) return "NULL::VARCHAR";
  return table.isPacked ? `cells[${position + 1}]` : `c${position}`;
}

/** Some of a row's cells, as a list. */
export function cellsOf(table: TextTable, columns: readonly string[]): string {
  return table.isPacked
    ? `list_select(cells, [${columns.map((column) => storedAt(table, column) + 1).join(", ")}])`
    : `[${columns.map((column) => cellOf(table, column)).join(", ")}]`;
}

/** The same aggregates of each of some columns. */
export function aggregateCells<Row extends Record<string, Cell | Cell[]>>(
  db: Database,
  table: TextTable,
  columns: readonly string[],
  expressions: Expressions<Row>,
): Promise<Row[]> {
  return table.isPacked
    ? db.aggregateList(table.name, cellsOf(table, columns), columns.length, expressions)
    : db.aggregate(
        table.name,
        columns.map((column) => cellOf(table, column)),
        expressions,
      );
}

/** Each column's cells in the rows that pass `where`. */
export async function readColumns(db: Database, table: TextTable, where: string): Promise<(string | null)[][]> {
  const { name, header } = table;
  const rows = `FROM ${name} WHERE ${where}`;
  if (!table.isPacked) return db.columns(`SELECT ${header.map((column) => cellOf(table, column)).join(", ")} ${rows}`);
  const lists = await db.column<string>(`SELECT to_json(${cellsOf(table, header)})::VARCHAR ${rows}`);
  const records: (string | null)[][] = lists.map((list) => JSON.parse(list));
  return header.map((_, position) => records.map((record) => record[position] ?? null));
}

/** The same rows with fewer columns, or with blank ones for names that it lacks. Nothing is copied. */
export function withColumns(table: TextTable, header: readonly string[]): TextTable {
  return {
    ...table,
    header: [...header],
    spelledHeader: header.map((name) => table.spelledHeader[positionOf(name, table.header)] ?? name),
    positions: header.map((name) => storedAt(table, name)),
  };
}

/** `table`, with each column that `other` has too under its name there. */
export const alignedTo = (table: TextTable, other: Header): TextTable => ({
  ...table,
  header: namedLike(table, other),
});

/** A SELECT list that stores the columns of `table`, and then the cells `added`, as a table of that packing does. */
export function storedCells(table: TextTable, isPacked: boolean, added: readonly string[] = []): string {
  if (isPacked) {
    const own = cellsOf(table, table.header);
    return `${added.length > 0 ? `list_concat(${own}, [${added.join(", ")}])` : own} AS cells`;
  }
  const cells = [...table.header.map((column) => cellOf(table, column)), ...added];
  return cells.map((cell, position) => `${cell} AS c${position}`).join(", ");
}

/** Stores a query whose columns `storedCells` made. */
export async function storeTable(
  db: Database,
  shape: Omit<TextTable, "positions" | "rows">,
  select: string,
): Promise<TextTable> {
  await db.run(`CREATE OR REPLACE TABLE ${shape.name} AS ${select}`);
  const [rows = 0] = await db.numbers(`SELECT count(*) FROM ${shape.name}`);
  return { ...shape, positions: range(shape.header.length), rows };
}

/** Some columns, for queries that each read one: in a packed table, each would go through every cell. An export skips it. */
export async function unpacked(
  db: Database,
  table: TextTable,
  columns: readonly string[],
  name: string,
): Promise<TextTable> {
  if (!table.isPacked) return table;
  const narrow = withColumns(table, columns);
  await db.columns(`CREATE OR REPLACE TABLE ${name} AS SELECT ${storedCells(narrow, false)} FROM ${table.name}`);
  return { ...narrow, name, isPacked: false, positions: range(columns.length) };
}

/** A new table of the rows of `parts`, one after another, under the first one's header. */
export function stacked(db: Database, name: string, parts: readonly TextTable[], where = "true"): Promise<TextTable> {
  const first = at(parts, 0);
  const selects = parts.map((part) => {
    const cells = storedCells(withColumns(alignedTo(part, first), first.header), first.isPacked);
    return `SELECT ${cells} FROM (FROM ${part.name} WHERE ${where})`;
  });
  return storeTable(db, { ...first, name }, selects.join(" UNION ALL "));
}
