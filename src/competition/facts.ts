import { z } from "zod";
import { columnSchema } from "./columns.js";
import type { Competition } from "./competition.js";
import { VALIDATION_KINDS } from "./detection/validation.js";
import { joinSchema } from "./joins/join.js";
import { asExternal, parseMetric } from "./metrics.js";
import type { Profile } from "./profile.js";
import { forecastSchema } from "./series/forecast.js";
import { targetSchema } from "./task.js";

/** What is known of a competition, without its rows. Reports are made from this and the ledger. */
export type Facts = Pick<
  Competition,
  "folder" | "task" | "id" | "validation" | "findings" | "rows" | "columns" | "joins" | "profile" | "warnings"
>;

const finding = z
  .object({ reason: z.string(), isGuess: z.boolean() })
  .transform((found) => ({ ...found, value: undefined }));

const metric = z
  .object({ name: z.string(), higherIsBetter: z.boolean(), isExternal: z.boolean() })
  .transform(({ name, higherIsBetter, isExternal }) =>
    isExternal ? asExternal(parseMetric(name), higherIsBetter) : parseMetric(name),
  );

/** competition.json */
export const factsSchema = z.object({
  formatVersion: z.literal(1),
  folder: z.string(),
  task: z.object({
    targets: z.array(targetSchema),
    metric,
    lowestLabel: z.number(),
    group: z.string().optional(),
    interval: z.number().optional(),
  }),
  id: z.string(),
  validation: z.object({
    kind: z.enum(VALIDATION_KINDS),
    forecast: forecastSchema.optional(),
    gap: z.number().optional(),
    entity: z.string().optional(),
  }),
  findings: z.object({
    targets: finding,
    id: finding,
    metric: finding,
    validation: finding,
    group: finding.optional(),
  }),
  joins: z.array(joinSchema),
  rows: z.object({ train: z.int(), test: z.int(), outside: z.int() }),
  columns: z.array(columnSchema),
  // Only ever shown, so it is not checked field by field.
  profile: z.custom<Profile>(
    (profile) => z.object({ columns: z.array(z.object()), targets: z.array(z.object()) }).safeParse(profile).success,
  ),
  warnings: z.array(z.string()),
});

export function savedFacts({
  folder,
  task,
  id,
  validation,
  findings,
  rows,
  columns,
  joins,
  profile,
  warnings,
}: Facts): object {
  const reasons = Object.entries(findings).map(([name, found]) => [name, { ...found, value: undefined }]);
  return {
    formatVersion: 1,
    folder,
    task: {
      ...task,
      metric: {
        name: task.metric.name,
        higherIsBetter: task.metric.higherIsBetter,
        isExternal: task.metric.isExternal ?? false,
      },
    },
    joins,
    id,
    validation: {
      kind: validation.kind,
      ...(validation.twins && { twins: true }),
      forecast: validation.forecast,
      gap: validation.gap,
      entity: validation.entity,
    },
    findings: Object.fromEntries(reasons),
    rows,
    columns,
    profile,
    warnings,
  };
}
