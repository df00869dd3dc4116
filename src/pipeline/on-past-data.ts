import { Clock } from "../core/clock.js";
import { FILES, type RunFolder } from "../core/run-folder.js";
import { JobQueue } from "../execution/job-queue.js";
import { Ledger } from "../execution/ledger.js";
import type { Settings } from "../settings/settings.js";
import type { Context } from "../training/context.js";
import { prepareContext, withCompetition } from "./load.js";
import type { PastRun } from "./past-work.js";
import { announce, type Observer, type Request, saveRequest } from "./solve.js";
import { WorkerPool } from "./worker-pool.js";

/** Nothing is fitted, so there is no time to share out. */
const SECONDS = 3600;

export interface Errand extends Observer {
  /** Today's, of which those about this machine and about the output count. */
  settings: Settings;
  startedAt: number;
}

/** Reads a run's data again, with its folds, into a new folder, and lends that to `use`. */
export async function onPastData<T>(
  run: PastRun,
  { settings: { workers, python, artifacts, output, label }, startedAt, ...observer }: Errand,
  newFolder: () => RunFolder,
  use: (context: Context) => Promise<T>,
): Promise<T> {
  const task = run.ledger.all("task_set").at(-1);
  const unfitted = {
    models: undefined,
    gpu: false,
    ray: undefined,
    features: undefined,
    model: undefined,
    predictions: undefined,
    from: undefined,
    hint: undefined,
  };
  const settings = { ...run.settings, ...unfitted, workers, python, artifacts, output, label };
  const clock = new Clock(SECONDS, startedAt);
  const request: Request = {
    ...observer,
    folder: run.saved.folder,
    kaggle: run.saved.kaggle,
    settings,
    clock,
    provider: undefined,
    warnings: [],
  };
  const pool = new WorkerPool(request, () => {});
  try {
    await pool.warmUp();
    const { metric } = run.competition.task;
    const overrides = {
      ...settings,
      ignoresDates: run.competition.validation.kind !== "time",
      ...(!metric.isExternal && { metric: metric.name, metricReason: `it is that of ${run.folder.name}` }),
    };
    const context = await withCompetition(request.folder, overrides, async (competition, db) => {
      const { executor, ...interpreter } = await pool.open(competition);
      const folder = newFolder();
      saveRequest(folder, request, run.saved.inputs);
      const ledger = new Ledger(folder.path(FILES.events), clock);
      announce(ledger, request, executor.slots);
      const base = {
        settings,
        clock,
        ledger,
        folder,
        ...interpreter,
        queue: new JobQueue(executor, clock),
        signal: new AbortController().signal,
      };
      const none = Promise.resolve([]);
      return prepareContext(base, competition, db, {
        recipes: none,
        notebooks: none,
        hasLlm: () => false,
        plan: task?.plan,
      });
    });
    return await use(context);
  } finally {
    pool.close();
  }
}
