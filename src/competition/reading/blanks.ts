import { tally } from "../../core/lists.js";
import { literal } from "./database.js";

const BLANKS = ["na", "n/a", "n.a.", "nan", "null", "nat", "<na>", "#n/a", "\\n", "?"];
/** These may be real categories, but never numbers or dates. */
export const BLANK_AMOUNTS = [
  ...BLANKS,
  "none",
  "nil",
  "missing",
  "-",
  "--",
  "–",
  "—",
  ".",
  "#div/0!",
  "#value!",
  "#num!",
];
const PLACEHOLDER =
  /^(tb[acd]|unknown|unk|pending|error|not (known|available|applicable)|n\.?d\.?|\?+|#.*|[+-]?inf(inity)?)$/i;

const AS_LEVEL = new Set(BLANKS);
const AS_AMOUNT = new Set(BLANK_AMOUNTS);
export const isBlankLevel = (value: string): boolean => AS_LEVEL.has(value.toLowerCase());
export const isBlank = (value: string): boolean => AS_AMOUNT.has(value.toLowerCase());

export function filledSql(cell: string, as: "level" | "amount"): string {
  return `lower(${cell}) NOT IN (${(as === "level" ? BLANKS : BLANK_AMOUNTS).map(literal).join(", ")})`;
}

const MOSTLY = 0.9;
const ODD_SHARE = 0.02;
/** A word that comes more often than this among a few numbers, as "3+" does, is a level beside them. */
const MOST_ODD_REPEATS = 3;

export const isPlaceholder = (word: string): boolean => PLACEHOLDER.test(word);

/** Whether a word among numbers stands for "not known", or is too rare to be a level. */
export const isOddWord = (word: string, cells: number): boolean => isPlaceholder(word) || cells <= MOST_ODD_REPEATS;

/** Whether values, each with its number of cells, are of one kind but for some odd ones. */
export function isBulkOf(counts: readonly (readonly [string, number])[], fits: (value: string) => boolean): boolean {
  const odd = counts.filter(([value]) => !fits(value));
  if (odd.length === 0 || odd.length <= (1 - MOSTLY) * counts.length + 1e-9) return counts.length > 0;
  const cellsIn = (some: typeof counts) => some.reduce((total, [, cells]) => total + cells, 0);
  const [all, words] = [cellsIn(counts), odd.filter(([value]) => !isPlaceholder(value))];
  return (
    cellsIn(odd) < all / 4 &&
    cellsIn(words) <= Math.max(1, ODD_SHARE * all) &&
    words.every(([word, cells]) => isOddWord(word, cells))
  );
}

export const isBulk = (cells: readonly string[], fits: (value: string) => boolean): boolean =>
  cells.length > 0 && (cells.every(fits) || isBulkOf(tally(cells), fits));
