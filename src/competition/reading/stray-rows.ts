import { uniq } from "es-toolkit/array";
import { range } from "es-toolkit/math";
import { at, groupBy, share } from "../../core/lists.js";
import { isBlank, isBulk } from "./blanks.js";
import { literal } from "./database.js";
import type { FileReader } from "./file-reader.js";
import { isNumber, numberSql, toNumber } from "./numbers.js";
import { isValue } from "./spellings.js";
import { cellOf, readColumns } from "./text-table.js";

/** Rows of a file that are no data, by their numbers from 0. */
export interface StrayRows {
  rows: number[];
  /** What they are, for a warning. */
  what: string;
}

/** Run on lower case. */
const TOTAL =
  "^(?:(?:grand|sub|overall)[- ]?)?(?:totals?|sum|average|avg|mean)\\b.{0,30}$|\\b(?:sub)?total:?$|^(?:min|max|minimum|maximum|median|count|mittelwert|durchschnitt):?$|^(?:gesamt|summe|zwischensumme|ergebnis|totale|totaal|totalt|suma|razem|итого|всего|合計|合计|总计)";
const LABEL_COLUMNS = 3;
const SUMMED_COLUMNS = 12;
const EDGE_ROWS = 3;
/** Survey tools put two more rows under the header. */
const HEADER_ROWS = 2;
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

/** The positions of the first few columns of numbers. */
const amountsOf = (file: FileReader): number[] =>
  range(Math.min(3 * SUMMED_COLUMNS, file.table.header.length))
    .filter((position) => isBulk(file.sample(at(file.table.header, position)), isNumber))
    .slice(0, SUMMED_COLUMNS);

/**
 * Those of `rows` that hold sums: of all the other rows, or of those since the last of `rows`. At the file's edge, means
 * count too. Each comes with its number of such columns.
 */
async function summaries(
  file: FileReader,
  amounts: readonly number[],
  rows: readonly Row[],
): Promise<Map<number, { sums: number; areMeans: boolean }>> {
  const { db, table } = file;
  const values = amounts.map((position) => {
    const column = at(table.header, position);
    return numberSql(cellOf(table, column), { as: "number", style: file.numberStyle(column).style });
  });
  if (values.length === 0 || rows.length === 0) return new Map();
  const ofOthers = (aggregate: string, name: string, window: string) =>
    `${aggregate}(${name}) FILTER (NOT is_candidate) OVER (${window})`;
  const isSum = (name: string, window: string) =>
    `(abs(${ofOthers("sum", name, window)} - ${name}) <= 1e-3 * abs(${name}) AND ${ofOthers("count", `nullif(${name}, 0)`, window)} >= 3)`;
  const names = values.map((_, index) => `value${index}`);
  const sums = names.map((name) => `coalesce(${isSum(name, "")} OR ${isSum(name, "PARTITION BY run")}, false)::INT`);
  const means = names.map(
    (name) => `coalesce(abs(${ofOthers("avg", name, "")} - ${name}) <= 0.005 * abs(${name}), ${name} IS NULL)`,
  );
  const [numbers = [], counts = [], areMeans = []] = await db.columns<number>(
    `WITH marked AS (SELECT rowid AS number, rowid IN (${rows.map(({ number }) => number).join(", ")}) AS is_candidate, ${values.map((sql, index) => `${sql} AS ${names[index]}`).join(", ")} FROM ${table.name}),
       runs AS (SELECT *, sum(is_candidate::INT) OVER (ORDER BY number DESC) AS run FROM marked)
     SELECT number, ${sums.join(" + ")}, (${means.join(" AND ")} AND coalesce(${names.join(", ")}) NOT NULL)::INT FROM runs QUALIFY is_candidate`,
  );
  return new Map(
    numbers.map((number, index) => [number, { sums: at(counts, index), areMeans: areMeans[index] === 1 }]),
  );
}

const isAtEdge = ({ table }: FileReader, { number }: Row): boolean => number === 0 || number >= table.rows - EDGE_ROWS;

