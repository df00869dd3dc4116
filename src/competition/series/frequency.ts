// A series' calendar. runtime/foldwise_runtime/series.py has the same one.
import { sumBy } from "es-toolkit/math";
import { z } from "zod";
import { figure } from "../../core/format.js";
import { sortBy } from "../../core/lists.js";
import type { Database } from "../reading/database.js";

export const frequencySchema = z.object({
  /** A step is `size` units, and step 0 lies at `phase` units. */
  unit: z.enum(["second", "weekday", "month", "number"]),
  size: z.number(),
  phase: z.number(),
  /** With months: the day of the month, where 31 is always the last. */
  day: z.int(),
});
export type Frequency = z.infer<typeof frequencySchema>;

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const WEEK = 7 * DAY;
/** Whole weeks, so that a year ago falls on the same weekday. */
const YEAR = 52 * WEEK;
const MONTH = 30.44 * DAY;
/** The first Monday of 1970, in days. */
const MONDAY = 4;
/** The shares of the gaps between a series' rows that must be whole steps, and single steps. */
const REGULAR = { whole: 0.9, single: 0.3 };
/** With fewer rows than this, a run of them may miss every weekend by chance. */
const FEWEST_FOR_WEEKDAYS = 15;

const stamp = (time: string): string => `make_timestamp((${time} * 1e6)::BIGINT)`;

function unitsSql(time: string, unit: Frequency["unit"]): string {
  if (unit === "month") return `((year(${stamp(time)}) - 1970) * 12 + month(${stamp(time)}) - 1)`;
  if (unit !== "weekday") return `(${time})`;
  const days = `(floor((${time}) / ${DAY}) - ${MONDAY})`;
  return `(5 * floor(${days} / 7) + least(fmod(${days}, 7), 4))`;
}

/** The number of a time's step. */
export const positionSql = (time: string, { unit, size, phase }: Frequency): string =>
  `floor((${unitsSql(time, unit)} - (${phase})) / ${size} + 0.5)::BIGINT`;

export function timeSql(position: string, { unit, size, phase, day }: Frequency): string {
  const units = `((${position}) * ${size}::DOUBLE + (${phase}))`;
  if (unit === "weekday") return `((7 * floor(${units} / 5) + fmod(${units}, 5) + ${MONDAY}) * ${DAY})`;
  // A day that a month lacks becomes its last.
  return unit === "month"
    ? `epoch(TIMESTAMP '1970-01-${String(day).padStart(2, "0")}' + to_months(${units}::INT))`
    : units;
}

const hasClock = ({ unit, size, phase }: Frequency): boolean =>
  unit === "second" && (size % DAY !== 0 || phase % DAY !== 0);

/** A date in ISO form, or a number as it is. */
export function isoSql(time: string, frequency: Frequency): string {
  if (frequency.unit === "number") return `printf('%.15g', ${time})`;
  return `strftime(${stamp(time)}, '%Y-%m-%d${hasClock(frequency) ? " %H:%M:%S" : ""}')`;
}

export function isoText(time: number, frequency: Frequency): string {
  if (frequency.unit === "number") return figure(time);
  return new Date(1000 * time)
    .toISOString()
    .slice(0, hasClock(frequency) ? 16 : 10)
    .replace("T", " ");
}

/** The lengths of its cycles in steps, the shortest first. */
export function seasonsOf({ unit, size }: Frequency): number[] {
  const cycles = { second: size < DAY ? [DAY, WEEK] : [WEEK, YEAR], weekday: [5, 260], month: [12], number: [] }[unit];
  return cycles.map((cycle) => cycle / size).filter((steps) => Number.isInteger(steps) && steps > 1);
}

/** The lag of MASE's naive forecast. As in the M4 competition, weeks are set against the week before. */
export const scaleLag = ({ unit, size }: Frequency, [season = 1]: readonly number[]): number =>
  unit === "second" && size >= WEEK ? 1 : season;

/** Such as "day", or "15 minutes". */
export function stepText({ unit, size }: Frequency): string {
  const units: Record<Frequency["unit"], Record<string, number>> = {
    second: { week: WEEK, day: DAY, hour: HOUR, minute: MINUTE, second: 1 },
    month: { year: 12, quarter: 3, month: 1 },
    weekday: { weekday: 1 },
    number: { unit: 1 },
  };
  const [name, length] = Object.entries(units[unit]).find(([, each]) => size % each === 0) ?? [unit, 1];
  return size === length ? name : `${size / length} ${name}s`;
}

async function unitOf(db: Database, table: string, usualGap: number): Promise<Frequency["unit"]> {
  const months = Math.round(usualGap / MONTH);
  // Periods of four weeks, or of thirteen, are no months.
  const [inWeeks = 0] = await db.numbers(`SELECT avg((gap % ${WEEK} = 0)::INT) FROM ${table}`);
  if (months > 0 && Math.abs(usualGap - months * MONTH) < 3 * DAY && inWeeks < 0.95) return "month";
  if (usualGap !== DAY) return "second";
  const [atWeekends = 0, days = 0] = await db.numbers(
    `SELECT avg((isodow(${stamp("time")}) > 5)::INT), count(DISTINCT time) FROM ${table}`,
  );
  return atWeekends === 0 && days >= FEWEST_FOR_WEEKDAYS ? "weekday" : "second";
}

/** Of a query of distinct `series` and `time`. Undefined where the times keep to no step. */
export async function findFrequency(db: Database, rows: string, isDate: boolean): Promise<Frequency | undefined> {
  await db.columns(
    `CREATE OR REPLACE TABLE gaps AS SELECT time, lag(time) OVER (PARTITION BY series ORDER BY time) AS before, time - before AS gap FROM (${rows})`,
  );
  const commonest = async (sql: string) =>
    (
      await db.numbers(
        `SELECT ${sql} AS found FROM gaps WHERE found NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1`,
      )
    )[0];
  const usualGap = await commonest("round(gap, 9)");
  if (!usualGap) return undefined;
  const unit = isDate ? await unitOf(db, "gaps", usualGap) : "number";
  const [gaps = [], counts = []] = await db.columns<number>(
    `SELECT round(${unitsSql("time", unit)} - ${unitsSql("before", unit)}, 9), count(*) FROM gaps WHERE gap NOT NULL GROUP BY 1 ORDER BY 1`,
  );
  const found = gaps.map((gap, index) => ({ gap, count: counts[index] ?? 0 }));
  const size = sortBy(found, ({ count }) => -count)[0]?.gap;
  if (!size) return undefined;
  const shareOf = (test: (steps: number) => boolean) =>
    sumBy(found, ({ gap, count }) => (test(gap / size) ? count : 0)) / sumBy(found, ({ count }) => count);
  const isWhole = (steps: number) => steps > 0.5 && Math.abs(steps - Math.round(steps)) < 0.1;
  if (shareOf(isWhole) < REGULAR.whole || shareOf((steps) => Math.abs(steps - 1) < 0.1) < REGULAR.single)
    return undefined;
  const phase = (await commonest(`round(fmod(${unitsSql("time", unit)}, ${size}), 9)`)) ?? 0;
  const dayOf = `if(${stamp("time")}::DATE = last_day(${stamp("time")}), 31, day(${stamp("time")}))`;
  return { unit, size, phase, day: (unit === "month" && (await commonest(dayOf))) || 1 };
}
