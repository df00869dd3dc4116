import type { Clock } from "../core/clock.js";
import type { RunFolder } from "../core/run-folder.js";
import type { Ledger } from "../execution/ledger.js";
import type { Library } from "../knowledge/library.js";
import type { Llm } from "../llm/llm.js";
import type { Settings } from "../settings/settings.js";
import type { Modeller } from "./modeller.js";
import type { Stage } from "./stage.js";

/** All that outlives a stage. */
export interface Run {
  settings: Settings;
  clock: Clock;
  ledger: Ledger;
  folder: RunFolder;
  modeller: Modeller;
  library: Library;
  llm: Llm | undefined;
  signal: AbortSignal;
  /** Those that the pipeline goes through. They are loaded while the baseline is being fitted. */
  stages: readonly Stage[];
  /** Replaces `modeller` with one for another metric. Throws a FoldwiseError, and changes nothing, if it does not suit. */
  changeMetric(metric: string, reason: string): Promise<void>;
}
