import type { Competition } from "../competition/competition.js";
import { isClass, labelSpace, outputCount, smoothLoss } from "../competition/task.js";

/** The properties of the data that the choice of models and their settings rests on. */
export interface Shape {
  rows: number;
  columns: number;
  outputs: number;
  hasClasses: boolean;
  isSmall: boolean;
  hasText: boolean;
  /** The error is absolute rather than squared. */
  isAbsolute: boolean;
  /** A numeric target that is positive and has a long tail, and that the metric leaves on its own scale. */
  isSkewed: boolean;
}

export function shapeOf({ rows, profile, task }: Competition): Shape {
  const isRaw =
    labelSpace(task) === "raw" && task.lowestLabel >= 0 && task.targets.every(({ kind }) => kind === "regression");
  return {
    rows: rows.train,
    columns: profile.columns.length,
    outputs: outputCount(task),
    hasClasses: task.targets.every(isClass),
    isSmall: rows.train < 2500,
    hasText: profile.columns.some(({ kind }) => kind === "text"),
    isAbsolute: smoothLoss(task) === "l1",
    isSkewed:
      isRaw &&
      profile.targets.every(({ spread }) => spread !== undefined && spread.skew > 0.5 && spread.zeroShare < 0.01),
  };
}
