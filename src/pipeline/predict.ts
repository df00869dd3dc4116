import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { isTyped, typingSql } from "../competition/columns.js";
import { parseMetric } from "../competition/metrics.js";
import { Database } from "../competition/reading/database.js";
import { FileReader } from "../competition/reading/file-reader.js";
import { matchName, readTextTable } from "../competition/reading/text-table.js";
import { type SavedSchema, savedSchema } from "../competition/saved-schema.js";
import { readDecisions, renderSubmission, toCsv } from "../competition/submission-file.js";
import { readCells } from "../competition/submission-format.js";
import { copyToParquet } from "../execution/dataset.js";
import { JobFailure, RESULTS, sandboxPolicy } from "../execution/jobs.js";
import { LocalPool, usableCores } from "../execution/local-pool.js";
import { preparePython } from "../execution/python-environment.js";
import type { Prediction } from "../reporting/results.js";
import { FILES, RunFolder } from "../run/artifacts.js";
import { FoldwiseError } from "../run/errors.js";
import { listed, range } from "../run/lists.js";
import type { Settings } from "../run/settings.js";

export interface PredictRequest {
  run: string;
  file: string;
  out: string;
  settings: Settings;
  onProgress?: ((line: string) => void) | undefined;
}

const LONGEST_SECONDS = 86_400;

/** Types new rows as the run typed its own, and writes them where the runtime can read them. */
async function prepareRows(file: string, schema: SavedSchema, parquet: string) {
  if (!existsSync(file))
    throw new FoldwiseError("FILE_NOT_FOUND", {
      problem: `${file} does not exist.`,
      remedy: "Pass the table of rows to predict.",
    });
  const db = await Database.open();
  try {
    const table = await readTextTable(db, "rows_text", file);
    const columns = schema.columns.filter(isTyped);
    const missing = columns.map(({ name }) => name).filter((name) => !matchName(name, table.header));
    if (missing.length > 0) {
      throw new FoldwiseError("COLUMN_NOT_FOUND", {
        problem: `${table.file} lacks ${listed(missing)}, which the model was trained on.`,
        remedy: "Add what is missing; an empty column counts as unknown values.",
      });
    }
    const { select, warnings } = await typingSql(await FileReader.open(db, table), columns);
    await copyToParquet(db, `SELECT ${select} FROM ${table.name}`, parquet);
    const keys: string[][] = [];
    for (const field of schema.fields) {
      if (field.holds !== "key") continue;
      const column = matchName(field.from ?? field.name, table.header);
      if (!column)
        warnings.push(`${table.file} has no "${field.from ?? field.name}", so its rows are numbered from 0.`);
      keys.push(await readCells({ db }, table, column));
    }
    return { format: { fields: schema.fields, keys, order: range(table.rows) }, warnings };
  } finally {
    db.close();
  }
}

export async function predictFile({ settings, onProgress, ...paths }: PredictRequest): Promise<Prediction> {
  const run = new RunFolder(resolve(paths.run));
  const schema = run.readJson(FILES.schema, savedSchema);
  const model = run.require(FILES.model);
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
    const { format, warnings } = await prepareRows(paths.file, schema, job.table);
    const python = await preparePython({ interpreter: settings.python, onProgress });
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
