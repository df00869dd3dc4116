import { z } from "zod";
import { coverage, names, text, whole } from "../core/setting-types.js";
import { nodeSchema } from "../solution/graph.js";

/** A program and its arguments. No shell reads it; as one string, it is split at spaces outside quotes. */
const command = z
  .union([
    z.array(text),
    z
      .string()
      .transform((line) =>
        [...line.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([word, double, single]) => double ?? single ?? word),
      ),
  ])
  .refine((words) => words.some((word) => word.includes("{submission}")), "expected a command that names {submission}");

/** The settings that describe a competition rather than a run.  */
export const taskSettingsSchema = z.strictObject({
  formatVersion: z.literal(1).optional(),
  target: names.optional(),
  id: text.optional(),
  metric: text.optional(),
  positive: text.optional(),
  validation: text.optional(),
  gap: text.optional(),
  drop: names.optional(),
  dateOrder: z.enum(["dmy", "mdy"]).optional(),
  encoding: text.optional(),
  sheet: text.optional(),
  group: text.optional(),
  weight: text.optional(),
  horizon: whole(1, 100_000).optional(),
  series: names.optional(),
  interval: coverage.optional(),
  extraTrain: text.optional(),
  outcomes: names.optional(),
  files: z.strictObject({ train: names.optional(), test: text.optional(), sample: text.optional() }).optional(),
  split: z.strictObject({ column: text, cutoff: text, until: text.optional() }).optional(),
  joins: z
    .array(
      z.strictObject({
        file: text,
        on: z.union([names, z.record(z.string(), text)]).optional(),
        to: text.optional(),
        time: text.optional(),
        before: z.union([z.literal(false), text]).optional(),
      }),
    )
    .optional(),
  evaluator: z.strictObject({ command, higherIsBetter: z.boolean() }).optional(),
  checker: z.strictObject({ command }).optional(),
  baseline: z
    .strictObject({
      graph: z.array(nodeSchema).min(2),
      score: z.number().optional(),
      tolerance: z.number().min(0).optional(),
    })
    .optional(),
});
export type TaskSettings = z.output<typeof taskSettingsSchema>;
