import { statSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { z } from "zod";
import type { Competition } from "../competition/competition.js";
import { type Database, pathLiteral } from "../competition/reading/database.js";
import { fieldsSchema, keysQuery } from "../competition/submission-format.js";
import { targetSchema } from "../competition/task.js";
import { savedSolution } from "../solution/saved.js";
import type { Dataset } from "./dataset.js";

/** What an export needs to get from the raw files to the typed tables, and back to a submission. */
const setupSchema = z.object({
  /** Each SQL variable's file. */
  files: z.record(
    z.string(),
    z.object({
      name: z.string(),
      bytes: z.int(),
      encoding: z.string().optional(),
      sheet: z.string().optional(),
      layout: z.object({ header: z.array(z.string()), skip: z.int(), separator: z.string() }).optional(),
    }),
  ),
  tables: z.record(z.string(), z.string()),
  dataset: z.record(z.string(), z.unknown()),
  /** Folds by rows, gzipped, in base64: 1 where a row trains and 2 where it validates. */
  folds: z.string(),
  keys: z.string(),
  /** The same keys as test has them, by which the sample's rows are found in any test file. */
  testKeys: z.string().optional(),
  /** Counts the rows of the train file that are left out for their labels. */
  unlabelled: z.string().optional(),
  isByPosition: z.boolean().optional(),
  /** Whether the sample has fewer rows than test. */
  isPartial: z.boolean().optional(),
  /** What an earlier release stored in place of `testKeys`: each sample row's row in test. */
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
  perFold: z.boolean().optional(),
  columns: z.array(z.object({ name: z.string(), kind: z.string(), sources: z.array(z.string()).optional() })),
});
export type RecipeStep = z.infer<typeof stepSchema>;

/** recipe.json: enough to retrain the solution with no Foldwise. Its steps hold params as the runtime takes them. */
export const recipeSchema = z.object({
  formatVersion: z.literal(1),
  sql: z.array(z.string()),
  setup: setupSchema,
  steps: z.array(stepSchema),
  copies: savedSolution.shape.copies,
  /** The table's columns that the solution reads, the most important first. */
  columns: z.array(z.object({ name: z.string(), kind: z.string() })).optional(),
  /** For one yes-or-no target, the probability above which it is called yes. */
  threshold: z.number().nullish(),
  /** The version of each library that the model was saved with, by the name that it is imported by. */
  libraries: z.record(z.string(), z.string()).optional(),
});
export type Recipe = z.infer<typeof recipeSchema>;
export type Loading = Pick<Recipe, "sql" | "setup">;

/** How the tables were just read, with the files as variables. */
export function loadingOf(db: Database, competition: Competition, { folds, spec, selects }: Dataset): Loading {
  const { rows, submission, task, folder, trainText, testText } = competition;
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
        inputs.map(({ variable, given, encoding, sheet, layout }) => [
          variable,
          { name: nameOf(given), bytes: statSync(given).size, encoding, sheet, layout },
        ]),
      ),
      tables: selects,
      dataset: spec,
      folds: gzipSync(roles, { level: 1 }).toString("base64"),
      keys: submission.keySql,
      testKeys: keysQuery(testText, submission.fields),
      unlabelled: `SELECT count(*) - (SELECT count(source) FROM labels) FROM ${trainText.name}`,
      isByPosition: submission.isByPosition ?? false,
      isPartial: submission.order.length < rows.test,
      order: null,
      fields: submission.fields,
      targets: task.targets,
      takes: task.metric.takes,
    },
  };
}
