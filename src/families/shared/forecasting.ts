import { z } from "zod";
import type { FitSize } from "../../budget/sizing.js";
import type { Shape } from "../../competition/shape.js";

export const cycle = z
  .int()
  .min(0)
  .max(1)
  .default(0)
  .describe("Which of the series' seasons: 0 for the shorter, such as hours in a day, and 1 for the longer");

const GATHERING_SECONDS_PER_ROW = 2e-7;

/** The cells of so many of each series' latest steps. */
export const latestCells = ({ rows, forecast }: FitSize, steps: number): number =>
  Math.min(rows, (forecast?.series ?? 1) * steps);

/** To lay the rows out as series, and to find the rows that are asked for among them. */
export const gatheringCost = ({ rows, predictedRows, targets }: FitSize): number =>
  targets * (rows + 2 * predictedRows) * GATHERING_SECONDS_PER_ROW;

/** What the families that forecast each series from its own past share. */
export const localTraits = {
  suits: (shape: Shape): boolean => shape.forecast !== undefined,
  features: "series" as const,
  sharesFeatures: false,
  isForecaster: true,
  isRandom: false,
  isRefitted: false,
};
