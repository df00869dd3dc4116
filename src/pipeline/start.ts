import { resolve } from "node:path";
import type { RunResult } from "../reporting/results.js";
import { Clock } from "../run/clock.js";
import { EXAMPLE_FOLDER } from "../run/paths.js";
import type { Settings } from "../run/settings.js";
import { type Observer, solveFolder } from "./solve.js";

const SECONDS = { example: 45, usual: 300 };

export interface Start extends Observer {
  /** A folder; with none, the bundled example. */
  competition: string | undefined;
  settings: Settings;
  /** When the clock started, on the scale of `performance.now()`. */
  startedAt: number;
  signal?: AbortSignal | undefined;
}

export function startRun({ competition, startedAt, ...rest }: Start): Promise<RunResult> {
  const seconds = rest.settings.time ?? (competition === undefined ? SECONDS.example : SECONDS.usual);
  return solveFolder({ ...rest, folder: resolve(competition ?? EXAMPLE_FOLDER), clock: new Clock(seconds, startedAt) });
}
