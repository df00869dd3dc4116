import { at, range, unique } from "../../run/lists.js";
import { isBulk } from "./blanks.js";
import { literal } from "./database.js";
import { isDate } from "./dates.js";
import type { FileReader } from "./file-reader.js";
import { isNumber, numberSql, toNumber } from "./numbers.js";
import { cellOf, readColumns } from "./text-table.js";

/** Rows of a file that are no data, by their numbers from 0. */
export interface StrayRows {
  rows: number[];
  /** What they are, for a warning. */
  what: string;
}

/** Run on lower case, by DuckDB and by JavaScript. */
const TOTAL =
  "^(?:(?:grand|sub|overall)[- ]?)?(?:totals?|sum|average|avg|mean)\\b.{0,30}$|\\b(?:sub)?total:?$|^(?:gesamt|summe|zwischensumme|totale|totaal|totalt|suma|razem|итого|всего|合計|合计|总计)";
const LABEL_COLUMNS = 3;
const SUMMED_COLUMNS = 40;
const EDGE_ROWS = 3;
const MOST_CANDIDATES = 2000;
const FEWEST_ROWS = 8;

interface Row {
  number: number;
  cells: (string | null)[];
}

async function rowsWhere({ db, table }: FileReader, where: string): Promise<Row[]> {
  const numbers = await db.column<number>(
    `SELECT rowid FROM ${table.name} WHERE ${where} ORDER BY rowid DESC LIMIT ${MOST_CANDIDATES}`,
  );
  if (numbers.length === 0) return [];
  const columns = await readColumns(db, table, `rowid >= ${numbers.at(-1)} AND (${where})`);
  return numbers.toReversed().map((number, row) => ({ number, cells: columns.map((cells) => cells[row] ?? null) }));
}

async function repeatedHeaders(file: FileReader): Promise<number[]> {
  const { table } = file;
  const plain = (cell: string | null) => (cell ?? "").replaceAll(/[\uFEFF"]/g, "").toLowerCase();
  const position = table.spelledHeader.findLastIndex((name) => name !== "" && !isNumber(name));
  if (position < 0) return [];
  const cell = cellOf(table, at(table.header, position));
  const rows = await rowsWhere(file, `lower(${cell}) = lower(${literal(at(table.spelledHeader, position))})`);
  const isHeader = ({ cells }: Row) =>
    table.spelledHeader.every((name, index) => plain(name) === plain(cells[index] ?? null));
  return rows.filter(isHeader).map(({ number }) => number);
}

const holdsValues = (file: FileReader, column: string): boolean =>
  isBulk(file.sample(column), (cell) => isNumber(cell) || isDate(cell));

/** Whether a row at the file's edge holds the sums of the others. One column is enough where the row says "Total". */
async function holdsSums(file: FileReader, { number, cells }: Row, isLabelled: boolean): Promise<boolean> {
  const { db, table } = file;
  const amounts = range(Math.min(SUMMED_COLUMNS, cells.length)).flatMap((position) => {
    const column = at(table.header, position);
    const { style } = file.numberStyle(column);
    const value = toNumber(cells[position] ?? "", style);
    if (!Number.isFinite(value) || value === 0) return [];
    // Nearly always false, which spares an ordinary table the sums.
    const rival = Math.abs(value) / (isLabelled ? 1 : 2);
    const isLargest = file.sample(column).filter((cell) => Math.abs(toNumber(cell, style)) >= rival).length <= 1;
    return [{ sql: numberSql(cellOf(table, column), { as: "number", style }), value, isLargest }];
  });
  if (!amounts.some(({ isLargest }) => isLargest)) return false;
  const isSum = amounts.map(
    ({ sql, value }) =>
      `coalesce(abs(sum(${sql}) / ${value.toExponential()} - 1) < 1e-3 AND count(nullif(${sql}, 0)) >= ${FEWEST_ROWS / 2}, false)::INT`,
  );
  const found = await db.numbers(`SELECT ${isSum.join(", ")} FROM ${table.name} WHERE rowid <> ${number}`);
  const sums = amounts.filter((_, index) => found[index]);
  const needed = isLabelled || cells.includes(null) ? 1 : 2;
  return sums.length >= needed && sums.some(({ isLargest }) => isLargest);
}

/** "Total" may be a level like any other, so its row must also break the table's pattern, or add up. */
async function totalsAndNotes(file: FileReader): Promise<number[]> {
  const { db, table } = file;
  if (table.rows < FEWEST_ROWS || table.header.length < 2) return [];
  const leading = table.header.slice(0, LABEL_COLUMNS);
  const isValueColumn = leading.map((column) => holdsValues(file, column));
  const saysTotal = leading.map((column) => `regexp_matches(lower(${cellOf(table, column)}), '${TOTAL}')`);
  const atEdge = `rowid = 0 OR rowid >= ${table.rows - EDGE_ROWS}`;
  const labelled = await rowsWhere(file, saysTotal.join(" OR "));
  const labelIn = ({ cells }: Row) => leading.findIndex((_, index) => new RegExp(TOTAL, "i").test(cells[index] ?? ""));

  const stray: number[] = [];
  if (labelled.length > 0) {
    const checked = table.header.slice(0, SUMMED_COLUMNS);
    const gaps = await db.numbers(
      `SELECT ${checked.map((column) => `count(*) - count(${cellOf(table, column)})`).join(", ")} FROM ${table.name} WHERE NOT coalesce(${saysTotal.join(" OR ")}, false)`,
    );
    const lacksText = ({ cells }: Row) =>
      checked.some(
        (column, index) =>
          cells[index] === null && gaps[index] === 0 && (index < LABEL_COLUMNS || !holdsValues(file, column)),
      );
    const isOdd = (row: Row) => isValueColumn[labelIn(row)] === true || lacksText(row);
    stray.push(...labelled.filter(isOdd).map(({ number }) => number));
  }
  for (const row of await rowsWhere(file, atEdge)) {
    const [first = null, ...rest] = row.cells;
    const isNote =
      row.number > 0 &&
      isValueColumn[0] &&
      first !== null &&
      !isNumber(first) &&
      !isDate(first) &&
      rest.every((cell) => cell === null);
    if (stray.includes(row.number)) continue;
    if (isNote || (await holdsSums(file, row, labelIn(row) >= 0))) stray.push(row.number);
  }
  return unique(stray);
}

export async function findStrayRows(file: FileReader): Promise<StrayRows[]> {
  const found = [
    { rows: await repeatedHeaders(file), what: "the header again" },
    { rows: await totalsAndNotes(file), what: "totals or a note" },
  ];
  return found.filter(({ rows }) => rows.length > 0);
}
