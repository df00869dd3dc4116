import { z } from "zod";

const points = z.array(z.object({ x: z.number(), y: z.number() })).nullable();

/** Where the out-of-fold predictions of the first target go wrong. */
export const errorsSchema = z.object({
  confusion: z.array(z.array(z.number())).nullable(),
  calibration: points,
  residuals: points,
  /** `share` is that of the rows which are called positive. */
  thresholds: z
    .array(z.object({ threshold: z.number(), share: z.number(), precision: z.number(), recall: z.number() }))
    .nullish(),
  /** A segment with neither a level nor a range holds the missing values. */
  segments: z.array(
    z.object({
      column: z.string(),
      level: z.string().optional(),
      low: z.number().optional(),
      high: z.number().optional(),
      rows: z.int(),
      ratio: z.number(),
    }),
  ),
});

/** All in the metric's units, and signed as the metric is. */
export const estimatePartsSchema = z.object({
  rows: z.int(),
  /** The standard error of the score on that many rows. */
  error: z.number(),
  /** What the score owes to picking the best of many models, to stopping early, and to fitting the last step. */
  selection: z.number(),
  stopping: z.number(),
  rule: z.number(),
  /** What is left of the lead over chance, where the solution does not surely beat a constant. */
  doubt: z.number().optional(),
  /** In a forecast: what it owes to backtests with less history than the final fit has, or in another season. */
  history: z.number().optional(),
  /** What test gains from the mean of the folds' models. */
  averaging: z.number(),
});
export type EstimateParts = z.infer<typeof estimatePartsSchema>;

export const intervalSchema = z.object({ value: z.number(), low: z.number(), high: z.number() });
export type Interval = z.infer<typeof intervalSchema>;

export const explanationSchema = z.object({
  rows: z.int(),
  /** The rise in loss when a column is shuffled, and its standard error, as shares of the loss. The greatest first. */
  importance: z.array(z.object({ column: z.string(), rise: z.number(), error: z.number() })),
  /** The mean of one of the first target's outputs, at each of some values of a column. */
  effects: z.array(
    z.object({
      column: z.string(),
      output: z.int(),
      values: z.array(z.union([z.string(), z.number()])),
      means: z.array(z.number()),
    }),
  ),
});
export type Explanation = z.infer<typeof explanationSchema>;
