import { unique } from "../../run/lists.js";
import { plainWords } from "../metrics.js";
import { isBulk } from "../reading/blanks.js";
import { findColumn, hasName } from "../reading/names.js";
import { isNumber, toNumber } from "../reading/numbers.js";
import { trainOnly } from "./carried-targets.js";
import { evaluationSection, SCORING, sentencesOf } from "./mentions.js";
import type { Tables } from "./roles.js";

const ABOUT_WEIGHTS =
  /(?<!quadratic |quadratically |un)weighted|\b(sample|row|observation|instance) weights?\b|\bas (\w+ ){0,2}weights?\b|\bweights (are|come) (\w+ ){0,2}(in|from|by) /;
/** The column is then not the weight itself. */
const TRANSFORMED = /\b(inverse\w*|reciprocal|log\w*|square root|one over|if|when|otherwise)( \w+){0,3} $/;

/** The one column that the description weighs the metric by. */
export function describedWeight(
  { train, test, sample }: Tables,
  description: string,
  targets: readonly string[],
): string | undefined {
  const words = (text: string) =>
    ` ${plainWords(text)
      .replace(/[^\p{L}\p{N}]+/gu, " ")
      .trim()} `;
  const page = evaluationSection(description);
  const sentences = page
    ? sentencesOf(page)
    : sentencesOf(description).filter((sentence) => SCORING.test(words(sentence)));
  if (!sentences.some((sentence) => ABOUT_WEIGHTS.test(words(sentence)))) return undefined;
  // The page's other sentences may name the column: "Each row counts as much as its `w`."
  const about = sentencesOf(description).filter((sentence) =>
    (page.includes(sentence) ? /weigh|counts? (as|for|in)/ : ABOUT_WEIGHTS).test(words(sentence)),
  );

  const isNamedIn = (sentence: string, name: string): boolean => {
    const position = words(sentence).lastIndexOf(words(name));
    const before = words(sentence).slice(0, position + 1);
    if (position < 0 || TRANSFORMED.test(before) || /\bfor (each|every) $/.test(before)) return false;
    const isQuoted = ["`", '"', "'"].some((quote) => sentence.includes(quote + name + quote));
    const isColumn = words(sentence).includes(`${words(name)}column `);
    return (
      isQuoted ||
      isColumn ||
      /\b(weighted (\w+ ){0,4}(by|with|using)|column) (the |its |their )?$/.test(before) ||
      !hasName(name, test.table.header)
    );
  };
  const holdsWeights = (name: string): boolean => {
    const cells = train.sample(name);
    const values = unique(cells.map((cell) => toNumber(cell, train.numberStyle(name).style)));
    return (
      isBulk(cells, isNumber) &&
      !values.some((value) => value < 0) &&
      values.some((value) => value !== 0 && value !== 1)
    );
  };
  const asked = [...targets, ...(sample?.table.spelledHeader ?? [])].flatMap(
    (name) => findColumn(name, train.table) ?? [],
  );
  // A lone column that test lacks is the target, whatever is said of it.
  const candidates = trainOnly(train, test);
  const taken = candidates.length === 1 ? [...asked, ...candidates] : asked;
  const named = train.table.header.filter(
    (name) => !taken.includes(name) && about.some((sentence) => isNamedIn(sentence, name)) && holdsWeights(name),
  );
  return named.length === 1 ? named[0] : undefined;
}
