import { sortBy } from "../../run/lists.js";
import {
  METRIC_FAMILIES,
  METRICS,
  type Metric,
  metricOf,
  plainWords,
  rankingMetric,
  rankingPartsIn,
} from "../metrics.js";
import { type Finding, guessed, known } from "./finding.js";

const LONGEST_DESCRIPTION = 200_000;
const HEADING = /^(#{1,6}\s+.*|\*\*[^*]{1,40}\*\*:?|[A-Z][\w ]{2,30}:?)\s*$/;
const SCORING = /\b(scor(e|ed|es|ing)|evaluat\w*|judged|ranked|graded|metric|measured|assessed|leaderboard)\b/;
const DISOWNED = /\b(not|no longer|never|rather than|instead of|unlike|n't)\b[^,;]{0,30}$/;
const DISOWNED_AFTER = /^[^,;]{0,20}\b(is|are|was|would|will) ?(not|n't|be misleading|misleading)/;
/** Near relatives of a known metric, which must not pass for it in silence. */
const RELATIVE = /precision recall|\b(pr auc|auc pr)\b|\bpartial\b|(?<!un|quadratic |quadratically )weighted|\bwmae\b/;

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

const sentences = (text: string): string[] => text.split(/(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[#*-])/).map(plainWords);

function mentions(sentence: string, fullText: string): Metric[] {
  let rest = sentence;
  const found: { position: number; metric: Metric }[] = [];
  for (const family of METRIC_FAMILIES) {
    rest = rest.replace(new RegExp(METRICS[family].wording, "g"), (words: string, ...details: unknown[]) => {
      const position = Number(details.at(-2));
      const topK = /\d+$/.exec(words)?.[0] ?? /\bk ?(=|is) ?(\d+)/.exec(fullText)?.[2];
      const disowned =
        DISOWNED.test(sentence.slice(0, position)) || DISOWNED_AFTER.test(sentence.slice(position + words.length));
      if (!disowned && (family !== "map" || topK))
        found.push({ position, metric: metricOf(family, family === "map" ? Number(topK) : 0) });
      return " ".repeat(words.length);
    });
  }
  return sortBy(found, ({ position }) => position).map(({ metric }) => metric);
}

/** The metric as the description words it, among those that suit the target. */
export function describedMetric(description: string, suits: (metric: Metric) => boolean): Finding<Metric> | undefined {
  const section = sentences(evaluationSection(description));
  const everywhere = sentences(description.slice(0, LONGEST_DESCRIPTION));
  const aboutScoring = (sentence: string) => SCORING.test(sentence);
  const stated = [...section.filter(aboutScoring), ...section, ...everywhere.filter(aboutScoring)];
  const fullText = everywhere.join(" ");
  for (const sentence of [...stated, ...everywhere]) {
    const parts = rankingPartsIn(sentence);
    const ranking =
      parts.length > 0 ? [rankingMetric(/\b(mean|average) of\b/.test(sentence) ? parts : parts.slice(0, 1))] : [];
    // MAP@k over three or more classes ranks labels; over a yes-or-no target it ranks rows.
    const plain = mentions(sentence, fullText).filter(suits);
    const [first] = plain[0]?.family === "map" && parts.length === 1 ? plain : [...ranking.filter(suits), ...plain];
    if (!first) continue;
    // A plain "RMSE" is often qualified further on: "... between the logarithm of the predicted value and ...".
    const onLogs = first.family === "rmse" && section.some((each) => mentions(each, fullText)[0]?.family === "rmsle");
    const metric = onLogs ? metricOf("rmsle") : first;
    const quote = `the description says "${sentence.trim().slice(0, 160)}"`;
    if (metric.family !== "ranking" && RELATIVE.test(sentence))
      return guessed(metric, `${quote}; this is the nearest supported metric`);
    return stated.includes(sentence)
      ? known(metric, quote)
      : guessed(metric, `${quote}, though not as a rule for scoring`);
  }
  return undefined;
}
