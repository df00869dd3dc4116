import { type Competition, loadCompetition, type Overrides } from "../competition/competition.js";
import { known } from "../competition/detection/finding.js";
import { Database } from "../competition/reading/database.js";
import { schemaOf } from "../competition/saved-schema.js";
import { planFolds, writeDataset } from "../execution/dataset.js";
import type { JobQueue } from "../execution/job-queue.js";
import { Scheduler } from "../execution/scheduler.js";
import { Modeller } from "../modelling/modeller.js";
import { shapeOf } from "../modelling/shape.js";
import { FILES } from "../run/artifacts.js";
import type { Settings } from "../run/settings.js";
import type { Run } from "../stages/run.js";

export function overridesOf({ metric, ...settings }: Settings): Overrides {
  return { ...settings, metric: metric === undefined ? undefined : known(metric, "given by --metric") };
}

/** Reads a competition and lends its typed tables to `use`. They are freed afterwards, before the models need the memory. */
export async function withCompetition<T>(
  folder: string,
  overrides: Overrides,
  use: (competition: Competition, db: Database) => Promise<T>,
): Promise<T> {
  const db = await Database.open();
  try {
    return await use(await loadCompetition(db, folder, overrides), db);
  } finally {
    db.close();
  }
}

export interface Site extends Pick<Run, "settings" | "clock" | "ledger" | "folder"> {
  queue: JobQueue;
  onError: (error: unknown) => void;
}

/** Writes the tables and folds for the workers, and starts the baseline. */
export async function startModelling(site: Site, competition: Competition, db: Database): Promise<Modeller> {
  const { settings, clock, ledger, folder, queue } = site;
  const plan = planFolds(competition, clock.total * queue.slots);
  const tables = folder.path(FILES.cache, `data-${ledger.all("task_set").length}`);
  const dataset = await writeDataset(db, competition, tables, plan, settings.seed);
  folder.writeJson(FILES.schema, schemaOf(competition));
  ledger.record({
    type: "task_set",
    metric: competition.task.metric.name,
    folds: dataset.folds.length,
    fingerprint: dataset.source.fingerprint,
  });
  for (const warning of competition.warnings) ledger.warn(warning);
  const scheduler = new Scheduler({
    queue,
    ledger,
    clock,
    dataset,
    cache: folder.path(FILES.cache, "nodes"),
    sandbox: {},
  });
  const bench = {
    competition,
    shape: shapeOf(competition),
    dataset,
    scheduler,
    queue,
    ledger,
    clock,
    folder,
    settings,
  };
  return new Modeller(bench, site.onError);
}
