import { statSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { z } from "zod";
import type { Competition } from "../competition/competition.js";
import { type Database, pathLiteral } from "../competition/reading/database.js";
import { fieldsSchema } from "../competition/submission-format.js";
import { targetSchema } from "../competition/task.js";
import { savedSolution } from "../solution/saved.js";
import type { Dataset } from "./dataset.js";

/** What foldwise_runtime/standalone.py needs to get from the raw files to the typed tables, and back to a submission. */
const setupSchema = z.object({
  /** Each SQL variable's file. The size tells two of one name apart. */
  files: z.record(
    z.string(),
    z.object({ name: z.string(), bytes: z.int(), encoding: z.string().optional(), sheet: z.string().optional() }),
  ),
  tables: z.record(z.string(), z.string()),
  dataset: z.record(z.string(), z.unknown()),
  /** Folds by rows, gzipped, in base64: 1 where a row trains and 2 where it validates. */
  folds: z.string(),
  keys: z.string(),
  /** Null when the submission is in test's order. */
  order: z.array(z.int()).nullable(),
  fields: fieldsSchema,
  targets: z.array(targetSchema),
  takes: z.string(),
});

const stepSchema = z.object({
  id: z.string(),
  type: z.string(),
  inputs: z.array(z.string()),
  params: z.record(z.string(), z.unknown()),
  readsLabel: z.boolean(),
  columns: z.array(z.object({ name: z.string(), kind: z.string() })),
});
export type RecipeStep = z.infer<typeof stepSchema>;

/** recipe.json: enough to retrain the solution with no Foldwise. Its steps hold params as the runtime takes them. */
export const recipeSchema = z.object({
  formatVersion: z.literal(1),
  sql: z.array(z.string()),
  setup: setupSchema,
  steps: z.array(stepSchema),
  copies: savedSolution.shape.copies,
});
export type Recipe = z.infer<typeof recipeSchema>;
export type Loading = Pick<Recipe, "sql" | "setup">;

/** How the tables were just read, with the files as variables. */
export function loadingOf(db: Database, competition: Competition, { folds, spec, selects }: Dataset): Loading {
  const { rows, submission, task, folder } = competition;
  const inputs = [...db.inputs].map(([read, input], index) => ({ variable: `file_${index + 1}`, read, ...input }));
  const nameOf = (path: string) => {
    const inside = relative(folder, path);
    return inside === "" || inside.startsWith("..") || isAbsolute(inside) ? path.replace(/.*[/\\]/, "") : inside;
  };
  const roles = new Uint8Array(folds.length * rows.train);
  for (const [index, { train, valid }] of folds.entries()) {
    for (const row of train) roles[index * rows.train + row] = 1;
    for (const row of valid) roles[index * rows.train + row] = 2;
  }
  return {
    sql: db.statements.map((statement) =>
      inputs.reduce(
        (sql, { variable, read }) => sql.replaceAll(pathLiteral(read), `getvariable('${variable}')`),
        statement,
      ),
    ),
    setup: {
      files: Object.fromEntries(
        inputs.map(({ variable, given, encoding, sheet }) => [
          variable,
          { name: nameOf(given), bytes: statSync(given).size, encoding, sheet },
        ]),
      ),
      tables: selects,
      dataset: spec,
      folds: gzipSync(roles, { level: 1 }).toString("base64"),
      keys: submission.keySql,
      order:
        submission.order.length >= rows.test && submission.order.every((row, position) => row === position)
          ? null
          : submission.order,
      fields: submission.fields,
      targets: task.targets,
      takes: task.metric.takes,
    },
  };
}
