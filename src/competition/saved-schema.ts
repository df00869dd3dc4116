import { z } from "zod";
import { columnSchema } from "./columns.js";
import type { Competition } from "./competition.js";
import { joinSchema } from "./joins/join.js";
import { labelReadingSchema } from "./label-reading.js";
import { forecastSchema } from "./series/forecast.js";
import { fieldsSchema } from "./submission-format.js";
import { targetSchema } from "./task.js";
import type { TaskSettings } from "./task-settings.js";

/** schema.json: how a run read its tables and wrote its submission, so that `predict` can do the same. */
export const savedSchema = z.object({
  formatVersion: z.literal(1),
  columns: z.array(columnSchema),
  targets: z.array(targetSchema),
  metric: z.string(),
  fields: fieldsSchema,
  joins: z.array(joinSchema),
  encoding: z.string().optional(),
  sheet: z.string().optional(),
  /** The id whose rows have one answer between them. */
  pooledBy: z.string().optional(),
  /** For each target. A run that lacks these lacks the fields below too. */
  labels: z.array(labelReadingSchema).optional(),
  /** The columns that go with the labels. */
  weight: z.string().optional(),
  group: z.string().optional(),
  fold: z.string().optional(),
  outcomes: z.array(z.string()).optional(),
  interval: z.number().optional(),
  forecast: forecastSchema.optional(),
});
export type SavedSchema = z.infer<typeof savedSchema>;

export function schemaOf(
  { columns, task, submission, joins, labels, weight, validation, outcomes }: Competition,
  { encoding, sheet }: TaskSettings,
): SavedSchema {
  return {
    formatVersion: 1,
    columns,
    targets: task.targets,
    metric: task.metric.name,
    fields: submission.fields,
    joins,
    encoding,
    sheet,
    pooledBy: submission.pooledBy,
    labels,
    weight,
    group: task.group,
    fold: validation.foldColumn,
    outcomes,
    interval: task.interval,
    forecast: validation.forecast,
  };
}
