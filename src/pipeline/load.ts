import { resolve } from "node:path";
import { type Competition, loadCompetition, type Overrides } from "../competition/competition.js";
import { savedFacts } from "../competition/facts.js";
import { planFolds } from "../competition/fold-plan.js";
import { readHeldOut } from "../competition/held-out.js";
import { lookupName } from "../competition/joins/join.js";
import { Database } from "../competition/reading/database.js";
import { schemaOf } from "../competition/saved-schema.js";
import { settingsFor } from "../competition/task-file.js";
import { writeDataset } from "../execution/dataset.js";
import type { JobQueue } from "../execution/job-queue.js";
import { sandboxPolicy } from "../execution/jobs.js";
import { Referee } from "../execution/referee.js";
import { Scheduler } from "../execution/scheduler.js";
import { loadingOf } from "../export/recipe.js";
import { Library } from "../knowledge/library.js";
import { Consultant } from "../llm/consultant.js";
import type { Provider } from "../llm/provider.js";
import { Modeller } from "../modelling/modeller.js";
import { shapeOf } from "../modelling/shape.js";
import type { Workbench } from "../modelling/workbench.js";
import { FILES, lookupFile } from "../run/artifacts.js";
import type { Settings, SettingsSource } from "../run/settings.js";
import type { Run } from "../stages/run.js";
import { findSuspects } from "../trust/suspects.js";
import { readsAsBefore } from "./same-reading.js";

/** Reads a competition and lends its typed tables to `use`. They are freed afterwards, before the models need the memory. */
export async function withCompetition<T>(
  folder: string,
  overrides: Overrides,
  use: (competition: Competition, db: Database) => Promise<T>,
): Promise<T> {
  const db = await Database.open();
  try {
    const competition = await loadCompetition(db, folder, overrides);
    competition.warnings.push(...(await findSuspects(db, competition)));
    return await use(competition, db);
  } finally {
    db.close();
  }
}

/** Reads a competition as a run would, for a command that trains nothing. */
export async function inspecting<T>(
  given: string,
  source: SettingsSource,
  use: (competition: Competition, settings: Settings) => T | Promise<T>,
): Promise<T> {
  const folder = resolve(given);
  const { settings, warnings } = await settingsFor(folder, source);
  return withCompetition(folder, { ...settings, warnings }, async (competition) => use(competition, settings));
}

export interface Site extends Pick<Run, "settings" | "clock" | "ledger" | "folder" | "signal"> {
  queue: JobQueue;
  provider: Provider | undefined;
  python: string;
  hasTorch: boolean;
  cellsPerFit: number;
  /** Told of a fault in work that no stage awaits. */
  onError: (error: unknown) => void;
}

/** Writes the tables and folds for the workers. A resumed run keeps the folds that it had. */
export async function prepareWorkbench(
  site: Site,
  competition: Competition,
  db: Database,
  extras: Pick<Workbench, "recipes" | "deliveryEnd">,
): Promise<Workbench> {
  const { settings, clock, ledger, folder, queue } = site;
  const { name: metric, title, higherIsBetter } = competition.task.metric;
  const [begun] = ledger.current("task_set").filter((event) => event.metric === metric);
  const earlier = begun && readsAsBefore(folder, competition) ? begun : undefined;
  if (begun && !earlier)
    ledger.notice(
      "This release reads the files differently from the one that began the run, so its models are fitted anew.",
    );
  const plan = earlier?.plan ?? planFolds(competition, clock.total * queue.slots, settings.folds);
  const dataset = await writeDataset(db, competition, folder.path(FILES.cache, `data-${metric}`), {
    plan,
    seed: settings.seed,
    fingerprint: earlier?.fingerprint,
  });
  const heldOut =
    settings.evaluator || competition.rows.test === 0
      ? await readHeldOut(db, competition, dataset.validated)
      : undefined;
  if (heldOut && competition.rows.test === 0) {
    competition.submission = heldOut.format;
    ledger.notice(
      "There is no test set, so the submission holds out-of-fold predictions of the training rows. For new rows: foldwise predict RUN FILE --out FILE",
    );
  }
  folder.writeJson(FILES.schema, schemaOf(competition, settings));
  folder.writeJson(FILES.facts, savedFacts(competition));
  for (const index of competition.joins.keys())
    await db.copyToParquet(`FROM ${lookupName(index)}`, folder.place(lookupFile(index)));
  if (!earlier)
    ledger.record({
      type: "task_set",
      metric,
      title,
      higherIsBetter,
      plan,
      folds: dataset.folds.length,
      fingerprint: dataset.source.fingerprint,
    });
  for (const warning of competition.warnings) ledger.warn(warning);

  const referee = new Referee({ ...site, competition, heldOut });
  const scheduler = new Scheduler({
    queue,
    ledger,
    clock,
    dataset,
    referee,
    cache: folder.path(FILES.nodes),
    sandbox: sandboxPolicy(settings),
  });
  const loading = loadingOf(db, competition, dataset);
  return { ...site, competition, shape: shapeOf(competition), dataset, loading, scheduler, referee, ...extras };
}

/** The load stage: all that the other stages need, with the baseline already fitting. */
export async function openSite(site: Site, competition: Competition, db: Database): Promise<Run> {
  const { settings, clock, ledger, provider } = site;
  const replay = settings.llm ? settings.replay : undefined;
  const consultant =
    provider || replay ? new Consultant({ ...site, replay, maxTokens: settings.maxTokens }) : undefined;
  const library = new Library({
    ...site,
    competition,
    after: ledger.scoredModels().length > 0 ? Promise.resolve() : ledger.next("model_finished"),
  });
  library.retrieval.catch(site.onError);
  const extras = {
    recipes: library.recipes,
    deliveryEnd: () => (provider && consultant?.isAvailable ? clock.beforeProse : clock.end),
  };
  const run: Run = {
    ...site,
    library,
    consultant,
    modeller: new Modeller(await prepareWorkbench(site, competition, db, extras), site.onError),
    changeMetric: (metric, metricReason) =>
      withCompetition(competition.folder, { ...settings, metric, metricReason }, async (changed, tables) => {
        await run.modeller.stop();
        run.modeller = new Modeller(await prepareWorkbench(site, changed, tables, extras), site.onError);
      }),
  };
  if (ledger.all("stage_finished").length === 0)
    ledger.record({ type: "stage_finished", stage: "load", attempts: 1, seconds: clock.now(), problems: [] });
  return run;
}
