import { z } from "zod";
import { columnSchema } from "../columns.js";

/** One of the tables that a log is put together from. The first gives it its rows, and the others are looked up. */
const partSchema = z.object({
  file: z.string(),
  files: z.array(z.string()),
  /** As they are named in its typed table. */
  columns: z.array(columnSchema),
  /** The earlier part whose `column` holds this one's `key`, and the share of the log's rows that find theirs. */
  link: z
    .object({ part: z.int(), column: z.string(), key: z.string(), isLoose: z.boolean(), matched: z.number() })
    .optional(),
});
export type Part = z.infer<typeof partSchema>;

export const STATS = [
  "count",
  "sum",
  "rate",
  "mean",
  "share",
  "min",
  "max",
  "latest",
  "since last",
  "since first",
] as const;
const measureSchema = z.object({
  stat: z.enum(STATS),
  /** Its place among the log's values. */
  value: z.int().optional(),
  level: z.string().optional(),
  /** How far back it looks, in the units of the time. With none, it takes all that came before. A rate takes all, and is for this long. */
  window: z.number().optional(),
});
export type Measure = z.infer<typeof measureSchema>;

/** A table with many rows for a key. Its lookup holds those rows: key0.., moment and value0... */
export const logSchema = z.object({
  parts: z.array(partSchema),
  /** SQL over the parts, as part0, part1... */
  keys: z.array(z.string()),
  moment: z.string().optional(),
  values: z.array(z.string()),
  /** One for each of the join's columns. */
  measures: z.array(measureSchema),
  /** How much later than its own date an event's moment is. */
  delay: z.number(),
  /** The units of the time in which "since" is told. */
  unit: z.number(),
  /** How far past the log's end a row may lie before the log counts as out of date for it. */
  patience: z.number(),
});
export type Log = z.infer<typeof logSchema>;
