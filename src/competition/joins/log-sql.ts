import { uniq } from "es-toolkit/array";
import { at } from "../../core/lists.js";
import { identifier, literal } from "../reading/database.js";
import { type Join, lookupName, looseKey, mainKey } from "./join.js";
import type { Log, Measure, Part } from "./log.js";

export const partName = (part: number): string => `part${part}`;
export const cellIn = (part: number, column: string): string => `${partName(part)}.${identifier(column)}`;

/** The FROM clause of a log's rows. Of a looked-up table's repeated keys, the first stands. */
export function partsSql(parts: readonly Part[]): string {
  const joins = parts.flatMap(({ link }, index) => {
    if (!link) return [];
    const spelled = (cell: string) => (link.isLoose ? looseKey(cell) : cell);
    const once = `SELECT DISTINCT ON (foldwise_key) *, ${spelled(identifier(link.key))} AS foldwise_key FROM ${partName(index)} ORDER BY rowid`;
    return `LEFT JOIN (${once}) ${partName(index)} ON ${spelled(cellIn(link.part, link.column))} = ${partName(index)}.foldwise_key`;
  });
  return [`FROM ${partName(0)}`, ...joins].join(" ");
}

/** Makes a log's lookup from the typed tables part0, part1..., and drops those. */
export function logSql(
  { parts, keys, moment = "0", values }: Pick<Log, "parts" | "keys" | "moment" | "values">,
  index: number,
): string {
  const columns = [
    ...keys.map((sql, place) => `${sql} AS key${place}`),
    `(${moment})::DOUBLE AS moment`,
    ...values.map((sql, place) => `${sql} AS value${place}`),
  ];
  const drops = parts.map((_, part) => `DROP TABLE ${partName(part)}`);
  return [
    `CREATE OR REPLACE TABLE ${lookupName(index)} AS SELECT ${columns.join(", ")} ${partsSql(parts)}`,
    ...drops,
  ].join(";\n");
}

const cutoffOf = ({ asOf }: Join): string => (asOf ? `main.${identifier(asOf.column)} - ${asOf.lag}` : "1");

/** An aggregate of a stretch of events, and the one that adds stretches up. */
type Term = `${"sum" | "min" | "max" | "last"} ${string}`;

function measureSql(
  { stat, value, level, window }: Measure,
  log: Log,
  cutoff: string,
  total: (term: Term, back?: number) => string,
): string {
  const cell = `value${value}`;
  const added = (sql: string) => `(${total(`sum ${sql}`)}${window ? ` - ${total(`sum ${sql}`, window)}` : ""})`;
  const filled = () => `nullif(${added(`count(${cell})`)}, 0)`;
  switch (stat) {
    case "count":
      return added("count(*)");
    case "sum":
      return added(`sum(${cell})`);
    case "rate": {
      const all = total(value === undefined ? "sum count(*)" : `sum sum(${cell})`);
      return `${all} / greatest(1, (${cutoff} - ${total("min min(moment)")}) / ${window})`;
    }
    case "mean":
      return `${added(`sum(${cell})`)} / ${filled()}`;
    case "share":
      return `${added(`count_if(${cell} = ${literal(level ?? "")})`)} / ${filled()}`;
    case "min":
    case "max":
      return total(`${stat} ${stat}(${cell})`);
    case "latest":
      // Among events of one moment the greatest stands, so that the order of the rows makes no difference.
      return `${total(`last max(CASE WHEN ${cell} NOT NULL THEN {'moment': moment, 'cell': ${cell}} END)`)}.cell`;
    case "since last":
      return `(${cutoff} - ${total("max max(moment)")} + ${log.delay}) / ${log.unit}`;
    case "since first":
      return `(${cutoff} - ${total("min min(moment)")} + ${log.delay}) / ${log.unit}`;
  }
}

