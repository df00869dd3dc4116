import { FoldwiseError } from "../../run/errors.js";
import { at, listed, sortBy, sum, unique } from "../../run/lists.js";
import { type Metric, metricOf, parseMetric, rankingMetric } from "../metrics.js";
import { literal } from "../reading/database.js";
import { matchName } from "../reading/text-table.js";
import type { Target, Task } from "../task.js";
import { describedMetric, evaluationSection } from "./described-metric.js";
import { type Finding, guessed, known } from "./finding.js";
import { type LabelClass, type Labels, MOST_CLASSES, readLabels, TRUTH } from "./labels.js";
import { classNamedBy, sampleOutputs, type Tables } from "./roles.js";

export interface TaskRequest {
  targets: readonly string[];
  description: string;
  metric: Finding<string> | undefined;
  positive: string | undefined;
  isGrouped: boolean;
  warn: (message: string) => void;
}

export interface DetectedTask {
  task: Task;
  metric: Finding<Metric>;
  /** For each target, its class code or number; NULL for a row without a label. */
  labelSql: string[];
}

/** The sample's prediction columns, and the values that it shows in them. */
interface SampleLook {
  outputs: string[];
  values: string[];
}

export async function detectTask(tables: Tables, request: TaskRequest): Promise<DetectedTask> {
  const all: Labels[] = [];
  for (const name of request.targets) all.push(await readLabels(tables.db, tables.train, name));
  const outputs = sampleOutputs(tables, request.targets);
  const look = { outputs, values: unique(outputs.flatMap((name) => tables.sample?.sample(name) ?? [])) };

  const ranksRows = (metric: Metric) =>
    metric.family === "map" && (request.isGrouped || all.every(({ classes }) => classes?.length === 2));
  const suits = (metric: Metric) => !ranksRows(metric) && all.every((labels) => mismatch(metric, labels) === undefined);
  let metric = request.metric
    ? { ...request.metric, value: parseMetric(request.metric.value) }
    : (describedMetric(request.description, suits) ??
      statedButUnfit(request.description) ??
      guessMetric(all, look, request.description));
  if (ranksRows(metric.value))
    metric = { ...metric, value: rankingMetric([{ measure: "gmap", topK: metric.value.topK }]) };
  if (request.isGrouped && metric.value.family !== "ranking") {
    if (!metric.isGuess && metric.value.family !== "auc") {
      throw new FoldwiseError("METRIC_UNFIT", {
        problem: `--group makes this a ranking, which ${metric.value.title} does not score.`,
        remedy:
          "Pass --metric with gauc, ndcg@K or map@K; or, to keep groups whole in the folds, --validation group:COLUMN.",
      });
    }
    metric = guessed(
      rankingMetric([{ measure: "gauc", topK: 0 }]),
      "--group makes this a ranking, and no metric of order is named",
    );
  }
  if (metric.value.family === "ranking" && all.length > 1) {
    throw new FoldwiseError("METRIC_UNFIT", {
      problem: `${metric.value.title} scores one order of the rows, but there are ${all.length} targets.`,
      remedy: "Pass --target with one.",
    });
  }
  for (const labels of all) {
    const problem = mismatch(metric.value, labels);
    if (problem)
      throw new FoldwiseError("METRIC_UNFIT", {
        problem,
        remedy: "Correct the labels, or pass another --metric or --target.",
      });
  }
  if (metric.value.family === "f1" && all.some((labels) => (labels.classes?.length ?? 0) > 2)) {
    metric = guessed(metricOf("f1_macro"), `${metric.reason}; with more than two classes that is taken as macro F1`);
  }

  const read = all.map((labels) => readTarget(labels, metric.value, look, request));
  const lowestLabel = Math.min(...all.map((labels) => labels.numbers?.lowest ?? 0));
  return {
    task: { targets: read.map(({ target }) => target), metric: metric.value, lowestLabel },
    metric,
    labelSql: read.map(({ sql }) => sql),
  };
}

/** A metric that the description insists on is an error to report, not one to replace with a guess. */
function statedButUnfit(description: string): Finding<Metric> | undefined {
  const found = describedMetric(description, (metric) => metric.family !== "accuracy");
  return found?.isGuess ? undefined : found;
}

const isRegression = (metric: Metric, labels: Labels): boolean =>
  metric.takes === "numbers" ||
  ((metric.family === "gini" || metric.family === "ranking") &&
    labels.numbers !== undefined &&
    labels.classes?.length !== 2);

function mismatch(metric: Metric, labels: Labels): string | undefined {
  const target = `the target "${labels.column}"`;
  const isPair = labels.classes?.length === 2;
  if (
    !labels.numbers &&
    (metric.takes === "numbers" || ((metric.takes === "grades" || metric.takes === "scores") && !isPair))
  ) {
    return `${metric.title} needs numbers, but ${target} holds ${JSON.stringify(labels.word)}.`;
  }
  if (metric.family === "rmsle" && labels.numbers && labels.numbers.lowest < 0) {
    return `RMSLE takes logarithms, but ${target} goes down to ${labels.numbers.lowest}.`;
  }
  if (isRegression(metric, labels)) return undefined;
  if (!labels.classes) return `${metric.title} needs classes, but ${target} has more than ${MOST_CLASSES} values.`;
  const isContinuous =
    labels.classes.length > 20 && labels.classes.some(({ value }) => value !== null && !Number.isInteger(value));
  return labels.numbers && isContinuous ? `${metric.title} needs classes, but ${target} is continuous.` : undefined;
}

