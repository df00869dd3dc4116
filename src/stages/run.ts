import type { Ledger } from "../execution/ledger.js";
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
  signal: AbortSignal;
}
