import { resolve } from "node:path";
import { overridesOf, withCompetition } from "./pipeline/load.js";
import { predictFile } from "./pipeline/predict.js";
import { startRun } from "./pipeline/start.js";
import { inspectionOf } from "./reporting/inspection.js";
import type { Inspection, Prediction, RunResult } from "./reporting/results.js";
import { resolveSettings } from "./run/settings.js";

export { FoldwiseError } from "./run/errors.js";
export type { Inspection, Prediction, RunResult };

/** Each is the flag of the same name; see docs/cli.md. */
export interface InspectOptions {
  /** A YAML file of settings. The library reads no file unless it is named. */
  config?: string;
  target?: string | string[];
  id?: string;
  metric?: string;
  positive?: string;
  validation?: string;
  drop?: string | string[];
  dateOrder?: "dmy" | "mdy";
}

export interface SolveOptions extends InspectOptions {
  /** Seconds, or text such as "90s" or "10m", counted from the call. */
  time?: number | string;
  artifacts?: string;
  models?: string | string[];
  folds?: number;
  seed?: number;
  workers?: number;
  knowledge?: string;
  /** False leaves a Kaggle competition's submission unsent. */
  submit?: boolean;
  /** False ignores any LLM that the environment names. */
  llm?: boolean;
  maxTokens?: number;
  private?: boolean;
  hint?: string | string[];
  replay?: string;
  allowUnsandboxed?: boolean;
  /** Ends the run early. It then resolves with the status "interrupted" and the best submission so far. */
  signal?: AbortSignal;
  /** Lines about a first-time install, for display. */
  onProgress?: (line: string) => void;
}

export interface PredictOptions {
  /** The CSV file to write. */
  out: string;
  config?: string;
}

/** What Foldwise makes of a folder, with no training and no Python. Bad input rejects with a FoldwiseError. */
export async function inspect(folder: string, { config, ...options }: InspectOptions = {}): Promise<Inspection> {
  const overrides = overridesOf(resolveSettings(options, process.env, config));
  return withCompetition(resolve(folder), overrides, async (competition) => inspectionOf(competition));
}

/** Runs the whole pipeline. Bad input rejects with a FoldwiseError; a run that trained nothing resolves as "failed". */
export async function solve(
  competition: string,
  { config, signal, onProgress, ...options }: SolveOptions = {},
): Promise<RunResult> {
  const settings = resolveSettings(options, process.env, config);
  return startRun({ competition, settings, signal, onProgress, startedAt: performance.now() });
}

/** Predicts the rows of `file` with a finished run, in the layout of its submission. */
export async function predict(run: string, file: string, { out, config }: PredictOptions): Promise<Prediction> {
  return predictFile({ run, file, out, settings: resolveSettings({}, process.env, config) });
}
