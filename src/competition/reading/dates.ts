import { uniq } from "es-toolkit/array";
import { z } from "zod";
import { at, mean, risingShare, share } from "../../core/lists.js";
import { literal } from "./database.js";

export const dateSpellingSchema = z.object({
  as: z.literal("date"),
  order: z.enum(["dmy", "mdy"]),
  /** Whether a time is that of the clock as written. If not, its offset from UTC is taken off. */
  asWritten: z.boolean().optional(),
  /** The latest year that two digits can stand for. */
  lastYear: z.int().optional(),
});
export type DateSpelling = z.infer<typeof dateSpellingSchema>;
export type DateOrder = DateSpelling["order"];

// These patterns are run on lower case, by DuckDB (RE2) and by JavaScript alike.
const MONTH =
  "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\\.?";
const WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* ";
const DAY = "\\d{1,2}(?:st|nd|rd|th)?\\.?";
const YEAR = "(?:19|20)\\d\\d";
const ANY_YEAR = "(?:\\d{4}|\\d\\d)";
const GAP = "[-/ ]?";
const CLOCK = "\\d{1,2}(?::\\d\\d(?::\\d\\d(?:[.,]\\d+)?)?(?: ?[ap]\\.?m\\.?)?| ?[ap]m)";
const OFFSET = "([+-])(\\d\\d):?(\\d\\d)?";
const TIME = `(?:,? +(?:at )?|t)(${CLOCK}) ?(?:z|[a-z]{2,4})? ?(?:${OFFSET})?$`;
/** Day and month in either order, then the year. */
export const NUMERIC_DAY = `^(?:${WEEKDAY})?(\\d{1,2})[-/.](\\d{1,2})[-/.]`;

const DAYS = [
  "\\d{4}[-/.]\\d{1,2}[-/.]\\d{1,2}",
  `\\d{1,2}[-/.]\\d{1,2}[-/.]${ANY_YEAR}`,
  `${DAY}${GAP}(?:of )?${MONTH}[-/ ,]*${ANY_YEAR}`,
  `${MONTH}[-/ ]${DAY}[-/ ,]+${ANY_YEAR}`,
  `\\d{4}[-/ ]${MONTH}[-/ ]\\d{1,2}`,
  `${YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\\d|3[01])`,
];
const PERIODS = [
  `${YEAR}[-/](?:0[1-9]|1[0-2])`,
  `(?:0?[1-9]|1[0-2])[-/]${YEAR}`,
  `${YEAR}${GAP}m(?:0?[1-9]|1[0-2])`,
  `${MONTH}[-/ ,']*${ANY_YEAR}`,
  `${YEAR}${GAP}${MONTH}`,
  `${YEAR}${GAP}(?:q[1-4]|h[12])`,
  `(?:q[1-4]|h[12])(?:${GAP}${YEAR}|[-/ ']+\\d\\d)`,
  `[1-4]q${GAP}${ANY_YEAR}`,
  `${YEAR}${GAP}w(?:0?[1-9]|[1-4]\\d|5[0-3])(?:-[1-7])?`,
  `w(?:0?[1-9]|[1-4]\\d|5[0-3])[-/ ]${YEAR}`,
];
const DATE = new RegExp(`^(?:${WEEKDAY})?(?:${DAYS.join("|")})(?:$|${TIME})|^(?:${PERIODS.join("|")})$`, "i");
const TIME_IN_JS = new RegExp(TIME, "i");
const MONTH_AND_NUMBER = new RegExp(`^${MONTH}[-/ ]*(\\d\\d)$`, "i");

export const isDate = (value: string): boolean => DATE.test(value);

/** `Jan-10` is a month and a year, unless the numbers run through the days of a month. */
export function lacksYear(values: readonly string[]): boolean {
  const numbers = uniq(values.flatMap((value) => MONTH_AND_NUMBER.exec(value)?.[1] ?? [])).map(Number);
  return (
    numbers.some((number) => number >= 28) &&
    numbers.every((number) => number >= 1 && number <= 31) &&
    numbers.some((number) => number <= 7)
  );
}

