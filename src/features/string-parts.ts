import { uniq } from "es-toolkit/array";
import type { Cell } from "../competition/reading/database.js";
import { share, tally } from "../core/lists.js";

export interface StringPart {
  name: string;
  column: string;
  pattern: string;
  kind: "category" | "number";
}

const SEPARATORS = Object.entries({
  slash: "/",
  underscore: "_",
  dash: "-",
  bar: "|",
  colon: ":",
  comma: ",",
  space: " ",
});
const MOST_PARTS = 6;

export const stringsIn = (cells: readonly Cell[] = []): string[] =>
  cells.filter((cell) => typeof cell === "string").slice(0, 3000);

/** The patterns are valid in both JavaScript and RE2. */
function candidatePatterns(values: readonly string[]): [name: string, pattern: string][] {
  const patterns: [string, string][] = [];
  for (const [word, separator] of SEPARATORS.filter(
    ([, each]) => share(values, (value) => value.includes(each)) > 0.15,
  ).slice(0, 2)) {
    const [mark, other] = [`[${separator}]`, `[^${separator}]`];
    const label = separator === " " ? "word" : `by_${word}`;
    patterns.push([`first_${label}`, `^(${other}+)`], [`last_${label}`, `${mark} *(${other}+)$`]);
    if (share(values, (value) => value.split(separator).length > 2) > 0.8)
      patterns.push([`second_${label}`, `${mark} *(${other}+)${mark}`]);
    if (separator !== " ") patterns.push([`word_after_${word}`, `${mark} +([^ ]+) `]);
  }
  if (share(values, (value) => /\d/.test(value)) > 0.3) {
    patterns.push(["letters", "^([A-Za-z]+)[^A-Za-z]*[0-9]"], ["number", "([0-9]+(?:[.][0-9]+)?)[^0-9]*$"]);
  }
  return patterns;
}

/** The parts of a structured string (`B/0/P`, `3 weeks`) that repeat, or are numbers, and differ from one another. */
export function findParts(column: string, cells: readonly Cell[] | undefined, isId: boolean): StringPart[] {
  const values = stringsIn(cells);
  const levels = uniq(values).length;
  if (levels < 8 && !values.some((value) => /\d/.test(value))) return [];
  const seen = new Set<string>();
  const parts: StringPart[] = [];
  for (const [name, pattern] of candidatePatterns(values)) {
    const expression = new RegExp(pattern);
    const captured = values.map((value) => expression.exec(value)?.[1]);
    const found = captured.filter((each) => each !== undefined);
    const distinct = uniq(found).length;
    const kind = share(found, (each) => /^\d+(\.\d+)?$/.test(each)) > 0.98 ? "number" : "category";
    const repeats = distinct < 0.9 * found.length;
    const isNew = kind === "number" ? repeats || !isId : repeats && distinct < 0.9 * levels;
    if (found.length < 0.15 * values.length || distinct < 2 || !isNew || seen.has(captured.join("\0"))) continue;
    seen.add(captured.join("\0"));
    parts.push({ name: `${name}(${column})`, column, pattern, kind });
  }
  return parts.slice(0, MOST_PARTS);
}

/** Words that are common enough to learn from and that do not simply restate a value. */
export function commonWords(cells: readonly Cell[] | undefined, most: number): string[] {
  const values = stringsIn(cells);
  const wordsOf = (value: string) => uniq(value.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []);
  const spread = new Map(tally(uniq(values).flatMap(wordsOf)));
  return tally(values.flatMap(wordsOf))
    .filter(([word]) => /\p{L}/u.test(word) && (spread.get(word) ?? 0) > 1)
    .filter(([, count]) => count >= Math.max(8, values.length / 100) && count < 0.95 * values.length)
    .slice(0, most)
    .map(([word]) => word);
}
