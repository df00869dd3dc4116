import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";
import { listed } from "../core/lists.js";
import type { Spelling } from "./reading/spellings.js";
import { spellingSchema } from "./reading/spellings.js";

export const columnSchema = z.object({
  name: z.string(),
  kind: z.enum(["number", "category", "text", "datetime", "id", "ignored"]),
  /** Why it is an id or is ignored. */
  reason: z.string().optional(),
  /** How train spells it. Absent for a column that no model sees. */
  spelling: spellingSchema.optional(),
  /** The side file that it comes from, if it is not train's own. */
  from: z.string().optional(),
  /** For a measure of a side table: the idea in which it is judged, before any model gets it. */
  idea: z.string().optional(),
  /** Its header, where `name` had to differ from that to be unique. */
  header: z.string().optional(),
  /** The column of the file that it is read from, where that has another name. */
  source: z.string().optional(),
});
export type Column = z.infer<typeof columnSchema>;
export type TypedColumn = Column & { spelling: Spelling };

export const instantName = (column: string): string => `instant(${column})`;

export const isTyped = (column: Column): column is TypedColumn => column.spelling !== undefined;

export const lacksColumns = (file: string, missing: readonly string[]): FoldwiseError =>
  new FoldwiseError("COLUMN_NOT_FOUND", {
    problem: `${file} lacks ${listed(missing)}, which the model was trained on.`,
    remedy: "Add what is missing; an empty column counts as unknown values.",
  });
