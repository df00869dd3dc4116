import { FoldwiseError } from "../core/errors.js";

export interface MetricDefinition {
  title: string;
  higherIsBetter: boolean;
  /** What a submission holds. */
  takes: "labels" | "grades" | "probabilities" | "ranked labels" | "numbers" | "scores";
  /** Small changes leave it flat or make it jump, so close calls are judged on the smooth loss. */
  isStep?: true;
  /** How descriptions word it. */
  wording: RegExp;
}

const higher = { higherIsBetter: true };
const lower = { higherIsBetter: false };

/** Where one wording contains another, the longer comes first. */
export const METRICS = {
  balanced_accuracy: {
    title: "balanced accuracy",
    ...higher,
    takes: "labels",
    isStep: true,
    wording:
      /balanced accuracy|(macro|mean|average)( averaged?)?( per class)? recall|(mean|average) (of (the )?)?(per class|class wise) (accuracy|recalls?)/,
  },
  f1_micro: {
    title: "micro F1",
    ...higher,
    takes: "labels",
    isStep: true,
    wording: /micro( averaged?)? f( ?1| score| measure|\b)|\bf( ?1( score)?| score| measure)[^.]{0,25}\bmicro\)?/,
  },
  accuracy: {
    title: "accuracy",
    ...higher,
    takes: "labels",
    isStep: true,
    wording:
      /accuracy|(percent(age)?|share|fraction|proportion) of [^.]{0,60}(correct|right)|(mis)?classification (error|rate)/,
  },
  f1_macro: {
    title: "macro F1",
    ...higher,
    takes: "labels",
    isStep: true,
    wording:
      /macro( averaged?)? f( ?1| score| measure)|\bf( ?1( score)?| score| measure)[^.]{0,25}\bmacro\)?|(unweighted )?(mean|average) of [^.]{0,25}\bf ?1|\bf ?1[^.]{0,40}averaged (over|across)[^.]{0,20}classes/,
  },
  f1: { title: "F1", ...higher, takes: "labels", isStep: true, wording: /\bf ?1\b|\bf (score|measure)/ },
  mcc: {
    title: "Matthews correlation",
    ...higher,
    takes: "labels",
    isStep: true,
    wording: /matthew(s|'s)?( correlation)?( coefficient)?|\bmcc\b/,
  },
  qwk: {
    title: "quadratic weighted kappa",
    ...higher,
    takes: "grades",
    isStep: true,
    wording: /quadratic(ally)?( weighted)?( cohen'?s?)? kappa|kappa[^.]{0,30}quadratic|\bqwk\b/,
  },
  map: {
    title: "MAP",
    ...higher,
    takes: "ranked labels",
    isStep: true,
    wording: /(mean average precision|\bmap) ?(\(map\) ?)?(@|at) ?(k|\d+)/,
  },
  average_precision: {
    title: "average precision",
    ...higher,
    takes: "probabilities",
    wording:
      /average precision|(area under (the )?)?(precision( |\/| and )recall|\bpr) (curve|auc)( \(?(auc|area)\)?)?|\b(auc ?pr|auprc|prauc|aupr)\b/,
  },
  gini: { title: "normalised Gini", ...higher, takes: "probabilities", wording: /\bgini\b/ },
  auc: {
    title: "AUC",
    ...higher,
    takes: "probabilities",
    wording: /area under (the )?(roc|receiver|curve)|\b(roc ?auc|auc|auroc)\b|\broc curve/,
  },
  logloss: {
    title: "log loss",
    ...lower,
    takes: "probabilities",
    wording: /log(arithmic|istic)? ?loss|cross entropy|multi ?class loss|negative log likelihood/,
  },
  brier: { title: "Brier score", ...lower, takes: "probabilities", wording: /\bbrier\b/ },
  rmsle: {
    title: "RMSLE",
    ...lower,
    takes: "numbers",
    wording:
      /\b(mc)?r?msle\b|mean squared? log(arithmic)? error|(root mean squared? error|\brmse\b)[^.]{0,60}\b(log(arithm)?s?|log1p)\b|\blog rmse/,
  },
  rmspe: { title: "RMSPE", ...lower, takes: "numbers", wording: /\brmspe\b|root mean squared? percent(age)? error/ },
  rmse: {
    title: "RMSE",
    ...lower,
    takes: "numbers",
    wording: /\b(mc)?rmse\b|root (of the )?mean squared? (error|deviation|difference)/,
  },
  mse: { title: "MSE", ...lower, takes: "numbers", wording: /\bmse\b|mean squared? error/ },
  smape: {
    title: "SMAPE",
    ...lower,
    takes: "numbers",
    wording: /\bsmape\b|symmetric mean absolute percent(age)? error/,
  },
  mape: { title: "MAPE", ...lower, takes: "numbers", wording: /\bmape\b|mean absolute percent(age)? error/ },
  median_ae: {
    title: "median absolute error",
    ...lower,
    takes: "numbers",
    wording: /median (of the )?absolute (error|deviation)|\bmed(ian)? ?ae\b/,
  },
  mase: { title: "MASE", ...lower, takes: "numbers", wording: /mean absolute scaled error|\bmase\b/ },
  pinball: {
    title: "pinball loss",
    ...lower,
    takes: "numbers",
    wording: /(pinball|quantile) (loss|score)|\bpinball\b/,
  },
  winkler: {
    title: "Winkler score",
    ...lower,
    takes: "numbers",
    wording: /winkler( interval)?( score)?|interval score/,
  },
  mae: {
    title: "MAE",
    ...lower,
    takes: "numbers",
    wording: /\bw?mae\b|(mean|average) absolute (error|deviation|difference)/,
  },
  r2: { title: "R²", ...higher, takes: "numbers", wording: /\br ?\^? ?2\b|\br squared|coefficient of determination/ },
  spearman: {
    title: "Spearman correlation",
    ...higher,
    takes: "numbers",
    wording: /spearman(r|'s)?( rank)?( order)?( correlation)?( coefficient)?/,
  },
  pearson: {
    title: "Pearson correlation",
    ...higher,
    takes: "numbers",
    wording: /pearson(r|'s)?( correlation)?( coefficient)?/,
  },
} as const satisfies Record<string, MetricDefinition>;

export type MetricFamily = keyof typeof METRICS;

export interface RankingPart {
  measure: "gauc" | "ndcg" | "gmap";
  topK: number;
}

export interface Metric extends MetricDefinition {
  family: MetricFamily | "ranking";
  /** The measures of which a ranking metric is the mean. */
  parts?: RankingPart[];
  /** The user's own script gives the score. The rest of this then describes its nearest built-in relative. */
  isExternal?: boolean;
  /** As flags and results spell it: `auc`, `map@3`. */
  name: string;
  topK: number;
  /** The quantile of a pinball loss, or the coverage that a Winkler score asks for. */
  level?: number;
}

export const hasLevel = (family: string): family is "pinball" | "winkler" =>
  family === "pinball" || family === "winkler";

export function levelledMetric(family: "pinball" | "winkler", level: number): Metric {
  return { ...metricOf(family), level, name: `${family}@${level}`, title: `${METRICS[family].title} at ${level}` };
}

export function metricOf(family: MetricFamily, topK = 0): Metric {
  const suffix = family === "map" ? `@${topK}` : "";
  return { ...METRICS[family], family, topK, name: family + suffix, title: METRICS[family].title + suffix };
}

const RANKING_WORDING = /\bgauc\b|\bndcg/;

export function rankingMetric(parts: readonly RankingPart[]): Metric {
  const sorted = parts.toSorted((a, b) => a.measure.localeCompare(b.measure) || a.topK - b.topK);
  const titles = sorted.map(
    ({ measure, topK }) => ({ gauc: "GAUC", ndcg: `nDCG@${topK}`, gmap: `MAP@${topK}` })[measure],
  );
  return {
    family: "ranking",
    parts: sorted,
    name: sorted.map(({ measure, topK }) => `${measure}${topK || ""}`).join("_"),
    title: `${titles.length > 1 ? "mean of " : ""}${titles.join(" and ")}`,
    ...higher,
    takes: "scores",
    isStep: true,
    topK: 0,
    wording: RANKING_WORDING,
  };
}

const RANKING_PART =
  /\b(?:(gauc|group(?:ed| wise)? auc)\b|(ndcg|normali[sz]ed discounted cumulative gain|g?map|mean average precision)(?: \(\w+\))? ?(?:@|at)? ?([1-9]\d{0,3})\b)/g;

/** The measures of order that some plain words name, each once. */
export function rankingPartsIn(words: string): RankingPart[] {
  const parts = [...words.replaceAll("n dcg", "ndcg").matchAll(RANKING_PART)].map(
    ([, gauc, other = "", topK]): RankingPart => {
      if (gauc) return { measure: "gauc", topK: 0 };
      return { measure: other.startsWith("n") ? "ndcg" : "gmap", topK: Number(topK) };
    },
  );
  return [...new Map(parts.map((part) => [JSON.stringify(part), part])).values()];
}

/** What results call a metric that the user's evaluator computes. */
export const EXTERNAL_METRIC = "evaluator";

export const asExternal = (metric: Metric, higherIsBetter: boolean): Metric => ({
  ...metric,
  title: "evaluator's score",
  higherIsBetter,
  isStep: true,
  isExternal: true,
});

export const METRIC_FAMILIES = Object.keys(METRICS) as MetricFamily[];
const PARAMETERS: Record<string, string> = { map: "@K", pinball: "@Q", winkler: "@P" };
export const METRIC_NAMES: string[] = METRIC_FAMILIES.map((family): string => family + (PARAMETERS[family] ?? ""))
  .concat("gauc", "ndcg@K", "gauc_ndcg5")
  .sort();

/** Lower case, with the punctuation that varies between writers turned into spaces. */
export function plainWords(text: string): string {
  return text
    .normalize("NFKC")
    .replace(/([a-z])([A-Z][a-z])/g, "$1 $2")
    .toLowerCase()
    .replace(/\]\([^)]*\)|<\/?[a-z][^>]*>/g, " ")
    .replace(/[\s_*`[\]{}$‐‑–-]+/g, " ")
    .replaceAll("’", "'");
}

/** A metric's name, or any whole wording of it such as `roc_auc`. */
export function parseMetric(name: string): Metric {
  const words = plainWords(name).trim();
  const topK = /^map ?(@|at)? ?([1-9]\d?)$/.exec(words)?.[2];
  if (topK) return metricOf("map", Number(topK));
  const [, kind = "", given] = /^(\w+)(?: loss| score)? ?(?:@|at) ?(\d*\.?\d+)%?$/.exec(words) ?? [];
  const level = Number(given) > 1 ? Number((Number(given) / 100).toFixed(6)) : Number(given);
  if (hasLevel(kind) && level > 0 && level < 1) return levelledMetric(kind, level);
  if (
    words.replace(RANKING_PART, "").replace(/\b(mean|of|and)\b|[ ,+]/g, "") === "" &&
    rankingPartsIn(words).length > 0
  )
    return rankingMetric(rankingPartsIn(words));
  const bare = words.replace(/^mean (?=\w+$)| score$/, "");
  const family = METRIC_FAMILIES.find(
    (each) =>
      !(each in PARAMETERS) &&
      (plainWords(each) === bare || new RegExp(`^(root )?(${METRICS[each].wording.source})$`).test(bare)),
  );
  if (family) return metricOf(family);
  throw new FoldwiseError("METRIC_UNKNOWN", {
    problem: `"${name}" is not a metric that Foldwise knows.`,
    remedy: `Pass --metric with one of: ${METRIC_NAMES.join(", ")}.`,
  });
}

/** A relative error is undefined where the truth is 0. */
export const leavesOutZeros = ({ family }: Metric): boolean => family === "mape" || family === "rmspe";

/** Turns a score into something to minimise. */
export const asLoss = (metric: Pick<Metric, "higherIsBetter">, score: number): number =>
  metric.higherIsBetter ? -score : score;