/** A spreadsheet's count of days, from 1927 to 2064. Only real dates beside it show that it is no plain number. */
const SERIAL_DATE = /^[1-5]\d{4}([.,]\d+)?$/;
const SERIAL_OF_1970 = 25_569;
export const isSerialDate = (value: string): boolean => SERIAL_DATE.test(value);

/** The hours by which each stamp that says so is ahead of UTC. */
export function offsetsIn(values: readonly string[]): number[] {
  return uniq(
    values.flatMap((value) => {
      const [, , sign, hours, minutes = "0"] = TIME_IN_JS.exec(value) ?? [];
      if (sign) return Number(`${sign}1`) * (Number(hours) + Number(minutes) / 60);
      return /\d ?(z|utc)$/i.test(value) ? 0 : [];
    }),
  );
}

/** Further ahead than this, a year is more likely one of the last century. */
const MOST_YEARS_AHEAD = 15;

/**
 * The years that two digits stand for: those that leave the widest gap outside the column, and end no later than is
 * likely. Undefined when no year has two digits.
 */
export function shortYears(values: readonly string[]): { first: number; last: number; lastYear: number } | undefined {
  const days = values.filter(isDate).map((value) => value.replace(TIME_IN_JS, ""));
  const years = uniq(days.flatMap((day) => (/\d{4}/.test(day) ? [] : Number(day.slice(-2))))).sort((a, b) => a - b);
  if (years.length === 0) return undefined;
  const gaps = years.map((year, index) => (years[index + 1] ?? at(years, 0) + 100) - year);
  const widest = Math.max(...gaps);
  const [end, now] = [at(years, gaps.lastIndexOf(widest)), new Date().getUTCFullYear()];
  // With hardly a gap, the column spans a century, which ends today.
  if (widest < 5) return { first: now - 99, last: now, lastYear: now };
  const last = 2000 + end > now + MOST_YEARS_AHEAD ? 1900 + end : 2000 + end;
  return { first: last - 100 + widest, last, lastYear: last + Math.floor(widest / 2) };
}

const PERIOD_STARTS = { q1: "jan", q2: "apr", q3: "jul", q4: "oct", h1: "jan", h2: "jul" };
const MONTH_START = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
/** Rewritings, in order, that leave numbers and three-letter months with dashes between them. */
const TO_DASHED: [pattern: string, replacement: string][] = [
  [TIME, ""],
  [`^${WEEKDAY}|(\\d)(?:st|nd|rd|th)\\b(?: of)?`, "\\1"],
  ["^([1-4])q", "q\\1"],
  ...Object.entries(PERIOD_STARTS),
  [MONTH_START, "-\\1-"],
  ["(\\d)[- ]?([mw]\\d)", "\\1-\\2"],
  ["(.*w.*)", "\\1-1"],
  ["[- ,./'']+", "-"],
  ["^-|-$", ""],
];
const CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%n", "%I%p", "%I:%M%p", "%I:%M:%S%p", "%I:%M:%S.%n%p"];
const SECONDS_FROM_1900 = 2_208_988_800;

const parsed = (text: string, formats: readonly string[]): string =>
  `try_strptime(${text}, [${formats.map(literal).join(", ")}])`;

function daySql(lower: string, { order, lastYear }: DateSpelling): string {
  const dashed = TO_DASHED.reduce((text, [from, to]) => `regexp_replace(${text}, '${from}', '${to}', 'g')`, lower);
  const days = [order === "dmy" ? "%d-%m" : "%m-%d", "%d-%b", "%b-%d", "%b"];
  const short = parsed(
    dashed,
    days.map((day) => `${day}-%y`),
  );
  const centuries = `floor((${lastYear} - year(${short})) / 100)::INT`;
  const yearFirst = ["%Y-%m-%d", "%Y-%b-%d", "%Y-%b", "%Y-%m", "%Y-m%m", "%Y%m%d"];
  const weeks = ["%G-w%V-%u", "%G-w%V-%u-1", "w%V-%G-%u"];
  const long = parsed(dashed, [...days.map((day) => `${day}-%Y`), "%m-%Y", ...yearFirst, ...weeks]);
  // Two-digit years come first, because %Y would take 10 for the year 10.
  return `epoch(coalesce(${lastYear === undefined ? short : `${short} + to_centuries(${centuries})`}, ${long}))`;
}

