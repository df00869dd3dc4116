import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { isTyped, typingSql } from "../competition/columns.js";
import { applyJoins, lookupName } from "../competition/joins/join.js";
import { parseMetric } from "../competition/metrics.js";
import { Database, pathLiteral } from "../competition/reading/database.js";
import { FileReader } from "../competition/reading/file-reader.js";
import { matchName, readTextTable } from "../competition/reading/text-table.js";
import { type SavedSchema, savedSchema } from "../competition/saved-schema.js";
import { readDecisions, renderSubmission, toCsv } from "../competition/submission-file.js";
import { keySql, keysQuery } from "../competition/submission-format.js";
import { JobFailure, RESULTS, sandboxPolicy } from "../execution/jobs.js";
import { LocalPool } from "../execution/local-pool.js";
import { usableCores } from "../execution/machine.js";
import { preparePython } from "../execution/python-environment.js";
import type { Prediction } from "../reporting/results.js";
import { FILES, lookupFile, RunFolder } from "../run/artifacts.js";
import { FoldwiseError } from "../run/errors.js";
import { listed, range } from "../run/lists.js";
import type { Settings } from "../run/settings.js";
import { needsTorch } from "../solution/operators/models.js";
import { savedSolution } from "../solution/saved.js";

export interface PredictRequest {
  run: string;
  file: string;
  out: string;
  settings: Settings;
  onProgress?: ((line: string) => void) | undefined;
}

const LONGEST_SECONDS = 86_400;

/** Types new rows as the run typed its own, and writes them where the runtime can read them. */
async function prepareRows(run: RunFolder, file: string, schema: SavedSchema, parquet: string) {
  const db = await Database.open();
  try {
    const table = await readTextTable(db, "rows_text", file);
    const columns = schema.columns.filter(isTyped).filter(({ from }) => from === undefined);
    const missing = columns.map(({ name }) => name).filter((name) => !matchName(name, table.header));
    if (missing.length > 0) {
      throw new FoldwiseError("COLUMN_NOT_FOUND", {
        problem: `${table.file} lacks ${listed(missing)}, which the model was trained on.`,
        remedy: "Add what is missing; an empty column counts as unknown values.",
      });
    }
    const { select, warnings } = await typingSql(await FileReader.open(db, table), columns);
    await db.run(`CREATE TABLE typed AS SELECT ${select} FROM ${table.name}`);
    for (const index of schema.joins.keys()) {
      await db.run(
        `CREATE TABLE ${lookupName(index)} AS FROM read_parquet(${pathLiteral(run.require(lookupFile(index)))}, hive_partitioning = false)`,
      );
    }
    await applyJoins(db, "typed", schema.joins);
    await db.copyToParquet("FROM typed", parquet);
    for (const field of schema.fields) {
      if (field.holds === "key" && field.from && !keySql(table, field))
        warnings.push(`${table.file} has no "${field.from}", so its rows are numbered from 0.`);
    }
    const query = keysQuery(table, schema.fields);
    return {
      format: { fields: schema.fields, keys: await db.columns<string>(query), keySql: query, order: range(table.rows) },
      warnings,
    };
  } finally {
    db.close();
  }
}

export async function predictFile({ settings, onProgress, ...paths }: PredictRequest): Promise<Prediction> {
  const run = new RunFolder(resolve(paths.run));
  const schema = run.readJson(FILES.schema, savedSchema);
  const model = run.require(FILES.model, "Finish the run first: foldwise resume RUN");
  const out = resolve(paths.out);
  if (out === resolve(paths.file)) {
    throw new FoldwiseError("SETTING_INVALID", {
      problem: `--out is ${out}, which would overwrite the rows to predict.`,
      remedy: "Name another file.",
    });
  }
  const scratch = mkdtempSync(join(tmpdir(), "foldwise-"));
  let pool: LocalPool | undefined;
  try {
    const job = {
      kind: "predict",
      seconds: LONGEST_SECONDS,
      model,
      table: join(scratch, "rows.parquet"),
      file: join(scratch, "decisions.f64"),
      sandbox: sandboxPolicy(settings),
    } as const;
    const { format, warnings } = await prepareRows(run, paths.file, schema, job.table);
    const extras = run.readJson(FILES.solution, savedSolution).nodes.some(({ type }) => needsTorch(type))
      ? (["torch"] as const)
      : [];
    const python = await preparePython({ interpreter: settings.python, extras, onProgress });
    pool = new LocalPool(1, { python, threads: settings.workers ?? usableCores(), onOutput: () => {} });
    const { width } = RESULTS.predict.parse(await pool.run(job));
    const records = renderSubmission(
      format,
      { targets: schema.targets, metric: parseMetric(schema.metric) },
      readDecisions(job.file, width),
    );
    mkdirSync(dirname(out), { recursive: true });
    await writeFileAtomic(out, toCsv(records));
    return { formatVersion: 1, out, rows: format.order.length, warnings };
  } catch (error) {
    if (!(error instanceof JobFailure)) throw error;
    throw new FoldwiseError("PREDICT_FAILED", {
      problem: `${run.path(FILES.model)} could not predict: ${error.message}`,
      remedy: "Check that the run folder was copied whole.",
      exitCode: 1,
    });
  } finally {
    pool?.close();
    rmSync(scratch, { recursive: true, force: true });
  }
}
