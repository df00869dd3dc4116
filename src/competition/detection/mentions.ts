import { uniq } from "es-toolkit/array";
import { sortBy } from "../../core/lists.js";
import {
  hasLevel,
  levelledMetric,
  METRIC_FAMILIES,
  METRICS,
  type Metric,
  type MetricFamily,
  metricOf,
  plainWords,
  rankingMetric,
  rankingPartsIn,
} from "../metrics.js";
import { type LackingMetric, OTHER_METRICS, VARIANT_METRICS } from "./lacking-metrics.js";

const LONGEST_DESCRIPTION = 200_000;
const HEADING = /^(#{1,6}\s+.*|\*\*[^*]{1,40}\*\*:?|[A-Z][\w ]{2,30}:?)\s*$/;
export const SCORING = /\b(scor(e|ed|es|ing)|evaluat\w*|judged|ranked|graded|metric|measured|assessed|leaderboard)\b/;
const SCORED_BY = String.raw`(?:\b(?:scored|evaluated|judged|ranked|graded|measured|assessed|based) (?:by|on|using|with|according to)|\bmetric(?: used)?(?: is| will be|:)) (?:(?:the|an?|their|your|its) )?`;
const UNKNOWN_METRIC = new RegExp(
  `${SCORED_BY}((?:[\\w'@]+ ){1,4}(?:score|index|error|loss|coefficient|correlation|statistic|distance|divergence|deviance|ratio))\\b`,
);
const NAMES_ACCURACY = new RegExp(
  `${SCORED_BY}(\\w+ )?accuracy|(classification|categori[sz]ation) accuracy|accuracy (score|metric|is the)`,
);
const DENIED_BEFORE =
  /(\b(not|no longer|never|rather than|instead of|unlike|neither|nor)|n't)( (be|us(e|ed|ing)|(scor|evaluat|judg|measur|grad|bas|optimi[sz])(e|ed|ing)|rank(ed)?|by|on|with|for|the|an?|plain|simple|mean|submissions|entries|you|care about|look at|going to))* (\w+( \w+)? n?or (by |on |the )*)?\(?$/;
const DENIED_AFTER =
  /^\)?( (score|metric|alone|itself|\(\w+\)))*,? (which )?(plays no|(is|are|was|would|will|does|wo)( ?(not|n't)| no longer| never)( be)?( (used|(the|our|a|an) (\w+ )?(metric|measure|score|criterion)|scored|counts?|counted|considered|evaluated|what|how|suitable|appropriate|enough|apply|matter|part)\b| ?[.,;:!]|$)|(is|are|would be) (misleading|ignored|irrelevant))/;

/** How much a mention counts for, by where it stands. */
export const WEIGHT = {
  /** A sentence about scoring, under the Evaluation heading. */
  rule: 6,
  page: 5,
  /** Kaggle's own name for the metric, which is coarser than its Evaluation page. */
  label: 4,
  ruleElsewhere: 3,
  elsewhere: 1,
} as const;

export interface Mention {
  /** Undefined for one that Foldwise lacks. */
  metric: Metric | undefined;
  standIns: MetricFamily[];
  words: string;
  sentence: string;
  position: number;
  weight: number;
  isDenied: boolean;
  /** For a metric of quantiles whose level the description does not give. */
  lacksLevel?: boolean;
}

/** The text under a heading about evaluation, if there is one. */
export function evaluationSection(description: string): string {
  const lines = description.slice(0, LONGEST_DESCRIPTION).split(/\r?\n/);
  const start = lines.findIndex((line) => HEADING.test(line) && /evaluat|metric|scoring/i.test(line));
  if (start < 0) return "";
  const level = (line: string) => /^#+/.exec(line)?.[0].length ?? 7;
  const rest = lines.slice(start + 1);
  const end = rest.findIndex((line) => /^#+\s/.test(line) && level(line) <= level(lines[start] ?? ""));
  return rest.slice(0, end < 0 ? undefined : end).join("\n");
}

export const sentencesOf = (text: string): string[] =>
  text
    .slice(0, LONGEST_DESCRIPTION)
    .split(
      /(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[#*-])|\n(?<=^(?:#.*|Metric: .*|\W*(?:Evaluation|Scoring|Metrics?)[\w ]{0,20}[*: \r]*)\n)/m,
    );

/** The one share that some wordings give, as 0.9 or as 90. */
function shareIn(text: string, wordings: RegExp): number | undefined {
  const found = uniq([...text.matchAll(wordings)].map((match) => Number(match.slice(1).find(Boolean))));
  const shares = uniq(found.map((each) => (each >= 1 ? Number((each / 100).toFixed(6)) : each)));
  return shares.length === 1 ? shares.find((share) => share > 0 && share < 1) : undefined;
}

const LEVELS = {
  pinball: (text: string) =>
    shareIn(
      text,
      /(?:\b(?:q|tau|alpha|quantile|level|pinball loss)|[τα]) ?(?:=|of|is|at|@)? ?(0\.\d+)|(0\.\d+|\d{1,2})(?:st|nd|rd|th|%)? (?:quantile|percentile)/g,
    ),
  winkler(text: string) {
    const missed = shareIn(text, /(?:\balpha|α) ?(?:=|of|is) ?(0\.\d+)/g);
    const held = shareIn(
      text,
      /(\d\d(?:\.\d)?) ?% (?:\w+ ){0,2}(?:interval|coverage)|coverage (?:\w+ ){0,2}(\d\d(?:\.\d)?) ?%/g,
    );
    return held ?? (missed && Number((1 - missed).toFixed(6)));
  },
};

type Named = Pick<Mention, "metric" | "standIns" | "words" | "position" | "lacksLevel">;

function namedIn(sentence: string, fullText: string): Named[] {
  let rest = sentence;
  const found: Named[] = [];
  const take = (wording: RegExp, read: (words: string) => Omit<Named, "words" | "position"> | undefined) => {
    for (const { 0: words, index: position } of rest.matchAll(new RegExp(wording, "g"))) {
      const named = read(words);
      if (named) found.push({ ...named, words, position });
      rest = rest.slice(0, position) + "\0".repeat(words.length) + rest.slice(position + words.length);
    }
  };
  const takeLacking = ({ wording, standIns }: LackingMetric) => take(wording, () => ({ metric: undefined, standIns }));
  VARIANT_METRICS.forEach(takeLacking);
  for (const family of METRIC_FAMILIES) {
    take(METRICS[family].wording, (words) => {
      if (hasLevel(family)) {
        const level = LEVELS[family](fullText);
        return level
          ? { metric: levelledMetric(family, level), standIns: [] }
          : { metric: undefined, standIns: ["mae"], lacksLevel: true };
      }
      if (family !== "map") return { metric: metricOf(family), standIns: [] };
      const topK = /\d+$/.exec(words)?.[0] ?? /\bk ?(=|is) ?(\d+)/.exec(fullText)?.[2];
      return topK ? { metric: metricOf(family, Number(topK)), standIns: [] } : undefined;
    });
  }
  OTHER_METRICS.forEach(takeLacking);

  const parts = rankingPartsIn(sentence);
  if (parts.length > 0) {
    const metric = rankingMetric(/\b(mean|average) of\b/.test(sentence) ? parts : parts.slice(0, 1));
    // MAP@k over three or more classes ranks labels; over a yes-or-no target it ranks rows.
    const ranksLabels = parts.length === 1 && parts[0]?.measure === "gmap";
    found.push({ metric, standIns: [], words: metric.title, position: ranksLabels ? sentence.length : 0 });
  }
  const unknown = found.every(({ words }) => words === "accuracy") && UNKNOWN_METRIC.exec(sentence)?.[1];
  if (unknown && !/accuracy|following|same|final|total|best|public|private/.test(unknown))
    found.push({ metric: undefined, standIns: [], words: unknown, position: sentence.indexOf(unknown) });
  return sortBy(found, ({ position }) => position);
}

/** "Accuracy" is an everyday word too, so it counts for less than a name that can only be a metric's. */
function accuracyWeight(sentence: string, place: number): number {
  const isEveryday = /accuracy (of|in|with)\b/.test(sentence);
  if (NAMES_ACCURACY.test(sentence)) return isEveryday ? Math.min(place, WEIGHT.ruleElsewhere) - 0.5 : place - 0.5;
  const isInPassing =
    place === WEIGHT.elsewhere ||
    (place === WEIGHT.page && sentence.split(" ").length > 2 && !/\b(maximi[sz]e|highest)\b/.test(sentence));
  return (isEveryday || isInPassing ? WEIGHT.elsewhere : WEIGHT.ruleElsewhere) - 0.5;
}

/** Every place where a description names a metric, in order. */
export function mentionsIn(description: string): Mention[] {
  const plain = (text: string) => sentencesOf(text).map((sentence) => plainWords(sentence).trim());
  const [all, page] = [plain(description), plain(evaluationSection(description)).filter(Boolean)];
  const [fullText, onPage] = [all.join(" "), new Set(page)];
  const placeOf = (sentence: string) => {
    if (sentence === page[0] && sentence.startsWith("metric: ")) return WEIGHT.label;
    if (onPage.has(sentence)) return SCORING.test(sentence) ? WEIGHT.rule : WEIGHT.page;
    return SCORING.test(sentence) ? WEIGHT.ruleElsewhere : WEIGHT.elsewhere;
  };
  return all.flatMap((sentence) => {
    const named = namedIn(sentence, fullText).map((each) => ({
      ...each,
      sentence,
      weight: each.words === "accuracy" ? accuracyWeight(sentence, placeOf(sentence)) : placeOf(sentence),
      isDenied:
        DENIED_BEFORE.test(sentence.slice(0, each.position)) ||
        DENIED_AFTER.test(sentence.slice(each.position + each.words.length)),
    }));
    const hasOther = named.some(({ words, isDenied }) => words !== "accuracy" && !isDenied);
    return named.flatMap((each) => {
      if (each.isDenied) return { ...each, weight: placeOf(sentence) };
      return each.words === "accuracy" && hasOther ? [] : each;
    });
  });
}