/** Seconds since 1970; NULL where the cell is no date. */
export function dateSql(cell: string, spelling: DateSpelling): string {
  const lower = `lower(${cell})`;
  const part = (group: number) => `regexp_extract(${lower}, '${TIME}', ${group})`;
  const clock = `regexp_replace(replace(${part(1)}, ',', '.'), ' ?([ap])\\.?m\\.?', '\\1m')`;
  const time = `CASE WHEN ${part(1)} = '' THEN 0 ELSE epoch(${parsed(clock, CLOCKS)}) + ${SECONDS_FROM_1900} END`;
  const offset = `coalesce(try_cast(${part(2)} || '60' AS INT) * (60 * try_cast(${part(3)} AS INT) + coalesce(try_cast(${part(4)} AS INT), 0)), 0)`;
  const isIso = `regexp_matches(${cell}, '^\\d{4}-\\d\\d-\\d\\d([ T]\\d\\d:\\d\\d(:\\d\\d(\\.\\d+)?(Z|[+-][\\d:]+)?)?)?$')`;
  return `CASE WHEN ${isIso} THEN epoch(try_cast(${cell} AS ${spelling.asWritten ? "TIMESTAMP" : "TIMESTAMPTZ"}))
    WHEN regexp_matches(${cell}, ${literal(SERIAL_DATE.source)}) THEN round((replace(${cell}, ',', '.')::DOUBLE - ${SERIAL_OF_1970}) * 86400)
    ELSE ${daySql(lower, spelling)} + ${time}${spelling.asWritten ? "" : ` - ${offset}`} END`;
}

const DAY_SECONDS = 86_400;
/** The Rayleigh statistic passes this by chance once in 20,000 times. */
const CLEAR_RHYTHM = 10;

/** Whether seconds behave as times do: in order, later in test, on whole minutes, or with a daily rhythm. */
function behaveAsTimes(train: readonly number[], test: readonly number[]): boolean {
  const all = uniq([...train, ...test]);
  const isRising = [train, test].every((seconds) => risingShare(seconds) > 0.9);
  const latest = train.toSorted((a, b) => a - b)[Math.floor(0.95 * train.length)] ?? 0;
  const angles = all.map((seconds) => (2 * Math.PI * seconds) / DAY_SECONDS);
  const rhythm = all.length * (mean(angles.map(Math.sin)) ** 2 + mean(angles.map(Math.cos)) ** 2);
  return (
    all.length >= 10 &&
    (isRising ||
      share(test, (seconds) => seconds >= latest) > 0.9 ||
      all.every((seconds) => seconds % 60 === 0) ||
      rhythm > CLEAR_RHYTHM)
  );
}

/** Units per second, for whole numbers that lie between 1990 and 2036 as Unix time, and behave as times. */
export function epochUnit(train: readonly string[], test: readonly string[]): number | undefined {
  const inRange = (cell: string, unit: number) => Number(cell) > 6.3e8 * unit && Number(cell) < 2.1e9 * unit;
  return [1, 1000].find((unit) => {
    const isStamp = (cell: string) => /^\d+$/.test(cell) && inRange(cell, unit);
    const seconds = (cells: readonly string[]) => cells.filter(isStamp).map((cell) => Number(cell) / unit);
    const isLikely =
      train.length >= 10 && train.slice(0, 3).some(isStamp) && share([...train, ...test], isStamp) >= 0.98;
    return isLikely && behaveAsTimes(seconds(train), seconds(test));
  });
}
