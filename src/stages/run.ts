import type { Ledger } from "../execution/ledger.js";
import type { Library } from "../knowledge/library.js";
import type { Consultant } from "../llm/consultant.js";
import type { Modeller } from "../modelling/modeller.js";
import type { RunFolder } from "../run/artifacts.js";
import type { Clock } from "../run/clock.js";
import type { Settings } from "../run/settings.js";

/** All that outlives a stage. */
export interface Run {
  settings: Settings;
  clock: Clock;
  ledger: Ledger;
  folder: RunFolder;
  modeller: Modeller;
  library: Library;
  consultant: Consultant | undefined;
  signal: AbortSignal;
  /** Replaces `modeller` with one for another metric. Throws a FoldwiseError, and changes nothing, if it does not suit. */
  changeMetric(metric: string, reason: string): Promise<void>;
}
