import { sum } from "es-toolkit/math";
import { at, groupBy, listed } from "../../core/lists.js";
import { filledSql } from "./blanks.js";
import { type Database, identifier } from "./database.js";
import type { FileReader } from "./file-reader.js";
import { type Spelling, typedSql } from "./spellings.js";
import { aggregateCells, cellOf, cellsOf } from "./text-table.js";

/** A typed column, and how one file gives it. */
export interface Reading {
  name: string;
  column: string;
  spelling: Spelling;
}

/** With more columns to warn of, one warning names them all. */
const MOST_WARNINGS = 5;

export async function readingsOf(
  file: FileReader,
  columns: readonly { name: string; source?: string | undefined; spelling: Spelling }[],
): Promise<Reading[]> {
  const readings: Reading[] = [];
  for (const { name, source: column = name, spelling } of columns)
    readings.push({ name, column, spelling: await file.respell(column, spelling) });
  return readings;
}

/** Those that one expression reads, together. */
function readAlike(readings: readonly Reading[]): { spelling: Spelling; alike: Reading[] }[] {
  const groups = groupBy(readings, ({ spelling }) => typedSql("cell", spelling));
  return [...groups.values()].map((alike) => ({ spelling: at(alike, 0).spelling, alike }));
}

const columnsOf = (readings: readonly Reading[]): string[] => readings.map(({ column }) => column);

/** A query of a file's rows that pass `where`, typed. */
export function typedRows({ table }: FileReader, readings: readonly Reading[], where = "true"): string {
  const rows = `(FROM ${table.name} WHERE ${where})`;
  if (!table.isPacked) {
    const typed = readings.map(
      ({ name, column, spelling }) => `${typedSql(cellOf(table, column), spelling)} AS ${identifier(name)}`,
    );
    return `SELECT ${typed.join(", ")} FROM ${rows}`;
  }
  const places = new Map<Reading, string>();
  const lists = readAlike(readings).map(({ spelling, alike }, index) => {
    for (const [position, reading] of alike.entries()) places.set(reading, `typed.list${index}[${position + 1}]`);
    return `list_transform(${cellsOf(table, columnsOf(alike))}, lambda cell: ${typedSql("cell", spelling)}) AS list${index}`;
  });
  const typed = readings.map((reading) => `${places.get(reading)} AS ${identifier(reading.name)}`);
  return `SELECT ${typed.join(", ")} FROM (SELECT ${lists.join(", ")} FROM ${rows}) AS typed`;
}

/** Those of a table's readings that left a gap in it, and so may have met an odd cell. */
export async function withGaps(db: Database, typed: string, readings: readonly Reading[]): Promise<Reading[]> {
  const [rows, ...filled] = await db.numbers(`SELECT count(*), count(COLUMNS(*)) FROM ${typed}`);
  return readings.filter((_, index) => filled[index] !== rows);
}

/** Warnings about the filled cells that give no value: words among numbers, infinities, sentinels. */
export async function oddCells({ db, table }: FileReader, readings: readonly Reading[]): Promise<string[]> {
  const odd: (Reading & { count: number; examples: string[] })[] = [];
  const amounts = readings.filter(({ name, column, spelling }) => spelling.as !== "string" && name === column);
  for (const { spelling, alike } of readAlike(amounts)) {
    // Telling a blank's many spellings from an unreadable cell is dear, so it is done only where a cell gave no value.
    const lost = await aggregateCells<{ count: number }>(db, table, columnsOf(alike), (cell) => ({
      count: `count(${cell}) - count(${typedSql(cell, spelling)})`,
    }));
    const lossy = alike.filter((_, index) => at(lost, index).count > 0);
    const found = await aggregateCells<{ count: number; examples: string[] }>(db, table, columnsOf(lossy), (cell) => {
      const unread = `CASE WHEN ${typedSql(cell, spelling)} IS NULL THEN CASE WHEN ${filledSql(cell, "amount")} THEN ${cell} END END`;
      return { count: `count(${unread})`, examples: `min(DISTINCT left(${unread}, 40), 3)` };
    });
    odd.push(...lossy.map((reading, index) => ({ ...reading, ...at(found, index) })).filter(({ count }) => count > 0));
  }
  if (odd.length > MOST_WARNINGS) {
    const examples = [...new Set(odd.flatMap((each) => each.examples))].slice(0, 3);
    return [
      `${sum(odd.map(({ count }) => count))} cells of ${table.file} (such as ${listed(examples)}) are no usable numbers or dates, and count as missing. They are in ${listed(columnsOf(odd), 30)}.`,
    ];
  }
  return odd.map(
    ({ column, spelling, count, examples }) =>
      `"${column}" in ${table.file} holds ${spelling.as === "number" ? "numbers" : "dates"}, but ${count} of its cells (such as ${listed(examples)}) do not: they count as missing.`,
  );
}
