import { FoldwiseError } from "../../core/errors.js";
import { percent } from "../../core/format.js";
import { listed, sortBy } from "../../core/lists.js";
import { plainWords } from "../metrics.js";
import type { Task } from "../task.js";

export const USUAL_INTERVAL = 0.9;

/** A sample's columns for the two ends of an interval. */
export interface Bounds {
  low: string;
  high: string;
  /** Where their names are quantiles, such as q05 and q95. */
  coverage?: number;
}

const LOW = /\b(lo|low|lower|lowerbound|lwr|lb|min|minimum)\b/;
const HIGH = /\b(hi|high|upper|upperbound|upr|ub|max|maximum)\b/;

function quantileIn(name: string): number | undefined {
  const digits = /(?:^|\b[qp]|quantile|percentile) ?(0?\.\d+|\d{1,2}(?:\.\d+)?)%?$/.exec(plainWords(name).trim())?.[1];
  return digits === undefined ? undefined : Number(digits) / (Number(digits) < 1 ? 1 : 100);
}

/** Among the columns that a sample wants predicted for one number. A third one is the prediction itself. */
export function boundsIn(outputs: readonly string[]): Bounds | undefined {
  if (outputs.length < 2 || outputs.length > 3) return undefined;
  const [low, high] = [LOW, HIGH].map((words) => outputs.find((name) => words.test(plainWords(name))));
  if (low && high && low !== high) return { low, high };
  const quantiles = sortBy(
    outputs.flatMap((name) => (quantileIn(name) ? [{ name, level: quantileIn(name) ?? 0 }] : [])),
    ({ level }) => level,
  );
  const [first, last] = [quantiles[0], quantiles.at(-1)];
  if (!first || !last || first.level >= 0.5 || Math.abs(first.level + last.level - 1) > 1e-9) return undefined;
  return { low: first.name, high: last.name, coverage: Number((last.level - first.level).toFixed(6)) };
}

/** The coverage of the interval that goes with each prediction, if the user, the metric or the sample wants one. */
export function chooseInterval(
  { metric, targets }: Task,
  wanted: number | undefined,
  bounds: Bounds | undefined,
  warn: (message: string) => void,
): number | undefined {
  const scored = metric.family === "winkler" ? metric.level : undefined;
  const refuse = (problem: string) =>
    new FoldwiseError("SETTING_INVALID", { problem, remedy: "Leave --interval out." });
  if (scored && wanted && scored !== wanted)
    throw refuse(`--interval is ${wanted}, but the metric scores an interval of ${scored}.`);
  const classes = targets.filter(({ kind }) => kind !== "regression").map(({ name }) => name);
  if (wanted && (classes.length > 0 || metric.family === "ranking"))
    throw refuse(
      `--interval is for amounts, but ${metric.title} takes ${listed(classes) || "the target"} as classes or as an order.`,
    );
  const stated = scored ?? wanted ?? bounds?.coverage;
  if (stated === undefined && bounds)
    warn(
      `The sample wants ${listed([bounds.low, bounds.high])}, which are taken as a ${percent(USUAL_INTERVAL)} interval. Pass --interval to set it.`,
    );
  return stated ?? (bounds && USUAL_INTERVAL);
}
