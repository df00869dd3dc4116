import { uniq } from "es-toolkit/array";
import { FoldwiseError } from "../../core/errors.js";
import { at, listed, sortBy } from "../../core/lists.js";
import type { LabelReading } from "../label-reading.js";
import type { Metric } from "../metrics.js";
import { matchName } from "../reading/names.js";
import { TRUTH_PAIRS, truthOf } from "../reading/truth.js";
import type { Target } from "../task.js";
import { type Finding, guessed, known } from "./finding.js";
import { classReading, type LabelClass, type Labels } from "./labels.js";
import { evaluationSection } from "./mentions.js";
import { classNamedBy } from "./roles.js";

export interface ClassRequest {
  description: string;
  positive: string | undefined;
  warn: (message: string) => void;
}

/** The sample's prediction columns, and the values that it shows in them. */
export interface SampleLook {
  outputs: string[];
  values: string[];
}

const isYes = (name: string): boolean => truthOf(name) === true || /^pos(itive)?$/i.test(name);
const isNo = (name: string): boolean => truthOf(name) === false || /^neg(ative)?$/i.test(name);

/** As in "1 = yes, 2 = no". */
function isCodedAsYes(code: string, description: string): boolean {
  const pattern =
    /(?<![\d.])(\d+)\W{0,2}\s*(?:=|:|means|for|is)\s*\W?(?:yes|true|positive)\b|\b(?:yes|true|positive)\W?\s*[=:(]\s*(\d+)/gi;
  return [...description.matchAll(pattern)].some(([, before, after]) => Number(before ?? after) === Number(code));
}

/** What one of two names has that the other lacks: "won", of "Closed Won" beside "Closed Lost". */
function ownWords(names: readonly string[], index: number): string {
  const [own = [], other = []] = [index, 1 - index].map((each) =>
    at(names, each)
      .toLowerCase()
      .split(/[\s_-]+/),
  );
  return own.filter((word) => !other.includes(word) && !/^(no|not|non)$/.test(word)).join(" ") || "\0";
}

/** Orders a target's classes, the positive one of two last, and spells them as the submission should. */
export function classTarget(
  labels: Labels,
  metric: Metric,
  look: SampleLook,
  request: ClassRequest,
): { target: Target; reading: LabelReading } {
  const name = labels.column;
  const isOrdinal = metric.takes === "grades" && labels.numbers !== undefined;
  let classes = (labels.classes ?? [])
    .filter(({ value }) => !isOrdinal || value !== null)
    .sort((a, b) => (labels.numbers ? Number(a.value) - Number(b.value) : 0) || (a.name < b.name ? -1 : 1));
  if (classes.length === 2) {
    const positive = findPositive(classes, look, request);
    const matters =
      metric.takes === "probabilities"
        ? look.outputs.length !== 2
        : metric.family === "f1" || metric.family === "ranking";
    if (positive.isGuess && matters) {
      request.warn(
        `"${positive.value.name}" is taken as the positive class of "${name}": ${positive.reason}. If not, pass --positive.`,
      );
    }
    classes = sortBy(classes, (each) => Number(each === positive.value));
  }
  const spelled = spellLikeSample(classes, look, metric.takes === "labels");
  const stranger = look.values.find((value) => !spelled.includes(value));
  const isFiller = look.values.length === 1 && !/\p{L}/u.test(stranger ?? "") && labels.numbers !== undefined;
  if (metric.takes === "labels" && look.outputs.length === 1 && stranger !== undefined && !isFiller) {
    request.warn(
      `The sample submission shows ${JSON.stringify(stranger.slice(0, 40))}, which is no class of "${name}". The submission spells them as train does: ${listed(spelled, 5)}.`,
    );
  }
  const codes = classes.map(({ value }, code) => (isOrdinal ? Number(value) : code));
  const unordered = classes.length === 2 ? "binary" : "multiclass";
  const kind = isOrdinal ? "ordinal" : unordered;
  return { target: { name, kind, classes: spelled }, reading: classReading(name, classes, codes) };
}

function findPositive(classes: readonly LabelClass[], look: SampleLook, request: ClassRequest): Finding<LabelClass> {
  const names = classes.map(({ name }) => name);
  const named = (name: string | undefined) => classes.find((each) => each.name === name);
  if (request.positive !== undefined) {
    const given =
      named(matchName(request.positive, names)) ??
      classes.find(({ spellings }) => spellings.includes(request.positive ?? ""));
    if (given) return known(given, "given by --positive");
    throw new FoldwiseError("POSITIVE_NOT_FOUND", {
      problem: `"${request.positive}" is not a class of the target, whose classes are ${listed(names)}.`,
      remedy: "Pass --positive with one of them.",
    });
  }
  const areCodes = classes.every(({ name, value }) => value !== null || /^\d+$/.test(name));
  if (areCodes && Number(at(classes, 0).value ?? names[0]) <= 0) return known(at(classes, 1), "it is the larger");
  const coded = classes.filter(({ name }) => areCodes && isCodedAsYes(name, request.description));
  if (coded.length === 1) return known(at(coded, 0), "the description codes it as yes");
  const affirmative = areCodes
    ? undefined
    : (classes.find(({ name }) => isYes(name)) ?? classes.find((_, index) => isNo(at(names, 1 - index))));
  if (affirmative) return known(affirmative, "it is the affirmative");
  const inSample = look.outputs.length === 1 ? named(classNamedBy(at(look.outputs, 0), names)) : undefined;
  if (inSample) return known(inSample, "the sample's column is named after it");
  const text = evaluationSection(request.description) || request.description;
  for (const clause of text.match(/(probabilit|likel(y|ihood)|chance|positive|F1)[^\n]{0,160}?(\.\s|\.?$)/gim) ?? []) {
    const words = clause
      .toLowerCase()
      .split(/[\s`"'*,;()]+|\.(?!\d)/)
      .join(" ");
    const has = (phrase: string) => ` ${words} `.includes(` ${phrase} `);
    const whole = classes.filter(({ name }) => has(name.toLowerCase()));
    const mentioned = whole.length > 0 ? whole : classes.filter((_, index) => has(ownWords(names, index)));
    if (mentioned.length === 1) return known(at(mentioned, 0), "the description asks for it");
  }
  if (areCodes) return guessed(at(classes, 1), "it is the larger");
  return guessed(
    at(
      sortBy(classes.toReversed(), ({ rows }) => rows),
      0,
    ),
    "it is the rarer",
  );
}

/** A spreadsheet may have turned train's True into TRUE, or its 1 into 1.0. The sample shows what the scorer expects. */
function spellLikeSample(classes: readonly LabelClass[], look: SampleLook, showsLabels: boolean): string[] {
  const cases: ((name: string) => string)[] = [
    (name) => name.toLowerCase(),
    (name) => name.toUpperCase(),
    (name) => name.charAt(0).toUpperCase() + name.slice(1).toLowerCase(),
  ];
  const names = classes.map(({ name }) => name.replace(/^(-?\d+),(\d+)$/, "$1.$2"));
  const isYesNo = showsLabels && look.outputs.length === 1 && names.every((name) => truthOf(name) !== undefined);
  const otherWords = isYesNo ? TRUTH_PAIRS.map(([yes, no]) => names.map((name) => (truthOf(name) ? yes : no))) : [];
  const spelled = [
    names,
    ...cases.map((recase) => names.map(recase)),
    classes.map(({ name, value }) => String(value ?? name)),
    ...otherWords.flatMap((words) => cases.map((recase) => words.map(recase))),
  ];
  const fits = (each: string[]) =>
    uniq(each).length === each.length && look.values.every((value) => each.includes(value));
  return spelled.find(fits) ?? names;
}
