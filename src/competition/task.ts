import { z } from "zod";
import type { Metric } from "./metrics.js";

export const targetSchema = z.object({
  name: z.string(),
  /** An ordinal target has ordered grades: it is fitted as a number, then cut. */
  kind: z.enum(["regression", "ordinal", "binary", "multiclass"]),
  /** As a submission spells them, in the order of their codes. Of two, the positive one is last. */
  classes: z.array(z.string()),
  /** Where train spells the classes one-hot: those columns, in the order of the classes. */
  columns: z.array(z.string()).optional(),
});
export type Target = z.infer<typeof targetSchema>;

export interface Task {
  targets: Target[];
  metric: Metric;
  /** The smallest numeric label, which says whether logarithms can be taken. */
  lowestLabel: number;
  /** The column within whose values a ranking is scored. */
  group?: string | undefined;
  /** The coverage of the interval that goes with each prediction, where one is wanted. */
  interval?: number | undefined;
}

export type TaskType = "binary" | "multiclass" | "regression" | "ranking" | "multi-target";

export const isClass = (target: Target): boolean => target.kind === "binary" || target.kind === "multiclass";

/** The columns of train that hold the labels. */
export const labelColumns = ({ targets }: Pick<Task, "targets">): string[] =>
  targets.flatMap(({ name, columns }) => columns ?? name);

export function taskType({ targets: [first, ...rest], group }: Task): TaskType {
  if (group !== undefined) return "ranking";
  if (!first || rest.length > 0) return "multi-target";
  return first.kind === "ordinal" ? "multiclass" : first.kind;
}

/** The number of columns in a model's predictions. */
export function outputCount(task: Task): number {
  return task.targets.reduce((count, target) => count + (target.kind === "multiclass" ? target.classes.length : 1), 0);
}

/** The space in which squared or absolute error comes closest to the metric. */
export function labelSpace({ metric, lowestLabel }: Task): "raw" | "log" | "log1p" {
  if (metric.family === "rmsle") return "log1p";
  if (!["mape", "smape", "rmspe"].includes(metric.family) || lowestLabel < 0) return "raw";
  return lowestLabel > 0 ? "log" : "log1p";
}

export function smoothLoss({ metric, targets }: Task): "logloss" | "l1" | "l2" | "within" {
  if (metric.family === "ranking") return "within";
  if (targets.every(isClass)) return "logloss";
  return ["mae", "median_ae", "mape", "smape", "mase", "pinball", "winkler"].includes(metric.family) ? "l1" : "l2";
}

/** What follows a model's name in each column of a run's predictions. */
export const outputSuffixes = ({ targets }: Pick<Task, "targets">): string[] =>
  targets.flatMap(({ name, kind, classes }) => {
    const own = targets.length > 1 ? `_${name}` : "";
    return kind === "multiclass" ? classes.map((each) => `${own}_${each}`) : [own];
  });
