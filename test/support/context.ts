import { afterAll, beforeAll, onTestFinished } from "vitest";
import { Clock } from "../../src/core/clock.js";
import { FILES, RunFolder } from "../../src/core/run-folder.js";
import type { Scored, StageName } from "../../src/execution/events.js";
import type { JobOptions } from "../../src/execution/job-queue.js";
import { JobQueue } from "../../src/execution/job-queue.js";
import { Ledger } from "../../src/execution/ledger.js";
import { LocalPool } from "../../src/execution/local-pool.js";
import { preparePython } from "../../src/execution/python-environment.js";
import { baseFeatures } from "../../src/features/base-features.js";
import { prepareContext, withCompetition } from "../../src/pipeline/load.js";
import { parseSettings } from "../../src/settings/settings.js";
import { modelOn } from "../../src/solution/feature-set.js";
import type { Params } from "../../src/solution/graph.js";
import type { Context } from "../../src/training/context.js";
import { crossValidate } from "../../src/training/cross-validation.js";
import { competition, type Recipe, type Row } from "./competitions.js";
import { scratchFolder } from "./folders.js";

/** A clock that moves only when it is told to. */
export class StillClock extends Clock {
  moment = 0;

  override now(): number {
    return this.moment;
  }
}

export const AMPLE: JobOptions = { priority: 0, deadline: 600 };

export interface TestContext extends Context {
  clock: StillClock;
  answers: Row[];
}

/** Gives a maker of runs' contexts with no stages. A file's contexts share one real worker, and time stands still. */
export function useContexts(pretrained = process.env.FOLDWISE_PRETRAINED) {
  let python: string;
  let pool: LocalPool;
  beforeAll(async () => {
    python = await preparePython({ interpreter: process.env.FOLDWISE_PYTHON });
    pool = new LocalPool(1, { python, threads: 1, pretrained, onOutput: () => {} });
  });
  afterAll(() => pool.close());

  return async (recipe: Recipe, options: object = {}): Promise<TestContext> => {
    const { folder: data, answers } = competition(recipe);
    const settings = parseSettings({ folds: 2, time: 600, ...options });
    const [clock, folder] = [new StillClock(settings.time ?? 0), RunFolder.create(scratchFolder())];
    const ledger = new Ledger(folder.path(FILES.events), clock);
    ledger.record({ type: "run_started", formatVersion: 1, folder: data, seconds: clock.total, origin: 0, workers: 1 });
    const base = {
      settings,
      clock,
      ledger,
      folder,
      python,
      signal: new AbortController().signal,
      queue: new JobQueue(pool, clock),
      provider: undefined,
      extras: [],
      cellsPerFit: Infinity,
      onError: rethrow,
    };
    const context = await withCompetition(data, { ...settings, warnings: [] }, (read, db) =>
      prepareContext(base, read, db, {
        recipes: Promise.resolve([]),
        notebooks: Promise.resolve([]),
        hasLlm: () => false,
      }),
    );
    onTestFinished(() => context.scheduler.stop());
    return { ...context, clock, answers };
  };
}

export function rethrow(error: unknown): never {
  throw error;
}

/** One model on the table's plain columns. */
export const graphFor = ({ competition }: Context, id: string, family: string, params: Params = {}) =>
  modelOn(baseFeatures(competition), id, `model.${family}`, params);

/** Cross-validates a model that is expected to succeed. */
export async function fitted(
  context: Context,
  id: string,
  family: string,
  params: Params = {},
  stage: StageName = "train",
): Promise<Scored> {
  const outcome = await crossValidate(context, { graph: graphFor(context, id, family, params), stage }, AMPLE);
  if (outcome.status !== "scored") throw new Error(`${id} was not scored: ${JSON.stringify(outcome)}`);
  return outcome;
}

export function scoredModel({ ledger }: Context, id: string) {
  const model = ledger.scoredModels().find((each) => each.id === id);
  if (!model) throw new Error(`${id} is not a scored model.`);
  return model;
}