/** "Total" or "Average" may be a level like any other, so such a row must also lack its key, or add up. */
async function labelledTotals(file: FileReader, amounts: readonly number[], hasKeys: boolean): Promise<number[]> {
  const { table } = file;
  const leading = table.header.slice(0, LABEL_COLUMNS);
  const rows = await rowsWhere(
    file,
    leading.map((column) => `regexp_matches(lower(${cellOf(table, column)}), '${TOTAL}')`).join(" OR "),
  );
  if (rows.length === MOST_CANDIDATES || rows.length > table.rows / 3) return [];
  const isFirstFilled = file.sample(at(leading, 0)).length >= file.sampledRows * 0.95 - rows.length;
  const lacksKey = ({ cells: [first = null] }: Row) => (first === null ? isFirstFilled : hasKeys && !isValue(first));
  const found = await summaries(file, amounts, rows);
  const wordOf = ({ cells }: Row) =>
    /total|sum|aver|avg|mean/i.exec(cells.slice(0, LABEL_COLUMNS).join())?.[0].toLowerCase();
  return [...groupBy(rows, wordOf).values()].flatMap((alike) => {
    const isSummary = (row: Row) => {
      const { sums = 0, areMeans = false } = found.get(row.number) ?? {};
      return lacksKey(row) || sums > 0 || (areMeans && isAtEdge(file, row));
    };
    // Among many ordinary rows with the word, one may add up or lack a cell by chance.
    const candidates =
      share(alike, isSummary) >= 0.5
        ? alike
        : alike.filter((row) => isAtEdge(file, row) && (found.get(row.number)?.sums ?? 0) > 1);
    return candidates.filter(isSummary).map(({ number }) => number);
  });
}

/** Nearly always false, which spares an ordinary table the sums. */
function standsOut(file: FileReader, amounts: readonly number[], { cells }: Row): boolean {
  return amounts.some((position) => {
    const column = at(file.table.header, position);
    const sizeOf = (cell: string) => Math.abs(toNumber(cell, file.numberStyle(column).style));
    const size = sizeOf(cells[position] ?? "");
    return size > 0 && file.sample(column).filter((cell) => sizeOf(cell) >= size / 2).length <= 1;
  });
}

async function totalsAndNotes(file: FileReader): Promise<StrayRows[]> {
  const { table } = file;
  if (table.rows < FEWEST_ROWS || table.header.length < 2) return [];
  const hasKeys =
    isBulk(file.sample(at(table.header, 0)), isValue) || share(file.sample(at(table.header, 0)), isValue) > 0.7;
  const amounts = amountsOf(file);
  const totals = await labelledTotals(file, amounts, hasKeys);
  const edge = (await rowsWhere(file, `rowid < ${HEADER_ROWS} OR rowid >= ${table.rows - EDGE_ROWS}`)).filter(
    ({ number }) => !totals.includes(number),
  );
  const large = edge.filter((row) => standsOut(file, amounts, row));
  const found = await summaries(file, amounts, large);
  const unlabelled = large.filter(
    ({ number, cells }) => (found.get(number)?.sums ?? 0) >= (cells.includes(null) ? 1 : 2),
  );

  const isNote = ({ number, cells: [first = null, ...rest] }: Row) =>
    number > 0 && hasKeys && first !== null && !isValue(first) && rest.every((cell) => cell === null);
  const isUnits = ({ number, cells }: Row) => {
    const given = amounts.flatMap((position) => cells[position] ?? []);
    return (
      number < HEADER_ROWS &&
      given.length >= Math.max(2, amounts.length / 2) &&
      given.every((cell) => !isNumber(cell)) &&
      !given.every(isBlank)
    );
  };
  const numbersOf = (rows: readonly Row[]) => rows.map(({ number }) => number);
  return [
    {
      rows: uniq([...totals, ...numbersOf(unlabelled), ...numbersOf(edge.filter(isNote))]),
      what: "totals or a note",
    },
    { rows: numbersOf(edge.filter(isUnits)), what: "units or a second header" },
  ];
}

export async function findStrayRows(file: FileReader): Promise<StrayRows[]> {
  const found = [{ rows: await repeatedHeaders(file), what: "the header again" }, ...(await totalsAndNotes(file))];
  return found.filter(({ rows }) => rows.length > 0);
}
