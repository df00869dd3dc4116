import { FoldwiseError } from "../../core/errors.js";
import { count } from "../../core/format.js";
import { FileReader } from "../reading/file-reader.js";
import { type Spelling, typedSql } from "../reading/spellings.js";
import { cellOf, storedCells, storeTable, withColumns } from "../reading/text-table.js";
import { isoSql, positionSql, timeSql } from "./frequency.js";
import { type Layout, seriesSql } from "./layout.js";

/** One file's rows, with the SQL that places each. */
export interface Placed {
  file: FileReader;
  time: { name: string; spelling: Spelling };
  keys: readonly string[];
  isLabelled: string;
}

const MOST_FUTURE_ROWS = 10_000_000;

export const placedTime = ({ file, time }: Placed): string => typedSql(cellOf(file.table, time.name), time.spelling);

const endSql = (placed: Placed, time: string, endTogether: boolean): string =>
  `max(${time}) FILTER (${placed.isLabelled}) OVER (${endTogether ? "" : `PARTITION BY ${seriesSql(placed.keys)}`})`;

/** Holds for a row that comes after every label: of the table, or of its own series. */
export const isAheadSql = (placed: Placed, endTogether: boolean): string =>
  `coalesce(${placedTime(placed)} > ${endSql(placed, placedTime(placed), endTogether)}, false)`;

/** How many steps after the last label a row comes. */
export function stepSql(placed: Placed, { frequency, endTogether }: Layout): string {
  const position = positionSql(placedTime(placed), frequency);
  return `${position} - ${endSql(placed, position, endTogether)}`;
}

/** The rows for which a condition with windows in it holds, in their order. Undefined when there are none. */
export async function rowsWhere({ db, table }: FileReader, name: string, condition: string) {
  const select = `SELECT ${storedCells(table, table.isPacked)} FROM ${table.name} QUALIFY ${condition} AND count(*) OVER () > 0 ORDER BY rowid`;
  const stored = await storeTable(db, { ...table, name }, select);
  return stored.rows > 0 ? FileReader.open(db, stored) : undefined;
}

/** The next steps of every series. Each row has its time, and the `fixed` cells of its series' latest row. */
export async function buildFuture(
  placed: Placed,
  { frequency, endTogether }: Layout,
  fixed: readonly string[],
  horizon: number,
): Promise<FileReader> {
  const { file, time, keys, isLabelled } = placed;
  const { db, table } = file;
  const [series = 0] = await db.numbers(
    `SELECT count(DISTINCT ${seriesSql(keys)}) FROM ${table.name} WHERE ${isLabelled}`,
  );
  if (series * horizon > MOST_FUTURE_ROWS)
    throw new FoldwiseError("SERIES_UNFIT", {
      problem: `${count(horizon)} steps of ${count(series)} series are more than the ${count(MOST_FUTURE_ROWS)} rows that a forecast may have.`,
      remedy: "Pass a shorter --horizon, or forecast fewer series at a time.",
    });
  const header = table.header.filter((name) => name === time.name || fixed.includes(name));
  const next = timeSql("origin + step", frequency);
  const written =
    time.spelling.as === "epoch" ? `(${next} * ${time.spelling.perSecond})::BIGINT::VARCHAR` : isoSql(next, frequency);
  const latest = header.map((name, index) => `arg_max_null(${cellOf(table, name)}, (moment, place)) AS cell${index}`);
  const cells = header.map((name, index) => `${name === time.name ? written : `cell${index}`} AS c${index}`);
  const select = `SELECT ${cells.join(", ")} FROM (
      SELECT ${latest.join(", ")}, min(place) AS opening, ${endTogether ? "max(max(moment)) OVER ()" : "max(moment)"} AS origin
      FROM (SELECT *, rowid AS place, ${positionSql(placedTime(placed), frequency)} AS moment FROM ${table.name} WHERE ${isLabelled})
      WHERE moment NOT NULL GROUP BY ${seriesSql(keys)}
    ), range(1, ${horizon + 1}) AS steps(step) ORDER BY opening, step`;
  const shape = { ...withColumns(table, header), name: "future_text", file: "the forecast", isPacked: false };
  return FileReader.open(db, await storeTable(db, shape, select));
}
