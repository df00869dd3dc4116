import { existsSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { parseMetric } from "../competition/metrics.js";
import { type SavedSchema, savedSchema } from "../competition/saved-schema.js";
import { readDecisions, toCsv } from "../competition/submission-file.js";
import { commandFor } from "../core/command-line.js";
import { FoldwiseError } from "../core/errors.js";
import { atExit } from "../core/exit.js";
import { FILES, RunFolder } from "../core/run-folder.js";
import { JobFailure, type JobInputs, type JobResult, RESULTS, sandboxPolicy } from "../execution/jobs.js";
import { LocalPool } from "../execution/local-pool.js";
import { usableCores } from "../execution/machine.js";
import { preparePython } from "../execution/python-environment.js";
import { extrasOf } from "../families/index.js";
import { asSaved, estimateOf, openRun, requireFitted, storedWarnings } from "../reporting/record.js";
import type { Prediction } from "../reporting/results.js";
import { requestSchema } from "../settings/request.js";
import { parseSettings, type Settings } from "../settings/settings.js";
import { savedSolution } from "../solution/saved.js";
import { prepareRows } from "./new-rows.js";
import { predictionRecords, requireFit, type Wanted, wantsProbabilities } from "./prediction-file.js";

export interface PredictRequest extends Wanted {
  run: string;
  file: string;
  out: string;
  /** Columns of the file to copy out. */
  keep?: readonly string[] | undefined;
  /** A folder of newer side tables. */
  data?: string | undefined;
  settings: Settings;
  onProgress?: ((line: string) => void) | undefined;
}

const LONGEST_SECONDS = 86_400;

const settingsOf = (run: RunFolder): Settings => parseSettings(run.readJson(FILES.request, requestSchema).settings);

/** A run of an earlier release has its weight and its group in other files. */
function schemaFor(run: RunFolder, { encoding, sheet }: Settings): SavedSchema {
  const schema = run.readJson(FILES.schema, savedSchema);
  const roles = schema.labels
    ? {}
    : { weight: settingsOf(run).weight, group: openRun(run.root).competition.task.group };
  return { ...schema, ...roles, encoding: encoding ?? schema.encoding, sheet: sheet ?? schema.sheet };
}

async function runModel(
  run: RunFolder,
  input: JobInputs["predict"],
  { settings, onProgress }: PredictRequest,
): Promise<JobResult<"predict">> {
  const extras = extrasOf(run.readJson(FILES.solution, savedSolution).nodes.map(({ type }) => type));
  const pool = new LocalPool(1, {
    python: await preparePython({ interpreter: settings.python, extras, onProgress }),
    threads: settings.workers ?? usableCores(),
    pretrained: settings.pretrained ?? settingsOf(run).pretrained,
    onOutput: () => {},
  });
  try {
    const job = { kind: "predict", seconds: LONGEST_SECONDS, ...input } as const;
    return RESULTS.predict.parse(await pool.run(job));
  } catch (error) {
    if (!(error instanceof JobFailure)) throw error;
    const [, lack] = /^OldModel: (.*)/.exec(error.message) ?? [];
    throw new FoldwiseError("PREDICT_FAILED", {
      problem: lack
        ? `An earlier release saved ${input.model}, so ${lack}.`
        : `${input.model} could not predict: ${error.message}`,
      remedy: lack
        ? `Save it anew: ${commandFor("resume", run.root, "--time", "1m")}`
        : "Check that the run folder was copied whole.",
      exitCode: 1,
    });
  } finally {
    pool.close();
  }
}

function scoreOf(run: RunFolder, schema: SavedSchema, { scored }: JobResult<"predict">): Partial<Prediction> {
  if (!scored || scored.score === null) return {};
  const expected = existsSync(run.path(FILES.events)) ? estimateOf(asSaved(openRun(run.root)))?.interval : null;
  return { score: scored.score, metric: schema.metric, scoredRows: scored.rows, expectedScore: expected ?? null };
}

export async function predictFile(request: PredictRequest): Promise<Prediction> {
  const run = new RunFolder(resolve(request.run));
  requireFitted(run);
  const schema = schemaFor(run, request.settings);
  const model = run.require(FILES.model, `Finish the run first: ${commandFor("resume", run.root)}`);
  const out = resolve(request.out);
  if (out === resolve(request.file)) {
    throw new FoldwiseError("SETTING_INVALID", {
      problem: `--out is ${out}, which would overwrite the rows to predict.`,
      remedy: "Name another file.",
    });
  }
  requireFit(request, schema);
  const scratch = mkdtempSync(join(tmpdir(), "foldwise-"));
  const tidy = () => rmSync(scratch, { recursive: true, force: true });
  const forget = atExit(tidy);
  try {
    const { format, kept, table, labels, history, ...rows } = await prepareRows(
      run,
      schema,
      { ...request, horizon: request.settings.horizon },
      scratch,
    );
    const file = join(scratch, "values.f64");
    const asked = { probabilities: wantsProbabilities(request), explain: request.explain ?? false };
    const sandbox = sandboxPolicy(request.settings);
    const result = await runModel(run, { model, table, labels, history, file, sandbox, ...asked }, request);
    const predicted = { format, kept, values: readDecisions(file, result.width), reasons: result.reasons };
    mkdirSync(dirname(out), { recursive: true });
    await writeFileAtomic(out, toCsv(predictionRecords(predicted, schema, request)));

    const warnings = [
      ...storedWarnings(run),
      ...rows.warnings,
      ...(result.isProfiled ? [] : rows.unseenLevels),
      ...result.warnings,
    ];
    if (result.scored?.score === null)
      warnings.push(`${parseMetric(schema.metric).title} is undefined on the file's labels, so there is no score.`);
    return { formatVersion: 1, out, rows: format.order.length, ...scoreOf(run, schema, result), warnings };
  } finally {
    forget();
    tidy();
  }
}