function guessMetric(all: readonly Labels[], look: SampleLook, description: string): Finding<Metric> {
  const why = description.trim() ? "the description names no supported metric" : "there is no description";
  const guess = (family: Parameters<typeof metricOf>[0], evidence: string) =>
    guessed(metricOf(family), `${why}, and ${evidence}`);
  const showsLabels = ({ classes = [] }: Labels) =>
    look.values.every((value) =>
      classes.some((each) => each.value === Number(value) || matchName(value, each.spellings)),
    );
  const isFewCodes = ({ classes }: Labels) =>
    classes !== undefined &&
    classes.length <= 12 &&
    classes.every(({ value }) => Number.isInteger(value)) &&
    sum(classes.map(({ rows }) => rows)) >= 5 * classes.length;

  if (look.outputs.length > all.length) return guess("logloss", "the sample has a column for each class");
  if (all.every((labels) => labels.classes?.length === 2) && !all.every(showsLabels)) {
    return guess("auc", "the sample shows probabilities");
  }
  const isClassTarget = (labels: Labels) =>
    !labels.numbers || labels.classes?.length === 2 || (isFewCodes(labels) && showsLabels(labels));
  return all.every(isClassTarget)
    ? guess("accuracy", "the target holds classes")
    : guess("rmse", "the target holds amounts");
}

function readTarget(
  labels: Labels,
  metric: Metric,
  look: SampleLook,
  request: TaskRequest,
): { target: Target; sql: string } {
  const name = labels.column;
  if (labels.numbers && isRegression(metric, labels))
    return { target: { name, kind: "regression", classes: [] }, sql: labels.numbers.sql };

  let classes = (labels.classes ?? []).toSorted((a, b) =>
    labels.numbers ? Number(a.value) - Number(b.value) : a.name < b.name ? -1 : 1,
  );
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
  const isOrdinal = metric.takes === "grades" && labels.numbers !== undefined;
  const cases = classes.flatMap(({ spellings, value }, code) =>
    spellings.map((each) => `WHEN ${literal(each)} THEN ${isOrdinal ? value : code}`),
  );
  const kind = isOrdinal ? "ordinal" : classes.length === 2 ? "binary" : "multiclass";
  return {
    target: { name, kind, classes: spellLikeSample(classes, look) },
    sql: `CASE ${labels.cell} ${cases.join(" ")} END`,
  };
}

function findPositive(classes: readonly LabelClass[], look: SampleLook, request: TaskRequest): Finding<LabelClass> {
  const names = classes.map(({ name }) => name);
  const named = (name: string | undefined) => classes.find((each) => each.name === name);
  if (request.positive !== undefined) {
    const given = named(matchName(request.positive, names));
    if (given) return known(given, "given by --positive");
    throw new FoldwiseError("POSITIVE_NOT_FOUND", {
      problem: `"${request.positive}" is not a class of the target, whose classes are ${listed(names)}.`,
      remedy: "Pass --positive with one of them.",
    });
  }
  if (classes.every(({ value }) => value !== null)) return known(at(classes, 1), "it is the larger");
  const affirmative =
    classes.find(({ name }) => TRUTH.yes.test(name)) ?? classes.find((_, index) => TRUTH.no.test(at(names, 1 - index)));
  if (affirmative) return known(affirmative, "it is the affirmative");
  const inSample = look.outputs.length === 1 ? named(classNamedBy(at(look.outputs, 0), names)) : undefined;
  if (inSample) return known(inSample, "the sample's column is named after it");
  const text = evaluationSection(request.description) || request.description;
  for (const clause of text.match(/(probabilit|likelihood|chance|positive|F1)[^\n]{0,160}?(\.\s|\.?$)/gim) ?? []) {
    const words = clause
      .toLowerCase()
      .split(/[\s`"'*,;()]+|\.(?!\d)/)
      .join(" ");
    const mentioned = classes.filter(({ name }) => ` ${words} `.includes(` ${name.toLowerCase()} `));
    if (mentioned.length === 1) return known(at(mentioned, 0), "the description asks for it");
  }
  return guessed(
    at(
      sortBy(classes.toReversed(), ({ rows }) => rows),
      0,
    ),
    "it is the rarer",
  );
}

/** A spreadsheet may have turned train's True into TRUE, or its 1 into 1.0. The sample shows what the scorer expects. */
function spellLikeSample(classes: readonly LabelClass[], look: SampleLook): string[] {
  const styles: ((each: LabelClass) => string)[] = [
    ({ name }) => name.replace(/^(-?\d+),(\d+)$/, "$1.$2"),
    ({ name }) => name.toLowerCase(),
    ({ name }) => name.toUpperCase(),
    ({ name }) => name.charAt(0).toUpperCase() + name.slice(1).toLowerCase(),
    ({ name, value }) => String(value ?? name),
  ];
  const spelled = styles.map((style) => classes.map(style));
  const fits = (names: string[]) =>
    unique(names).length === names.length && look.values.every((value) => names.includes(value));
  return spelled.find(fits) ?? at(spelled, 0);
}
