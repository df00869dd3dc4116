import { inspecting } from "./pipeline/load.js";
import { predictFile } from "./pipeline/predict.js";
import { startRun } from "./pipeline/start.js";
import { inspectionOf } from "./reporting/inspection.js";
import type { Inspection, Prediction, RunResult } from "./reporting/results.js";
import { resolveSettings } from "./settings/settings.js";

export { FoldwiseError } from "./core/errors.js";
export type { Inspection, Prediction, RunResult };

/** What the default export of a competition's task.ts may hold; see docs/tasks.md. */
export interface Task {
  target?: string | string[];
  id?: string;
  metric?: string;
  positive?: string;
  validation?: string;
  gap?: string | number;
  drop?: string | string[];
  dateOrder?: "dmy" | "mdy";
  encoding?: string;
  sheet?: string;
  group?: string;
  weight?: string;
  horizon?: number;
  series?: string | string[];
  interval?: number;
  extraTrain?: string;
  outcomes?: string | string[];
  files?: { train?: string | string[]; test?: string; sample?: string };
  split?: { column: string; cutoff: string | number; until?: string | number };
  joins?: {
    file: string;
    on?: string | string[] | Record<string, string>;
    to?: string;
    time?: string;
    before?: string | false;
  }[];
  evaluator?: { command: string | string[]; higherIsBetter: boolean };
  checker?: { command: string | string[] };
  baseline?: {
    graph: { id: string; type: string; inputs?: string[]; params?: Record<string, unknown> }[];
    score?: number;
    tolerance?: number;
  };
}

/** Each is the setting of the same name; see docs/cli.md. */
export interface InspectOptions extends Task {
  /** A YAML file of settings. The library does not look for one in the working folder. */
  config?: string;
  task?: string;
}

export interface SolveOptions extends InspectOptions {
  /** Seconds, or text such as "90s" or "10m", counted from the call. */
  time?: number | string;
  artifacts?: string;
  output?: string;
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
  iterations?: number;
  parallelism?: number;
  from?: string;
  features?: string | string[];
  model?: string | string[];
  predictions?: string | string[];
  label?: string;
  ray?: string;
  gpu?: boolean;
  pretrained?: string;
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
  /** Each class's probability, whatever the metric. */
  proba?: boolean;
  /** For two classes: the probability from which a row is called positive. */
  threshold?: number;
  /** Adds the columns that moved each prediction most. */
  explain?: boolean;
  /** Columns of the file to copy out. */
  keep?: string | string[];
  /** A folder of newer side tables. */
  data?: string;
  /** For a forecast: so many steps on from the file's history. */
  horizon?: number;
  /** Of the file to predict, if they differ from the run's. */
  encoding?: string;
  sheet?: string;
  config?: string;
}

/** What Foldwise makes of a folder, with no training and no Python. Bad input rejects with a FoldwiseError. */
export async function inspect(folder: string, { config, ...options }: InspectOptions = {}): Promise<Inspection> {
  return inspecting(folder, { options, configFile: config }, inspectionOf);
}

/** Runs the whole pipeline. Bad input rejects with a FoldwiseError; a run that trained nothing resolves as "failed". */
export async function solve(
  competition: string,
  { config, signal, onProgress, ...options }: SolveOptions = {},
): Promise<RunResult> {
  return startRun({
    competition,
    source: { options, configFile: config },
    signal,
    onProgress,
    startedAt: performance.now(),
  });
}

/** Predicts the rows of `file` with a finished run, in the layout of its submission. */
export async function predict(
  run: string,
  file: string,
  { out, config, proba, threshold, explain, keep = [], data, ...options }: PredictOptions,
): Promise<Prediction> {
  const settings = resolveSettings({ options, configFile: config });
  return predictFile({ run, file, out, proba, threshold, explain, keep: [keep].flat(), data, settings });
}
