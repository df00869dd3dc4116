import { z } from "zod";
import { share } from "../../run/lists.js";
import { literal } from "./database.js";

/** How one file spells one column. Train and test may differ, so each gets its own. */
export const spellingSchema = z.discriminatedUnion("as", [
  z.object({ as: z.literal("string"), foldCase: z.boolean() }),
  z.object({ as: z.literal("number"), style: z.enum(["plain", "point", "comma"]) }),
  z.object({ as: z.literal("date"), order: z.enum(["dmy", "mdy"]) }),
  z.object({ as: z.literal("epoch"), perSecond: z.number() }),
]);
export type Spelling = z.infer<typeof spellingSchema>;
export type DateOrder = "dmy" | "mdy";

const BLANKS = ["na", "n/a", "n.a.", "nan", "null", "nat", "<na>", "#n/a", "\\n", "?"];
/** These may be real categories, but never numbers or dates. */
const BLANK_AMOUNTS = [...BLANKS, "none", "nil", "missing", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#num!"];
export const isBlank = (value: string): boolean => BLANK_AMOUNTS.includes(value.toLowerCase());

export function filledSql(cell: string, as: Spelling["as"]): string {
  return `lower(${cell}) NOT IN (${(as === "string" ? BLANKS : BLANK_AMOUNTS).map(literal).join(", ")})`;
}

const PLAIN = /^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$/i;
const DECORATION = "[$€£¥₹%]|^'";
const grouped = (group: string, point: string): string =>
  `^[+-]?((\\d{1,3}([${group} \u00a0\u202f'’]\\d{2,3})*[${group} \u00a0\u202f'’]\\d{3}|\\d+)([${point}]\\d*)?|[${point}]\\d+)([eE][+-]?\\d+)?$`;
const GROUPED = { point: grouped(",", "."), comma: grouped(".", ",") };
const GROUPED_IN_JS = { point: new RegExp(GROUPED.point), comma: new RegExp(GROUPED.comma) };
const NEGATIVE = "^\\((.*)\\)$|^(.*)-$|^−(.*)$";

export function isNumber(value: string, style: "plain" | "point" | "comma"): boolean {
  if (style === "plain") return PLAIN.test(value);
  const bare = value.replace(new RegExp(DECORATION, "g"), "").trim().replace(new RegExp(NEGATIVE), "-$1$2$3");
  return GROUPED_IN_JS[style].test(bare);
}

function numberSql(cell: string, style: "plain" | "point" | "comma"): string {
  // DuckDB would read 0001_01 as 101.
  if (style === "plain") return `CASE WHEN NOT contains(${cell}, '_') THEN try_cast(${cell} AS DOUBLE) END`;
  const undecorated = `trim(regexp_replace(${cell}, ${literal(DECORATION)}, '', 'g'))`;
  const bare = `regexp_replace(${undecorated}, ${literal(NEGATIVE)}, '-\\1\\2\\3')`;
  const digits = `regexp_replace(${bare}, '[^0-9eE+${style === "point" ? "." : ","}-]', '', 'g')`;
  return `CASE WHEN regexp_matches(${bare}, ${literal(GROUPED[style])}) THEN try_cast(replace(${digits}, ',', '.') AS DOUBLE) END`;
}

const MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?";
const DAY = "\\d{1,2}(st|nd|rd|th)?";
const DATE = new RegExp(
  `^([a-z]{3,9},? )?(\\d{4}[-/.]\\d{1,2}[-/.]\\d{1,2}|\\d{1,2}[-/.]\\d{1,2}[-/.](\\d{4}|\\d{2})|${DAY}[- /]${MONTH}[- /,]+\\d{2,4}|${MONTH} ${DAY},? \\d{4})(,?[ T]\\d{1,2}:\\d{2}.*)?$` +
    `|^(19|20)\\d{2}-(0[1-9]|1[0-2])$|^${MONTH}[- ]\\d{4}$|^(19|20)\\d{2}(0[1-9]|1[0-2])(0[1-9]|[12]\\d|3[01])$`,
  "i",
);
export const isDate = (value: string): boolean => DATE.test(value);

/** A spreadsheet's count of days, from 1927 to 2064. Only real dates beside it show that it is no plain number. */
const SERIAL_DATE = /^[1-5]\d{4}([.,]\d+)?$/;
const SERIAL_OF_1970 = 25_569;
export const isSerialDate = (value: string): boolean => SERIAL_DATE.test(value);

const TIMES = ["", "-%H:%M", "-%H:%M:%S", "-%I:%M-%p", "-%I:%M:%S-%p"];
const NAMED_MONTHS = ["%d-%b-%y", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y"];

function dateSql(cell: string, order: DateOrder): string {
  const numeric = order === "dmy" ? "%d-%m" : "%m-%d";
  // Two-digit years come first, because %Y would take 10 for the year 10.
  const days = [`${numeric}-%y`, `${numeric}-%Y`, "%Y-%m-%d", ...NAMED_MONTHS];
  const formats = [...days.flatMap((day) => TIMES.map((time) => day + time)), "%Y-%m", "%b-%Y", "%B-%Y", "%Y%m%d"];
  const bare = `regexp_replace(${cell}, '^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(\\d)(st|nd|rd|th)\\b', '\\2', 'gi')`;
  const iso = `CASE WHEN regexp_matches(${cell}, '^\\d{4}-\\d\\d-\\d\\d') THEN epoch(try_cast(${cell} AS TIMESTAMPTZ)) END`;
  const dashed = `regexp_replace(${bare}, '[ ,./]+', '-', 'g')`;
  const serial = `CASE WHEN regexp_matches(${cell}, ${literal(SERIAL_DATE.source)}) THEN round((replace(${cell}, ',', '.')::DOUBLE - ${SERIAL_OF_1970}) * 86400) END`;
  return `coalesce(${iso}, ${serial}, epoch(try_strptime(${dashed}, [${formats.map(literal).join(", ")}])))`;
}

/** A DOUBLE (dates as seconds since 1970) or a VARCHAR; NULL where the cell is blank or cannot be read. */
export function valueSql(cell: string, spelling: Spelling): string {
  switch (spelling.as) {
    case "string":
      // An accent typed as two characters, or a space that does not break, makes no new level.
      return `CASE WHEN ${filledSql(cell, "string")} THEN nfc_normalize(replace(${spelling.foldCase ? `lower(${cell})` : cell}, chr(160), ' ')) END`;
    case "number":
      return numberSql(cell, spelling.style);
    case "date":
      return dateSql(cell, spelling.order);
    case "epoch":
      return `try_cast(${cell} AS DOUBLE) / ${spelling.perSecond}`;
  }
}

/** As `valueSql`, with infinities missing too. */
export function typedSql(cell: string, spelling: Spelling): string {
  const value = valueSql(cell, spelling);
  return spelling.as === "number" ? `CASE WHEN isfinite(${value}) THEN ${value} END` : value;
}

/** The style that reads most of `values`. `1,234` alone could be either, so the file's habit settles it. */
export function numberStyle(values: readonly string[], decimalCommas: boolean): "plain" | "point" | "comma" {
  const styles = decimalCommas ? (["comma", "plain", "point"] as const) : (["plain", "point", "comma"] as const);
  if (values.every((value) => /^[+-]?\d+$/.test(value))) return "plain";
  const fits = styles.map((style) => share(values, (value) => isNumber(value, style)));
  return styles[fits.indexOf(Math.max(...fits))] ?? "plain";
}

/** Units per second, when whole numbers all lie between 1990 and 2036 as Unix time. */
export function epochUnit(values: readonly string[]): number | undefined {
  if (values.length < 20 || !values.every((value) => /^\d+$/.test(value))) return undefined;
  return [1, 1000].find((unit) =>
    values.every((value) => Number(value) > 6.3e8 * unit && Number(value) < 2.1e9 * unit),
  );
}