/**
 * Adds a log's measures to a typed table. Each key's events are summed between the moments that its rows ask about,
 * and a window is the difference of two running totals. So the work grows with events plus rows, not with their product.
 */
export function measuresSql(table: string, join: Join, log: Log, index: number): string {
  const cutoff = cutoffOf(join);
  const ours = join.keys.map((key) => mainKey(key, join.looseKeys?.includes(key) ?? false));
  const keys = ours.map((_, place) => `key${place}`);
  const backs = uniq([0, ...log.measures.map(({ window = 0 }) => window)]);
  const terms: Term[] = [];
  const total = (term: Term, back = 0) => {
    if (!terms.includes(term)) terms.push(term);
    return `back${backs.indexOf(back)}.term${terms.indexOf(term)}`;
  };
  // Single precision hides the last digits, which depend on the order of adding.
  const columns = log.measures.map((measure, place) => {
    const sql = measureSql(measure, log, cutoff, total);
    return `${measure.stat === "latest" ? sql : `(${sql})::FLOAT::DOUBLE`} AS ${identifier(at(join.columns, place))}`;
  });
  const own = terms.map((term, place) => `${term.slice(term.indexOf(" ") + 1)} AS term${place}`);
  const running = terms.map((term, place) => {
    const sql = `${term.split(" ")[0]?.replace("last", "max")}(term${place}) OVER earlier`;
    return `${term.startsWith("sum") ? `coalesce(${sql}, 0)::DOUBLE` : sql} AS term${place}`;
  });
  const matches = (side: string, theirs: readonly string[]) =>
    theirs.map((key, place) => `${key} = ${side}.key${place}`).join(" AND ");
  return `CREATE OR REPLACE TABLE ${table} AS WITH
    cuts AS MATERIALIZED (FROM (SELECT DISTINCT ${ours.map((key, place) => `${key} AS key${place}`).join(", ")}, (${cutoff} - windows.back)::DOUBLE AS cut FROM ${table} main, unnest([${backs.join(", ")}]) AS windows(back)) WHERE COLUMNS(*) NOT NULL),
    stretches AS (SELECT ${keys.map((key) => `cuts.${key}`).join(", ")}, cut, ${own.join(", ")} FROM ${lookupName(index)} events
      ASOF JOIN cuts ON ${matches(
        "cuts",
        keys.map((key) => `events.${key}`),
      )} AND moment < cut GROUP BY ALL),
    totals AS MATERIALIZED (SELECT ${keys.join(", ")}, cut, ${running.join(", ")} FROM cuts LEFT JOIN stretches USING (${keys.join(", ")}, cut)
      WINDOW earlier AS (PARTITION BY ${keys.join(", ")} ORDER BY cut ROWS UNBOUNDED PRECEDING))
    SELECT main.* EXCLUDE (foldwise_row), ${columns.join(", ")} FROM (SELECT *, rowid AS foldwise_row FROM ${table}) main
    ${backs.map((back, place) => `LEFT JOIN totals back${place} ON ${matches(`back${place}`, ours)} AND back${place}.cut = (${cutoff} - ${back})::DOUBLE`).join(" ")}
    ORDER BY foldwise_row`;
}

/** A query of how far each row of a typed table lies past the end of a log. */
export const stalenessSql = (table: string, join: Join, index: number): string =>
  `SELECT ${cutoffOf(join)} - (SELECT max(moment) FROM ${lookupName(index)}) AS staleness FROM ${table} main`;

/** For a dated log: a query of the number of rows for which it is out of date, and what to tell of them. */
export function staleCheck(table: string, join: Join, index: number): { sql: string; message: string } | undefined {
  if (!join.log || !join.asOf) return undefined;
  return {
    sql: `SELECT count(*) FROM (${stalenessSql(table, join, index)}) WHERE staleness > ${join.log.patience}`,
    message: `rows have a "${join.asOf.column}" well after the last event in ${join.file}, so they seem to have had none lately, and their predictions are wrong if they have.`,
  };
}
