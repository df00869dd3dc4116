import { uniq } from "es-toolkit/array";
import { sum } from "es-toolkit/math";
import { FoldwiseError } from "../../core/errors.js";
import type { LabelReading } from "../label-reading.js";
import {
  leavesOutZeros,
  levelledMetric,
  type Metric,
  type MetricFamily,
  metricOf,
  parseMetric,
  rankingMetric,
} from "../metrics.js";
import { matchName, spelledName } from "../reading/names.js";
import { truthOf } from "../reading/truth.js";
import type { Target, Task } from "../task.js";
import { boundsIn, chooseInterval, USUAL_INTERVAL } from "./bounds.js";
import { type ClassRequest, classTarget, type SampleLook } from "./classes.js";
import { weighMetric } from "./described-metric.js";
import { type Finding, guessed, known } from "./finding.js";
import { type Labels, MOST_CLASSES, readAllLabels } from "./labels.js";
import { oneHotTarget } from "./one-hot.js";
import { sampleOutputs, type Tables } from "./roles.js";

export interface TaskRequest extends ClassRequest {
  targets: readonly string[];
  metric: Finding<string> | undefined;
  isGrouped: boolean;
  isWeighted: boolean;
  /** The user's --interval. */
  interval: number | undefined;
  /** Whether one table's rows are known to form series. */
  hasSeries: boolean;
}

export interface DetectedTask {
  task: Task;
  metric: Finding<Metric>;
  labels: LabelReading[];
}

const isPair = ({ classes }: Labels): boolean => classes?.length === 2;
const unfit = (problem: string, remedy: string) => new FoldwiseError("METRIC_UNFIT", { problem, remedy });

export async function detectTask(tables: Tables, request: TaskRequest): Promise<DetectedTask> {
  const { train, sample } = tables;
  const columns = sampleOutputs(tables, request.targets);
  const look = { outputs: columns, values: uniq(columns.flatMap((name) => sample?.sample(name) ?? [])) };
  const asked = sample ? columns.map((name) => spelledName(name, sample.table)) : [];
  const all = await readAllLabels(train, request.targets, asked);
  const oneHot = await oneHotTarget(train, all, request.description);

  let metric = chooseMetric(all, look, request, oneHot !== undefined);
  const isOneHot = oneHot !== undefined && metric.value.takes !== "numbers";
  if (metric.value.family === "f1" && (isOneHot ? all.length > 2 : all.some(({ classes = [] }) => classes.length > 2)))
    metric = guessed(metricOf("f1_macro"), `${metric.reason}; with more than two classes that is taken as macro F1`);

  const read = isOneHot ? [oneHot] : all.map((labels) => readTarget(labels, metric.value, look, request));
  const lowest = all.map(
    ({ numbers }) => (leavesOutZeros(metric.value) ? numbers?.lowestNonZero : numbers?.lowest) ?? 0,
  );
  const task = { targets: read.map(({ target }) => target), metric: metric.value, lowestLabel: Math.min(...lowest) };
  const isOneNumber = task.targets.length === 1 && task.targets[0]?.kind === "regression";
  const interval = chooseInterval(task, request.interval, isOneNumber ? boundsIn(columns) : undefined, request.warn);
  return { task: { ...task, ...(interval && { interval }) }, metric, labels: read.map(({ reading }) => reading) };
}

function chooseMetric(
  all: readonly Labels[],
  look: SampleLook,
  request: TaskRequest,
  isOneHot: boolean,
): Finding<Metric> {
  const ranksRows = (metric: Metric) => metric.family === "map" && (request.isGrouped || all.every(isPair));
  // On soft labels the Brier score is a plain squared error.
  const adapted = (metric: Metric) =>
    metric.family === "brier" && all.some((labels) => labels.numbers && mismatch(metric, labels))
      ? metricOf("mse")
      : metric;
  const fallback = guessMetric(all, look, request, isOneHot);
  const holdsClasses = fallback.value.takes !== "numbers";
  const holdsScores = all.every(isPair) || look.outputs.length !== all.length;
  let metric = request.metric
    ? { ...request.metric, value: parseMetric(request.metric.value) }
    : weighMetric({
        ...request,
        suits: (each) => !ranksRows(each) && all.every((labels) => mismatch(adapted(each), labels) === undefined),
        fallback,
        ofScores:
          holdsClasses && holdsScores ? metricOf(all.every(isPair) && !isOneHot ? "auc" : "logloss") : undefined,
        sampleShowsScores: showsScores(all, look),
      });
  metric = { ...metric, value: adapted(metric.value) };
  if (ranksRows(metric.value))
    metric = { ...metric, value: rankingMetric([{ measure: "gmap", topK: metric.value.topK }]) };
  if (request.isGrouped && metric.value.family !== "ranking") {
    if (!metric.isGuess && metric.value.family !== "auc") {
      throw unfit(
        `--group makes this a ranking, which ${metric.value.title} does not score.`,
        "Pass --metric with gauc, ndcg@K or map@K; or, to keep groups whole in the folds, --validation group:COLUMN.",
      );
    }
    metric = guessed(
      rankingMetric([{ measure: "gauc", topK: 0 }]),
      "--group makes this a ranking, and no metric of order is named",
    );
  }
  if (metric.value.family === "ranking" && all.length > 1)
    throw unfit(
      `${metric.value.title} scores one order of the rows, but there are ${all.length} targets.`,
      "Pass --target with one.",
    );
  if ((metric.value.family === "mase" || metric.value.level) && all.length > 1)
    throw unfit(`${metric.value.title} scores one target, but there are ${all.length}.`, "Pass --target with one.");
  for (const labels of all) {
    const problem = mismatch(metric.value, labels);
    if (problem) throw unfit(problem, "Correct the labels, or pass another --metric or --target.");
  }
  return metric;
}

