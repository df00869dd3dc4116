import { uniq } from "es-toolkit/array";
import { z } from "zod";
import { at, share, tally } from "../../core/lists.js";
import { literal } from "./database.js";
import { truthOf, truthSql } from "./truth.js";

export const numberSpellingSchema = z.object({
  as: z.literal("number"),
  /** The decimal mark. A plain number has a point and no decoration. */
  style: z.enum(["plain", "point", "comma"]),
  /** A number of this size or more is a sentinel, and counts as missing. */
  limit: z.number().optional(),
  /** The size of the column's larger values, by which another file's fractions are told from its percentages. */
  size: z.number().optional(),
  /** Whether the unit is the percentage point. */
  isPercent: z.boolean().optional(),
  /** What a cell is multiplied by, with a percent sign and without. */
  factors: z.object({ percent: z.number(), bare: z.number() }).optional(),
  /** What follows each number, such as "kg". */
  unit: z.string().optional(),
  /** Whether true and false stand for 1 and 0. */
  readsTruth: z.boolean().optional(),
});
export type NumberSpelling = z.infer<typeof numberSpellingSchema>;
export type NumberStyle = NumberSpelling["style"];
export type Mark = Exclude<NumberStyle, "plain">;

// These patterns are run by DuckDB (RE2) and by JavaScript alike.
const SPACE = " \u00a0\u202f";
const CODES =
  "AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KRW|MXN|MYR|NGN|NOK|NZD|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR";
const CURRENCY = `(?:US|AU|CA|NZ|HK|[ACRS])?\\$|[€£¥₹₩₽₺₪₫฿₦₱円元]|${CODES}|[Ee]uros?|eur|usd|gbp|[Kk]r\\.?|zł|Kč|Ft|Fr\\.|Rs\\.?|Rp\\.?|lei|руб\\.?`;
const DECORATION = `[${SPACE}]*(?:${CURRENCY}|%)[${SPACE}]*|^'`;
const NEGATIVE = "^\\((.*)\\)$|^(.*)-$|^−(.*)$";
const grouped = (group: string, point: string): string => {
  const gap = `[${group}${SPACE}'’]`;
  return `^[+-]?(([1-9]\\d{0,2}(${gap}\\d{2,3})*${gap}\\d{3}|\\d+)([${point}]\\d*)?|[${point}]\\d+)([eE][+-]?\\d+)?$`;
};
const GROUPED = { point: grouped(",", "."), comma: grouped(".", ",") };

const PLAIN = /^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$/i;
const IN_JS = {
  point: new RegExp(GROUPED.point),
  comma: new RegExp(GROUPED.comma),
  currency: new RegExp(CURRENCY),
  decoration: new RegExp(DECORATION, "g"),
  negative: new RegExp(NEGATIVE),
};
const OTHER = { point: "comma", comma: "point" } as const;

export const isPlain = (value: string): boolean => PLAIN.test(value);
export const undecorated = (value: string): string =>
  isPlain(value) ? value : value.replace(IN_JS.decoration, "").replace(IN_JS.negative, "-$1$2$3");
/** Whether an undecorated value is a number with this decimal mark. */
export const fitsMark = (bare: string, mark: Mark): boolean => IN_JS[mark].test(bare);

export function isNumber(value: string): boolean {
  return isPlain(value) || fitsMark(undecorated(value), "point") || fitsMark(undecorated(value), "comma");
}

/** NaN for what is no number. A cell that only the other decimal mark fits is read by that. */
export function toNumber(value: string, style: NumberStyle): number {
  if (style !== "comma" && isPlain(value)) return Number(value);
  const bare = undecorated(value);
  const mark = style === "plain" ? undefined : [style, OTHER[style]].find((each) => fitsMark(bare, each));
  if (!mark) return Number.NaN;
  return Number(bare.replace(mark === "point" ? /[^\deE+.-]/g : /[^\deE+,-]/g, "").replace(",", "."));
}

export const withoutUnit = (value: string, unit: string): string =>
  value.endsWith(unit) ? value.slice(0, -unit.length).trim() : value;

/** The unit that nearly all of some cells end in, after a number. */
export function sharedUnit(cells: readonly string[]): string | undefined {
  const [[unit] = []] = tally(cells.slice(0, 20).map((cell) => /\d\s?([^\d\s.,][^\d\s]{0,7})$/.exec(cell)?.[1]));
  return unit && share(cells, (cell) => cell.endsWith(unit) && isNumber(withoutUnit(cell, unit))) > 0.9
    ? unit
    : undefined;
}

/** The currencies that some amounts name, where a sign and its code count as one. */
export function currenciesIn(values: readonly string[]): string[] {
  const signs: Record<string, string> = { $: "USD", US$: "USD", "€": "EUR", EURO: "EUR", EUROS: "EUR", "£": "GBP" };
  const named = values
    .filter((value) => /[^\d.,-]/.test(value))
    .flatMap((value) => (isPlain(value) || !isNumber(value) ? [] : (IN_JS.currency.exec(value) ?? [])));
  return uniq(named.map((name) => signs[name.toUpperCase()] ?? name.toUpperCase().replace(/\.$/, "")));
}

