import { uniq } from "es-toolkit/array";
import { plainWords } from "../metrics.js";
import { isBulk } from "../reading/blanks.js";
import { findColumn } from "../reading/names.js";
import { isNumber, toNumber } from "../reading/numbers.js";
import { trainOnly } from "./carried-targets.js";
import { evaluationSection, SCORING, sentencesOf } from "./mentions.js";
import type { Tables } from "./roles.js";

const ABOUT_WEIGHTS =
  /(?<!quadratic |quadratically |un|not |equally )weighted(?! equally| f ?1)|\bweights\b|\b(sample|row) weight\b| w(mae|rmse) /;
const NEGATED = /\b(not|never|no longer|equally|t)\b/;
/** What leads up to the name of the weights' column, and what follows it in the other order. */
const LEADS =
  /\b(weighted (\w+ ){0,6}(by|with|using|according to)|weights? (\w+ ){0,4}(in|from|by|is|are)|weights?|counts? (as much as|according to|in proportion to)) ((the|its|their|each|row|s|column|field|values?|of|in) )*$/;
const FOLLOWS =
  /^((column|field) )?(as|is|holds|gives|contains) ((the|a|its|each|row|s|sample|observation|instance) )*weights?\b(?! of (the|a|an) (?!row|sample|observation))/;
/** The column is then not the weight itself. */
const TRANSFORMED = /^(squared|cubed|above|below|over|plus|minus|times|divided|[/^*<>=+])/;

/** Arithmetic signs stay, as words of their own. */
const words = (text: string): string =>
  ` ${plainWords(text)
    .replace(/[/^<>=+]/g, " $& ")
    .replace(/[^\p{L}\p{N}/^<>=+]+/gu, " ")
    .trim()} `;

function namesAsWeight(sentence: string, name: string, isRule: boolean): boolean {
  const pieces = sentence.split(words(name));
  return pieces.slice(1).some((_, index) => {
    const [before, after] = [pieces.slice(0, index + 1), pieces.slice(index + 1)].map((some) => some.join(words(name)));
    return FOLLOWS.test(after ?? "") || (isRule && LEADS.test(`${before} `) && !TRANSFORMED.test(after ?? ""));
  });
}

/** The one column that the description weighs the metric by. */
export function describedWeight(
  { train, test, sample }: Tables,
  description: string,
  targets: readonly string[],
): string | undefined {
  const affirmed = (text: string) =>
    sentencesOf(text)
      .map(words)
      .filter((sentence) => !NEGATED.test(sentence.replace(/(weighted|weights?) .*/, "$1")));
  const [all, page] = [affirmed(description), evaluationSection(description)];
  const rules = page
    ? affirmed(page)
    : all.filter((sentence) => SCORING.test(sentence) || /\bweighted by\b/.test(sentence));
  if (!rules.some((sentence) => ABOUT_WEIGHTS.test(sentence))) return undefined;

  const holdsWeights = (name: string): boolean => {
    const cells = train.sample(name);
    const values = uniq(cells.map((cell) => toNumber(cell, train.numberStyle(name).style)));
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
  const about = all.filter((sentence) => /weigh|count/.test(sentence));
  const named = train.table.header.filter(
    (name) =>
      !taken.includes(name) &&
      about.some((sentence) => namesAsWeight(sentence, name, rules.includes(sentence))) &&
      holdsWeights(name),
  );
  return named.length === 1 ? named[0] : undefined;
}
