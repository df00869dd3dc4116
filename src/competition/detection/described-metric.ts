import { sortBy } from "../../core/lists.js";
import { type Metric, metricOf, plainWords } from "../metrics.js";
import { type Finding, guessed, known } from "./finding.js";
import { evaluationSection, type Mention, mentionsIn, WEIGHT } from "./mentions.js";

export interface MetricEvidence {
  description: string;
  suits: (metric: Metric) => boolean;
  /** What the target and the sample alone suggest. */
  fallback: Finding<Metric>;
  /** The metric of scores to use for classes, where the submission can hold scores. */
  ofScores: Metric | undefined;
  sampleShowsScores: boolean;
  /** Whether a column weighs the rows. */
  isWeighted: boolean;
}

/** Metrics that descriptions use to explain one another, the vaguest first. */
const KIN = [
  ["mse", "rmse", "rmsle"],
  ["mse", "brier"],
  ["auc", "gini"],
  ["auc", "ranking"],
  ["auc", "average_precision"],
  ["average_precision", "map", "ranking"],
  ["f1", "f1_macro"],
  ["f1", "f1_micro"],
  ["accuracy", "f1_micro"],
  ["accuracy", "balanced_accuracy"],
  ["mape", "smape"],
  ["pearson", "spearman"],
];
/** A plain name is often qualified further on: "RMSE ... between the logarithms", or Kaggle's "F-Score (Macro)". */
const REFINED: Record<string, string[]> = { rmse: ["rmsle"], f1: ["f1_macro", "f1_micro"] };
const ALTERED = /\b(modified|custom|variant|adjusted)\b/;
const WEIGHTED =
  /(?<!un|quadratic |quadratically |not |equally )weighted(?! equally| (harmonic )?(average|mean) of (the )?precision)|\bw(mae|rmse)\b/;

const asksForScores = (description: string): boolean =>
  /\b(give|submit|predict|provide|output|estimate|return|assign)\w*\b[^.]{0,60}\b(probabilit\w+|likelihood|propensity|(risk|confidence) score)/i.test(
    description,
  );

const quoted = ({ sentence }: Mention): string => `"${sentence.slice(0, 160)}"`;
const familiesOf = ({ metric, standIns }: Mention): string[] => (metric ? [metric.family] : standIns);

function areKin(first: Mention, second: Mention): boolean {
  return familiesOf(first).some((one) =>
    familiesOf(second).some((other) => one === other || KIN.some((kin) => kin.includes(one) && kin.includes(other))),
  );
}

/** A mention that says otherwise, and stands high enough to cast doubt. */
function rivalOf(best: Mention, mentions: readonly Mention[]): Mention | undefined {
  return mentions.find((other) => {
    if (other === best) return false;
    if (other.isDenied) return other.words === best.words && other.weight >= WEIGHT.label;
    if (areKin(best, other) || familiesOf(other).length === 0) return false;
    // The rest of a sentence explains its first metric, unless it lists a second.
    if (other.sentence === best.sentence)
      return /^( \(\w+\)|\))?,? (and|or) (the |by |on )*$/.test(
        best.sentence.slice(best.position + best.words.length, other.position),
      );
    return other.weight === WEIGHT.label || other.weight >= best.weight - 0.5;
  });
}

function standIn(lacking: Mention, others: readonly Mention[], { suits, fallback }: MetricEvidence): Metric {
  // A sample with two bounds can hold nothing else.
  if (fallback.value.family === "winkler") return fallback.value;
  const isOfKind = (metric: Metric) =>
    suits(metric) && (fallback.value.takes !== "numbers" || metric.takes === "numbers");
  const listed = lacking.standIns.map((family) => metricOf(family)).find(isOfKind);
  return (
    listed ?? others.find(({ metric, weight }) => metric && weight >= WEIGHT.ruleElsewhere)?.metric ?? fallback.value
  );
}

function weigh(
  best: Mention,
  standing: readonly Mention[],
  all: readonly Mention[],
  evidence: MetricEvidence,
): Finding<Metric> {
  if (!best.metric) {
    const metric = standIn(best, standing, evidence);
    const lack = best.lacksLevel ? "but gives no one level for it" : "which Foldwise does not support";
    return guessed(metric, `the description asks for "${best.words.trim()}", ${lack}, so this stands in for it`);
  }
  const finer = standing.find(
    ({ metric, weight }) =>
      metric && weight >= WEIGHT.label && REFINED[best.metric?.family ?? ""]?.includes(metric.family),
  );
  const metric = finer?.metric ?? best.metric;
  const says = `the description says ${quoted(best)}`;
  const rival = rivalOf(best, [...standing, ...all.filter(({ isDenied }) => isDenied)]);
  if (rival)
    return guessed(
      metric,
      rival.sentence === best.sentence ? `${says}, which names two` : `${says}, but also ${quoted(rival)}`,
    );
  const hasOwnWeights = metric.family === "ranking" || metric.family === "qwk";
  const rules = `${best.sentence} ${plainWords(evaluationSection(evidence.description))}`;
  if (WEIGHTED.test(rules) && !hasOwnWeights && !evidence.isWeighted)
    return guessed(
      metric,
      `${says}, and speaks of weights, which are not applied; if a column holds them, pass --weight`,
    );
  if (ALTERED.test(best.sentence)) return guessed(metric, `${says}, and this is the nearest supported metric`);
  return best.weight > WEIGHT.elsewhere
    ? known(metric, says)
    : guessed(metric, `${says}, though not as a rule for scoring`);
}

/** The mentions that no denial of their own weight takes back, the weightiest first. */
function standingOf(mentions: readonly Mention[]): Mention[] {
  const isTakenBack = ({ metric, words, weight }: Mention) =>
    mentions.some(
      (denial) =>
        denial.isDenied &&
        denial.weight >= weight &&
        (metric ? denial.metric?.name === metric.name : denial.words === words),
    );
  return sortBy(
    mentions.filter((mention) => !isTakenBack(mention)),
    ({ weight }) => -weight,
  );
}

/** The metric that a description, a target and a sample submission together point to. */
export function weighMetric(evidence: MetricEvidence): Finding<Metric> {
  const { description, suits, fallback, ofScores, sampleShowsScores } = evidence;
  const all = mentionsIn(description);
  const standing = standingOf(all).filter(({ metric }) => !metric || suits(metric));
  const [best] = standing;
  // A metric that the description insists on is an error to report, not one to replace with a guess.
  const unfit = standingOf(all).find(
    ({ metric, weight }) => metric && metric.family !== "accuracy" && weight > WEIGHT.elsewhere,
  );
  if (unfit?.metric && !(best && best.weight > WEIGHT.elsewhere))
    return known(unfit.metric, `the description says ${quoted(unfit)}`);
  const found = best ? weigh(best, standing, all, evidence) : fallback;
  if (!ofScores || !["labels", "grades"].includes(found.value.takes)) return found;

  const isDenied = !best && all.some(({ metric, isDenied }) => isDenied && metric?.family === found.value.family);
  const isAsked = asksForScores(description);
  if (!sampleShowsScores && !(found.isGuess && (isAsked || isDenied))) return found;
  let because = `${found.value.title} is denied`;
  if (sampleShowsScores) because = "the sample shows probabilities";
  else if (isAsked) because = "the description asks for scores";
  if (!found.isGuess && !isAsked) return guessed(found.value, `${found.reason}, but ${because}`);
  const named = standing.find(({ metric, weight }) => metric?.takes === "probabilities" && weight > WEIGHT.elsewhere);
  return guessed(named?.metric ?? ofScores, `${found.reason}; ${because}`);
}