function unscaledSql(cell: string, style: NumberStyle): string {
  // DuckDB would read 0001_01 as 101.
  const plain = `CASE WHEN NOT contains(${cell}, '_') THEN try_cast(${cell} AS DOUBLE) END`;
  if (style === "plain") return plain;
  const bare = `regexp_replace(regexp_replace(${cell}, ${literal(DECORATION)}, '', 'g'), ${literal(NEGATIVE)}, '-\\1\\2\\3')`;
  const read = (mark: Mark) => {
    const digits = `regexp_replace(${bare}, '[^0-9eE+${mark === "point" ? "." : ","}-]', '', 'g')`;
    return `CASE WHEN regexp_matches(${bare}, ${literal(GROUPED[mark])}) THEN try_cast(replace(${digits}, ',', '.') AS DOUBLE) END`;
  };
  const quick =
    style === "point"
      ? plain
      : `CASE WHEN NOT regexp_matches(${cell}, '[._]') THEN try_cast(replace(${cell}, ',', '.') AS DOUBLE) END`;
  return `coalesce(${quick}, ${read(style)}, ${read(OTHER[style])})`;
}

/** NULL where the cell is no number, or is infinite or a sentinel. */
export function numberSql(given: string, { style, limit, factors, readsTruth, unit }: NumberSpelling): string {
  const cell = unit
    ? `trim(CASE WHEN suffix(${given}, ${literal(unit)}) THEN left(${given}, -length(${literal(unit)})) ELSE ${given} END)`
    : given;
  const unscaled = unscaledSql(cell, style);
  const value = readsTruth ? `coalesce(${unscaled}, ${truthSql(cell)})` : unscaled;
  const usable = `CASE WHEN ${limit === undefined ? `isfinite(${value})` : `abs(${value}) < ${limit.toExponential()}`} THEN ${value} END`;
  if (!factors) return usable;
  // Rounded, or 0.07 times 100 would not be the 7 of another row.
  return `round(${usable} * CASE WHEN contains(${cell}, '%') THEN ${factors.percent} ELSE ${factors.bare} END, 12)`;
}

const LEAST_LIMIT = 1e15;
const FEW_CELLS = 10;
const LIMIT_OVER_SIZE = 1e6;

/** What nine in ten of the values stay within. */
function sizeOf(values: readonly string[], style: NumberStyle): number {
  const sizes = new Float64Array(
    values.map((value) => Math.abs(toNumber(value, style))).filter(Number.isFinite),
  ).sort();
  return sizes.length > 0 ? at(sizes, Math.floor(0.9 * (sizes.length - 1))) : 0;
}

const hasPercent = (value: string): boolean => value.includes("%");
/** A few cells must fit the column closely, or `0.8` that lost its sign would become 80. */
const areFractions = (size: number, ofPercentages: number, cells: number): boolean =>
  100 * size <= (cells < FEW_CELLS ? 1.3 : 4) * ofPercentages;

/** A column's spelling in the file that sets its unit: percentage points if most of its cells have the sign. */
export function numberSpelling(cells: readonly string[], style: NumberStyle): NumberSpelling {
  const percentages = cells.filter(hasPercent);
  const isPercent = percentages.length > cells.length / 2;
  const size = sizeOf(isPercent ? percentages : cells.filter((cell) => !hasPercent(cell)), style);
  const limit = Math.min(1e308, Math.max(LEAST_LIMIT, 10 ** Math.ceil(Math.log10(LIMIT_OVER_SIZE * size))));
  return inUnitsOf({ as: "number", style, limit, size, ...(isPercent && { isPercent }) }, cells, style);
}

/** How to read `cells` so that they come out in the unit of `known`. */
export function inUnitsOf(known: NumberSpelling, cells: readonly string[], style: NumberStyle): NumberSpelling {
  const { factors: _, readsTruth: __, ...spelling } = { ...known, style };
  const { size, isPercent } = known;
  if (size === undefined) return spelling;
  if (size <= 1 && cells.some((cell) => !isPlain(cell) && truthOf(cell) !== undefined))
    return { ...spelling, readsTruth: true };
  const others = cells.filter((cell) => hasPercent(cell) !== Boolean(isPercent) && isNumber(cell));
  if (others.length === 0) return spelling;
  if (isPercent)
    return areFractions(sizeOf(others, style), size, others.length)
      ? { ...spelling, factors: { percent: 1, bare: 100 } }
      : spelling;
  // A lone small percentage among fractions is still one of them.
  const areKnownFractions =
    areFractions(size, sizeOf(others, style), others.length) || (size <= 1 && others.length < FEW_CELLS);
  return areKnownFractions ? { ...spelling, factors: { percent: 0.01, bare: 1 } } : spelling;
}
