import type { Competition } from "./competition.js";
import type { Forecast } from "./series/forecast.js";
import { isClass, labelSpace, outputCount, smoothLoss } from "./task.js";

/** The properties of the data that the choice of models and their settings rests on. */
export interface Shape {
  rows: number;
  testRows: number;
  columns: number;
  targets: number;
  /** The width of the predictions: one for each target, or for each class where there are more than two. */
  outputs: number;
  hasClasses: boolean;
  isSmall: boolean;
  hasText: boolean;
  isRanking: boolean;
  /** Train-only columns that may serve as further labels. */
  outcomes: readonly string[];
  /** The error is absolute rather than squared. */
  isAbsolute: boolean;
  /** A numeric target that is positive and has a long tail, and that the metric leaves on its own scale. */
  isSkewed: boolean;
  forecast?: Forecast | undefined;
}

export function shapeOf({ rows, profile, task, outcomes, validation }: Competition): Shape {
  const isRaw =
    labelSpace(task) === "raw" && task.lowestLabel >= 0 && task.targets.every(({ kind }) => kind === "regression");
  return {
    rows: rows.train,
    testRows: rows.test,
    columns: profile.columns.length,
    targets: task.targets.length,
    outputs: outputCount(task),
    hasClasses: task.targets.every(isClass),
    isSmall: rows.train < 2500,
    hasText: profile.columns.some(({ kind }) => kind === "text"),
    isRanking: task.group !== undefined,
    outcomes,
    forecast: validation.forecast,
    isAbsolute: smoothLoss(task) === "l1",
    isSkewed:
      isRaw &&
      profile.targets.every(({ spread }) => spread !== undefined && spread.skew > 0.5 && spread.zeroShare < 0.01),
  };
}

/** How many classes a target has, on average; 1 for a number and for two classes. */
export const outputsPerTarget = ({ outputs, targets }: Pick<Shape, "outputs" | "targets">): number => outputs / targets;
