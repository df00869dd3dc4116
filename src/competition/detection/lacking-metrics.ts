import type { MetricFamily } from "../metrics.js";

/** A metric that competitions use and Foldwise lacks. */
export interface LackingMetric {
  wording: RegExp;
  /** The first that suits the target is used in its place. */
  standIns: MetricFamily[];
}

/** Their wordings hold those of Foldwise's own metrics, so they are looked for first. */
export const VARIANT_METRICS: LackingMetric[] = [
  {
    wording: /weighted( averaged?)? f ?(1|score|measure)( score)?|\bf ?(1|score|1 score) \(weighted\)/,
    standIns: ["f1_macro"],
  },
  { wording: /\bf ?(2|0\.5|beta|β)( score| measure)?(?![\w.]\d|\w)/, standIns: ["f1"] },
  { wording: /partial (area under|(roc )?auc)[\w ]{0,20}|\bpauc\b/, standIns: ["auc"] },
  { wording: /(balanced|class weighted) (multi ?class )?log(arithmic)? ?loss/, standIns: ["logloss"] },
  { wording: /root mean squared? scaled error|\bw?rmsse\b/, standIns: ["rmse"] },
  { wording: /weighted (mean )?absolute percent(age)? error|\bwm?ape\b/, standIns: ["mae"] },
  { wording: /top (k|[2-9]|\d\d) accuracy/, standIns: ["logloss"] },
  { wording: /concordance correlation( coefficient)?/, standIns: ["pearson"] },
];

export const OTHER_METRICS: LackingMetric[] = [
  { wording: /concordance( index)?|\bc (index|statistic)\b/, standIns: ["auc", "spearman"] },
  { wording: /kendall('?s)?( tau)?|rank correlation/, standIns: ["auc", "spearman"] },
  {
    wording:
      /kolmogorov smirnov|\bks statistic|(top decile|cumulative) lift|\blift (@|at|score)|(precision|recall) (@|at) ?\w+/,
    standIns: ["auc", "spearman"],
  },
  { wording: /(continuous )?ranked probability score|\bc?rps\b/, standIns: ["logloss", "mae"] },
  { wording: /(poisson|gamma|tweedie) deviance/, standIns: ["rmse"] },
  { wording: /(expected )?calibration error/, standIns: ["logloss"] },
  { wording: /explained variance/, standIns: ["r2"] },
  { wording: /kullback leibler( divergence)?|\bkl divergence/, standIns: ["logloss", "rmse"] },
  { wording: /(linear(ly)? )?weighted kappa/, standIns: ["qwk", "accuracy"] },
  { wording: /(cohen'?s? )?kappa/, standIns: ["mcc", "qwk"] },
  { wording: /jaccard( index| score)?|\bdice (score|coefficient)/, standIns: ["f1"] },
  { wording: /hamming( loss)?/, standIns: ["accuracy"] },
  { wording: /mean reciprocal rank|\bmrr\b/, standIns: ["auc"] },
  {
    wording: /(?<=\b(by|on|using|is|metric:) (the |their )?)(precision|recall|sensitivity|specificity)\b/,
    standIns: ["f1"],
  },
];