const isRegression = (metric: Metric, labels: Labels): boolean =>
  metric.takes === "numbers" ||
  ((metric.family === "gini" || metric.family === "ranking") && labels.numbers !== undefined && !isPair(labels));

const rowsPerClass = ({ classes = [] }: Labels): number => sum(classes.map(({ rows }) => rows)) / (classes.length || 1);

function isContinuous(labels: Labels): boolean {
  const { classes = [], numbers } = labels;
  const hasFractions = classes.some(({ value }) => value !== null && !Number.isInteger(value));
  return numbers !== undefined && classes.length > 20 && hasFractions && !hasSections(labels);
}

/** 4.1 beside 4.10 */
const hasSections = ({ classes = [] }: Labels): boolean =>
  classes.every(({ value }) => value !== null && !Number.isInteger(value)) &&
  uniq(classes.map(({ value, name }) => value ?? name)).length < classes.length;

function mismatch(metric: Metric, labels: Labels): string | undefined {
  const target = `the target "${labels.column}"`;
  const needsNumbers =
    metric.takes === "numbers" || ((metric.takes === "grades" || metric.takes === "scores") && !isPair(labels));
  if (!labels.numbers && needsNumbers)
    return `${metric.title} needs numbers, but ${target} holds ${JSON.stringify(labels.word)}.`;
  if (metric.family === "rmsle" && labels.numbers && labels.numbers.lowest < 0) {
    return `RMSLE takes logarithms, but ${target} goes down to ${labels.numbers.lowest}.`;
  }
  if (isRegression(metric, labels)) return undefined;
  if (!labels.classes) return `${metric.title} needs classes, but ${target} has more than ${MOST_CLASSES} values.`;
  return isContinuous(labels) ? `${metric.title} needs classes, but ${target} is continuous.` : undefined;
}

const showsLabels = ({ classes = [] }: Labels, look: SampleLook): boolean =>
  look.values.every((value) =>
    classes.some(
      (each) =>
        each.value === Number(value) ||
        matchName(value, each.spellings) ||
        (truthOf(value) !== undefined && truthOf(value) === truthOf(each.name) && !/\d/.test(value)),
    ),
  );

const showsScores = (all: readonly Labels[], look: SampleLook): boolean =>
  look.values.some((value) => /^0?[.,]\d*[1-9]/.test(value)) && !all.every((labels) => showsLabels(labels, look));

function guessMetric(
  all: readonly Labels[],
  look: SampleLook,
  { description, interval, hasSeries }: TaskRequest,
  isOneHot: boolean,
): Finding<Metric> {
  const why = description.trim() ? "the description names no supported metric" : "there is no description";
  const guess = (family: MetricFamily, evidence: string) => guessed(metricOf(family), `${why}, and ${evidence}`);
  const areWhole = ({ classes }: Labels) =>
    classes?.every(({ value }) => value === null || Number.isInteger(value)) === true;
  const isFewCodes = (labels: Labels) =>
    areWhole(labels) && (labels.classes?.length ?? 0) <= 12 && rowsPerClass(labels) >= 5;
  const saysClassify =
    /\bclassif(y|ies|ying|ication)\b|\bmulti[- ]?class\b/i.test(description) && !/\bregression\b/i.test(description);
  const mayBeClasses = (labels: Labels) =>
    labels.classes !== undefined && !isContinuous(labels) && rowsPerClass(labels) >= 3;

  const [amount] = all.length === 1 ? all.filter((labels) => labels.numbers && !isPair(labels)) : [];
  const bounds = amount && boundsIn(look.outputs);
  if (bounds) {
    const metric = levelledMetric("winkler", interval ?? bounds.coverage ?? USUAL_INTERVAL);
    return guessed(metric, `${why}, and the sample wants two bounds`);
  }
  if (amount && hasSeries)
    return known(metricOf("mase"), "it weighs large and small series alike; --metric sets another");
  if ((hasSeries || interval) && all.every((labels) => labels.numbers && !isPair(labels)))
    return guess("rmse", "the target holds amounts");
  if (isOneHot) return guess("logloss", "each row has exactly one of the targets");
  if (look.outputs.length > all.length && all.every((labels) => !labels.numbers || mayBeClasses(labels)))
    return guess("logloss", "the sample has a column for each class");
  if (all.every(isPair) && !all.every((labels) => showsLabels(labels, look)))
    return guess("auc", "the sample shows probabilities");
  if (all.every(isPair) && look.outputs.length === 0 && !saysClassify) return guess("auc", "the target is yes or no");
  const holdsClasses = (labels: Labels) =>
    !labels.numbers || isPair(labels) || hasSections(labels) || (isFewCodes(labels) && showsLabels(labels, look));
  if (all.every(holdsClasses)) return guess("accuracy", "the target holds classes");
  if (saysClassify && all.every((labels) => holdsClasses(labels) || mayBeClasses(labels)))
    return guess("accuracy", "it asks to classify");
  return guess("rmse", "the target holds amounts");
}

function readTarget(
  labels: Labels,
  metric: Metric,
  look: SampleLook,
  request: TaskRequest,
): { target: Target; reading: LabelReading } {
  const { column, numbers, warnings } = labels;
  if (!numbers || !isRegression(metric, labels)) {
    warnings.classes.forEach(request.warn);
    return classTarget(labels, metric, look, request);
  }
  warnings.numbers.forEach(request.warn);
  return {
    target: { name: column, kind: "regression", classes: [] },
    reading: { as: "amount", column, spelling: numbers.spelling },
  };
}
