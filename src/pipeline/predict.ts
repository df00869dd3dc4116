import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { parseMetric } from "../competition/metrics.js";
import { savedSchema } from "../competition/saved-schema.js";
import { readDecisions, renderSubmission, toCsv } from "../competition/submission-file.js";
import { commandFor } from "../core/command-line.js";
import { FoldwiseError } from "../core/errors.js";
import { atExit } from "../core/exit.js";
import { FILES, RunFolder } from "../core/run-folder.js";
import { JobFailure, RESULTS, sandboxPolicy } from "../execution/jobs.js";
import { LocalPool } from "../execution/local-pool.js";
import { usableCores } from "../execution/machine.js";
import { preparePython } from "../execution/python-environment.js";
import { extrasOf } from "../families/index.js";
import type { Prediction } from "../reporting/results.js";
import { requestSchema } from "../settings/request.js";
import { parseSettings, type Settings } from "../settings/settings.js";
import { savedSolution } from "../solution/saved.js";
import { prepareRows } from "./new-rows.js";

export interface PredictRequest {
  run: string;
  file: string;
  out: string;
  settings: Settings;
  onProgress?: ((line: string) => void) | undefined;
}

const LONGEST_SECONDS = 86_400;

export async function predictFile({ settings, onProgress, ...paths }: PredictRequest): Promise<Prediction> {
  const run = new RunFolder(resolve(paths.run));
  const schema = run.readJson(FILES.schema, savedSchema);
  const model = run.require(FILES.model, `Finish the run first: ${commandFor("resume", run.root)}`);
  const out = resolve(paths.out);
  if (out === resolve(paths.file)) {
    throw new FoldwiseError("SETTING_INVALID", {
      problem: `--out is ${out}, which would overwrite the rows to predict.`,
      remedy: "Name another file.",
    });
  }
  const scratch = mkdtempSync(join(tmpdir(), "foldwise-"));
  const tidy = () => rmSync(scratch, { recursive: true, force: true });
  const forget = atExit(tidy);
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
    const { format, warnings } = await prepareRows(
      run,
      paths.file,
      { ...schema, encoding: settings.encoding ?? schema.encoding, sheet: settings.sheet ?? schema.sheet },
      job.table,
    );
    const types = run.readJson(FILES.solution, savedSolution).nodes.map(({ type }) => type);
    const pretrained =
      settings.pretrained ?? parseSettings(run.readJson(FILES.request, requestSchema).settings).pretrained;
    const extras = extrasOf(types);
    const python = await preparePython({ interpreter: settings.python, extras, onProgress });
    pool = new LocalPool(1, { python, threads: settings.workers ?? usableCores(), pretrained, onOutput: () => {} });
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
    forget();
    tidy();
  }
}
