import { combinations } from "es-toolkit/array";
import { range } from "es-toolkit/math";
import { z } from "zod";
import { at, sortBy } from "../../core/lists.js";
import type { Database } from "../reading/database.js";
import { findFrequency, frequencySchema } from "./frequency.js";

/** How a table's rows form series. */
export const layoutSchema = z.object({
  time: z.string(),
  keys: z.array(z.string()),
  frequency: frequencySchema,
  /** Whether all are forecast from the table's last time, rather than each from its own. */
  endTogether: z.boolean(),
});
export type Layout = z.infer<typeof layoutSchema>;

export interface Expression {
  name: string;
  sql: string;
}

export interface Search {
  /** What follows FROM. */
  rows: string;
  time: Expression & { isDate: boolean };
  /** The columns that may be keys, the likeliest first. */
  candidates: readonly Expression[];
  /** Whether the user named them, so that they all are. */
  areGiven: boolean;
}

const MOST = { candidates: 10, keys: 3 };
/** The latest so many rows, or moments if those are more, show how the rest are laid out. */
const SEARCHED = { rows: 300_000, moments: 12 };
/** Series have one row at a time, in much of their span. A log of events, unique though its rows may be, does not. */
const LEAST = { uniqueShare: 0.9, density: 1 / 3, rowsEach: 3 };
/** One more key is taken where it parts the repeated rows, and makes no more than so many times the series. */
const MOST_GROWTH = 1.25;

export const seriesSql = (keys: readonly string[]): string => `hash(${["0", ...keys].join(", ")})`;

const keysSql = (chosen: readonly number[]): string => seriesSql(chosen.map((index) => `key${index}`));

async function measure(db: Database, chosen: number[]) {
  const [uniqueShare = 0, density = 0, rowsEach = 0, count = 0] = await db.numbers(
    `SELECT sum(moments) / sum(size), sum(moments) / sum(span), avg(moments), count(*) FROM (
       SELECT count(*) AS size, count(DISTINCT moment) AS moments, max(moment) - min(moment) + 1 AS span FROM placed GROUP BY ${keysSql(chosen)})`,
  );
  const holds = uniqueShare >= LEAST.uniqueShare && density >= LEAST.density && rowsEach >= LEAST.rowsEach;
  return { chosen, uniqueShare, count, holds };
}

/** The fewest keys, and of those the ones that make the fewest series. */
async function fewestKeys(db: Database, candidates: number): Promise<number[] | undefined> {
  const counts = range(candidates).map((index) => `, count(DISTINCT key${index})`);
  const [rows = 0, moments = 1, ...distinct] = await db.numbers(
    `SELECT count(*), max(moment)${counts.join("")} FROM placed`,
  );
  const usable = range(candidates)
    .filter((index) => at(distinct, index) > 1 && at(distinct, index) * LEAST.rowsEach <= rows)
    .slice(0, MOST.candidates);
  const holding = async (sets: number[][]) => {
    const found = [];
    for (const chosen of sets) {
      const cells = chosen.reduce((product, index) => product * at(distinct, index), moments);
      if (cells >= LEAST.uniqueShare * rows) found.push(await measure(db, chosen));
    }
    return sortBy(found, ({ count }) => count).filter(({ holds }) => holds);
  };
  for (const size of range(MOST.keys + 1)) {
    const [best] = await holding(combinations(usable, size));
    if (!best) continue;
    const others = best.uniqueShare < 1 ? usable.filter((index) => !best.chosen.includes(index)) : [];
    const finer = (await holding(others.map((index) => [...best.chosen, index]))).find(
      ({ uniqueShare, count }) => uniqueShare === 1 && count <= Math.ceil(MOST_GROWTH * best.count),
    );
    return (finer ?? best).chosen;
  }
  return undefined;
}

/** The keys by which rows form series, and their step if they keep to one. Undefined where they form none. */
export async function findSeries(
  db: Database,
  { rows, time, candidates, areGiven }: Search,
): Promise<{ keys: string[]; frequency: Layout["frequency"] | undefined } | undefined> {
  const hashed = candidates.map(({ sql }, index) => `, hash(${sql}) AS key${index}`);
  await db.columns(
    `CREATE OR REPLACE TABLE placed AS
     WITH dated AS (SELECT * FROM (SELECT ${time.sql} AS time${hashed.join("")} FROM ${rows}) WHERE time NOT NULL),
       moments AS (SELECT time, row_number() OVER (ORDER BY time DESC) AS moment, sum(count(*)) OVER (ORDER BY time DESC) AS later FROM dated GROUP BY time)
     SELECT dated.*, moment FROM dated JOIN (FROM moments WHERE moment <= ${SEARCHED.moments} OR later <= ${SEARCHED.rows}) USING (time)`,
  );
  const chosen = areGiven ? range(candidates.length) : await fewestKeys(db, candidates.length);
  if (!chosen) return undefined;
  const frequency = await findFrequency(
    db,
    `SELECT DISTINCT ${keysSql(chosen)} AS series, time FROM placed`,
    time.isDate,
  );
  return { keys: sortBy(chosen, Number).map((index) => at(candidates, index).name), frequency };
}

const MOST_COMPARED = 100;

/** Those of some columns that keep one value all through each series. */
export async function fixedColumns(
  db: Database,
  rows: string,
  keys: readonly string[],
  columns: readonly Expression[],
): Promise<string[]> {
  const compared = columns.slice(0, MOST_COMPARED);
  if (compared.length === 0) return [];
  const own = compared.map(({ sql }, index) => `min(hash(${sql})) = max(hash(${sql})) AS fixed${index}`);
  const areFixed = await db.numbers(
    `SELECT min(COLUMNS(*)::INT) FROM (SELECT ${own.join(", ")} FROM ${rows} GROUP BY ${seriesSql(keys)})`,
  );
  return compared.filter((_, index) => areFixed[index]).map(({ name }) => name);
}
