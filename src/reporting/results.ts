// The public JSON formats. Fields may be added; none may be removed or change its meaning.

/** What `inspect` understood of a competition. */
export interface Inspection {
  formatVersion: 1;
  task: {
    type: "binary" | "multiclass" | "regression" | "ranking" | "multi-target";
    targets: string[];
    id: string;
    /** With several targets, the score is this metric's mean over them. */
    metric: string;
    /** The column within whose values a ranking is scored. */
    group: string | null;
    validation: "stratified" | "kfold" | "group" | "time";
    trainRows: number;
    testRows: number;
  };
  /** Null unless the rows to predict are the next steps of series. */
  forecast: {
    time: string;
    keys: string[];
    /** Such as "day", or "15 minutes". */
    step: string;
    horizon: number;
    seasons: number[];
    series: number;
    /** The columns that are known in advance, and the numbers of which only the past is. */
    known: string[];
    past: string[];
  } | null;
  /** Why each of these was chosen. The wording may change between releases. */
  reasons: Record<"targets" | "id" | "metric" | "validation", { reason: string; guessed: boolean }>;
  /** Every column of train except the targets, then those that joins add. */
  columns: { name: string; kind: "number" | "category" | "text" | "datetime" | "id" | "ignored" }[];
  /** The side tables in use, with the columns that each adds. */
  joins: {
    file: string;
    kind: "one-to-one" | "many-to-one" | "one-to-many";
    keys: string[];
    columns: string[];
    /** The side table that it is joined to; null for the main table. */
    to: string | null;
    /** The share of the rows that find a match. */
    matched: number;
    /** The main table's date before which its events count. */
    before: string | null;
  }[];
  warnings: string[];
}

/** The content of a run's result.json. */
export interface RunResult extends Inspection {
  status: "finished" | "failed" | "interrupted";
  runDir: string;
  label: string | null;
  /** Null, like the fields below that allow it, when no model could be trained. */
  submission: string | null;
  /** The series' keys, the time and the target. Null for a run that is no forecast. */
  forecastFile: string | null;
  /** The share of the validation rows that lay in their intervals, where there are any. */
  intervalCoverage: number | null;
  report: string;
  seconds: number;
  firstSubmissionSeconds: number | null;
  /** The metric on out-of-fold predictions. */
  cvScore: number | null;
  /** The scores, on the same rows, of the best constant and of the first plain model. */
  naiveScore: number | null;
  baselineScore: number | null;
  /** How the submission's models are combined, and each one's weight; null where a stacker has no one figure for it. */
  solution: { method: string; members: Record<string, number | null> } | null;
  /** An estimate of the score on test, with a 90% interval. Null too for an unfinished run, and with an evaluator. */
  expectedScore: { value: number; low: number; high: number } | null;
  /** For a time split with no test set. Null otherwise. */
  splitScores: {
    baselineByTime: number | null;
    baselineOnRandomFolds: number | null;
    /** On the time folds, for entities that were kept out of its training. */
    baselineOnNewEntities: number | null;
    /** The solution's own scores. One is null where its rows are too few. */
    entities: {
      column: string;
      known: { rows: number; score: number | null };
      new: { rows: number; score: number | null };
    } | null;
  } | null;
  /** A second, more cautious submission, where one is close enough to the first. */
  saferSubmission: string | null;
  htmlReport: string;
  /** The proposals of the improve stage that were tested, and those of them that passed. */
  search: { proposed: number; accepted: number };
  /** Of every LLM call. The cost is there only when the service reports one. */
  tokens: { input: number; output: number; cost?: number };
  /** Null when nothing was sent. */
  kaggle: {
    competition: string;
    status: "complete" | "pending" | "failed";
    publicScore?: number;
    place?: number;
    teams?: number;
    error?: string;
    /** Of a failed one: Kaggle took the file, and could not score it. */
    wasSent?: boolean;
  } | null;
}

/** What `predict` wrote. */
export interface Prediction {
  formatVersion: 1;
  out: string;
  rows: number;
  /** Where the file has labels: the run's metric on the rows that have one, and what the run promised. */
  score?: number;
  metric?: string;
  scoredRows?: number;
  expectedScore?: RunResult["expectedScore"];
  /** Each names the column that it concerns. */
  warnings: string[];
}

/** What `compare` found. */
export interface RunComparison {
  formatVersion: 1;
  metric: string;
  /** Those that both runs validated, on which both are scored. */
  rows: number;
  runs: { runDir: string; label: string | null; score: number }[];
  /** The second's score less the first's, with a 95% interval. */
  difference: { value: number; low: number; high: number };
  isNoise: boolean;
  /** The better run's folder; null where the difference is noise. */
  better: string | null;
  features: { onlyFirst: string[]; onlySecond: string[] };
  models: { onlyFirst: string[]; onlySecond: string[] };
  settings: { name: string; first: unknown; second: unknown }[];
  warnings: string[];
}
