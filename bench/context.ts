import { Clock } from "../src/core/clock.js";
import { FILES, type RunFolder } from "../src/core/run-folder.js";
import { JobQueue } from "../src/execution/job-queue.js";
import { Ledger } from "../src/execution/ledger.js";
import type { LocalPool } from "../src/execution/local-pool.js";
import type { Extra } from "../src/execution/python-environment.js";
import { prepareContext, withCompetition } from "../src/pipeline/load.js";
import { parseSettings } from "../src/settings/settings.js";
import type { Context } from "../src/training/context.js";

export interface Bench {
  pool: LocalPool;
  python: string;
  extras: readonly Extra[];
}

/** A run's context with no stages, so that a benchmark chooses what is fitted. It goes on from what `folder` holds. */
export function openContext(bench: Bench, competition: string, folder: RunFolder, seconds: number): Promise<Context> {
  const [clock, settings] = [new Clock(seconds), parseSettings({})];
  const run = {
    ...bench,
    settings,
    clock,
    folder,
    ledger: new Ledger(folder.place(FILES.events), clock),
    cellsPerFit: Infinity,
    provider: undefined,
    signal: new AbortController().signal,
    queue: new JobQueue(bench.pool, clock),
    onError: console.error,
  };
  return withCompetition(competition, settings, (read, db) =>
    prepareContext(run, read, db, {
      recipes: Promise.resolve([]),
      notebooks: Promise.resolve([]),
      hasLlm: () => false,
    }),
  );
}
