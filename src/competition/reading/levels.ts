import { uniq } from "es-toolkit/array";
import { sum } from "es-toolkit/math";
import { z } from "zod";
import { at, groupBy, tally } from "../../core/lists.js";
import { filledSql, isBlankLevel } from "./blanks.js";
import { literal } from "./database.js";
import { isYesNo, truthOf } from "./truth.js";

export const stringSpellingSchema = z.object({
  as: z.literal("string"),
  foldCase: z.boolean(),
  /** Whether `11.0` is the level `11`. */
  trimsWholes: z.boolean().optional(),
  /** The digits of every code, to which one that lost its leading zeros is filled up. */
  width: z.int().optional(),
  /** Train's levels, where they are few, by which another file's spellings are recognised. */
  levels: z.array(z.string()).optional(),
  /** Cells of this file, each with the level that it is another spelling of. */
  aliases: z.array(z.tuple([z.string(), z.string()])).optional(),
});
export type StringSpelling = z.infer<typeof stringSpellingSchema>;

export const AS_WRITTEN: StringSpelling = { as: "string", foldCase: false };
const MOST_LEVELS_KEPT = 200;
const WHOLE = "^(-?\\d+)[.,]0{1,2}$";
const WHOLE_IN_JS = new RegExp(WHOLE);

/** What `levelSql` makes of a cell that has no alias. */
export function tidyLevel(cell: string, { foldCase, trimsWholes, width = 0 }: StringSpelling): string {
  const trimmed = trimsWholes ? cell.replace(WHOLE_IN_JS, "$1") : cell;
  const filled = /^\d+$/.test(trimmed) ? trimmed.padStart(width, "0") : trimmed;
  return (foldCase ? filled.toLowerCase() : filled).replaceAll("\u00a0", " ").normalize("NFC");
}

export function levelSql(cell: string, { foldCase, trimsWholes, width, aliases = [] }: StringSpelling): string {
  let level = trimsWholes ? `regexp_replace(${cell}, '${WHOLE}', '\\1')` : cell;
  if (width)
    level = `CASE WHEN regexp_matches(${level}, '^\\d{1,${width}}$') THEN lpad(${level}, ${width}, '0') ELSE ${level} END`;
  if (foldCase) level = `lower(${level})`;
  const known = aliases.map(([alias, name]) => `WHEN ${cell} = ${literal(alias)} THEN ${literal(name)} `);
  // An accent typed as two characters, or a space that does not break, makes no new level.
  return `CASE ${known.join("")}WHEN ${filledSql(cell, "level")} THEN nfc_normalize(replace(${level}, chr(160), ' ')) END`;
}

/** What all the spellings of one of `levels` have in common. */
export function levelKey(levels: readonly string[]): (value: string) => string {
  const readsTruth = isYesNo(levels);
  return (value) => {
    const truth = readsTruth ? truthOf(value) : undefined;
    return truth === undefined ? value.normalize("NFKC").toLowerCase().replace(/\s+/g, " ") : `\0${truth}`;
  };
}

/**
 * Whether short codes that differ only in case are each so common in one file that the case may mean something, as in
 * `Aa` and `AA`. They come with their numbers of cells, commonest first.
 */
export function isCaseMeant(twins: readonly (readonly [string, number])[], key: string): boolean {
  const [, second] = twins;
  const cells = sum(twins.map(([, count]) => count));
  return second !== undefined && key.length <= 2 && second[1] >= Math.max(5, cells / 5);
}

/** The width of codes such as 007, if one of the files writes them all in full. */
function codeWidth(files: readonly (readonly string[])[]): number | undefined {
  const digits = files.map((values) => values.filter((value) => /^\d+$/.test(value)));
  const width = digits.flat().reduce((most, value) => Math.max(most, value.length), 0);
  const isInFull = (codes: readonly string[]) =>
    codes.some((code) => /^0\d/.test(code)) && codes.every((code) => code.length === width);
  return digits.some(isInFull) ? width : undefined;
}

/** The spelling of a category, from its cells in train and in test, and the codes whose case was taken as meant. */
export function levelSpelling(
  train: readonly string[],
  test: readonly string[],
): { spelling: StringSpelling; keptApart: string[] } {
  const values = [uniq(train), uniq(test)];
  const width = codeWidth(values);
  const trimsWholes = values.flat().some((value) => /^-?\d+$/.test(value) || WHOLE_IN_JS.test(value));
  const spelling: StringSpelling = { ...AS_WRITTEN, ...(trimsWholes && { trimsWholes }), ...(width && { width }) };
  const [inTrain = [], inTest = []] = [train, test].map((cells) =>
    tally(cells.map((cell) => tidyLevel(cell, spelling))),
  );
  const names = uniq([...inTrain, ...inTest].map(([name]) => name));
  const keyOf = levelKey(names);
  const meant = [...groupBy(inTrain, ([name]) => keyOf(name))].filter(([key, twins]) => isCaseMeant(twins, key));
  const groups = [...groupBy(names, keyOf)];
  if (groups.length > MOST_LEVELS_KEPT)
    return { spelling: { ...spelling, foldCase: meant.length === 0 && groups.length < names.length }, keptApart: [] };

  // Where case tells two codes apart, it does so for the rare ones too.
  const trained = new Set(inTrain.map(([name]) => name));
  const levels = groups
    .flatMap(([key, same]) => (meant.length > 0 && key.length <= 2 ? same : at(same, 0)))
    .filter((name) => trained.has(name));
  const keptApart = meant[0]?.[1].map(([name]) => name) ?? [];
  return { spelling: withAliases({ ...spelling, levels }, train), keptApart };
}

/** How to read `cells` so that they come out as the levels of `known`. */
export function withAliases(known: StringSpelling, cells: readonly string[]): StringSpelling {
  const { aliases: _, ...spelling } = known;
  const { levels } = known;
  if (!levels) return spelling;
  const keyOf = levelKey(levels);
  const byKey = groupBy(levels, keyOf);
  const aliases = uniq(cells).flatMap((cell): [string, string][] => {
    const name = tidyLevel(cell, known);
    const [level, other] = byKey.get(keyOf(name)) ?? [];
    return level === undefined || level === name || other !== undefined || isBlankLevel(cell) ? [] : [[cell, level]];
  });
  return aliases.length > 0 ? { ...spelling, aliases } : spelling;
}
