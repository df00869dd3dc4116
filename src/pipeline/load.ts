import { resolve } from "node:path";
import { Budget } from "../budget/budget.js";
import { closingCosts } from "../budget/closing.js";
import { type Competition, loadCompetition, type Overrides } from "../competition/competition.js";
import { savedFacts } from "../competition/facts.js";
import { type FoldPlan, planFolds } from "../competition/fold-plan.js";
import { readHeldOut } from "../competition/held-out.js";
import { lookupName } from "../competition/joins/join.js";
import { Database } from "../competition/reading/database.js";
import { schemaOf } from "../competition/saved-schema.js";
import { shapeOf } from "../competition/shape.js";
import { FILES, lookupFile } from "../core/run-folder.js";
import { writeDataset } from "../execution/dataset.js";
import { Evaluator } from "../execution/evaluator.js";
import type { JobQueue } from "../execution/job-queue.js";
import { sandboxPolicy } from "../execution/jobs.js";
import type { Extra } from "../execution/python-environment.js";
import { loadingOf } from "../execution/recipe.js";
import { Scheduler } from "../execution/scheduler.js";
import { CATALOGUE } from "../families/index.js";
import { Library } from "../knowledge/library.js";
import { Llm } from "../llm/llm.js";
import type { Provider } from "../llm/provider.js";
import type { Settings, SettingsSource } from "../settings/settings.js";
import { settingsFor } from "../settings/task-file.js";
import { Modeller, type ModellerHooks } from "../stages/modeller.js";
import type { Run } from "../stages/run.js";
import type { Context } from "../training/context.js";
import { hasRaces } from "../training/race.js";
import { assess } from "../trust/assessment.js";
import { measureDrift } from "../trust/drift.js";
import { explain } from "../trust/explanation.js";
import { measureOtherSplits } from "../trust/other-splits.js";
import { findSuspects } from "../trust/suspects.js";
import { requireFamilies } from "./families.js";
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
  requireFamilies(settings);
  return withCompetition(folder, { ...settings, warnings }, async (competition) => use(competition, settings));
}

export interface RunContext extends Pick<Run, "settings" | "clock" | "ledger" | "folder" | "signal"> {
  queue: JobQueue;
  provider: Provider | undefined;
  python: string;
  extras: readonly Extra[];
  cellsPerFit: number;
  /** Told of a fault in work that no stage awaits. */
  onError: (error: unknown) => void;
}

/** Writes the tables and folds for the workers. A resumed run keeps the folds that it had. */
export async function prepareContext(
  base: Omit<RunContext, "provider" | "onError">,
  competition: Competition,
  db: Database,
  {
    recipes,
    notebooks,
    hasLlm,
    plan: given,
  }: Pick<Context, "recipes" | "notebooks"> & { hasLlm(): boolean; plan?: FoldPlan | undefined },
): Promise<Context> {
  const { settings, clock, ledger, folder, queue } = base;
  const { name: metric, title, higherIsBetter } = competition.task.metric;
  const [begun] = ledger.current("task_set").filter((event) => event.metric === metric);
  const earlier = begun && readsAsBefore(folder, competition) ? begun : undefined;
  if (begun && !earlier)
    ledger.notice(
      "This release reads the files differently from the one that began the run, so its models are fitted anew.",
    );
  const plan = earlier?.plan ?? given ?? planFolds(competition, clock.total * queue.slots, settings.folds);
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
    ledger.notice("There is no test set, so submission.csv holds out-of-fold predictions of the training rows.");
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

  const evaluator = new Evaluator({ ...base, competition, heldOut });
  const scheduler = new Scheduler({
    queue,
    ledger,
    dataset,
    catalogue: CATALOGUE,
    evaluator,
    cache: folder.path(FILES.nodes),
    sandbox: sandboxPolicy(settings),
  });
  const loading = loadingOf(db, competition, dataset);
  const shape = shapeOf(competition);
  const budget = new Budget({
    clock,
    queue,
    folds: dataset.folds.length,
    isForecast: competition.validation.kind === "time",
    hasSearch: settings.iterations !== 0,
    // The families that the user names are wanted for their own scores.
    hasRaces: !settings.models && hasRaces(competition, shape, dataset, queue.slots),
    closing: closingCosts(shape, settings.predictions !== undefined),
    hasModel: () => ledger.scoredModels().length > 0,
    hasLlm,
  });
  return { ...base, competition, shape, dataset, loading, scheduler, evaluator, budget, recipes, notebooks };
}

/** The load stage: all that the other stages need, with the baseline already fitting. */
export async function loadRun(base: RunContext, competition: Competition, db: Database): Promise<Run> {
  const { settings, clock, ledger, provider } = base;
  const replay = settings.llm ? settings.replay : undefined;
  const llm = provider || replay ? new Llm({ ...base, replay, maxTokens: settings.maxTokens }) : undefined;
  const library = new Library({
    ...base,
    competition,
    after: ledger.scoredModels().length > 0 ? Promise.resolve() : ledger.next("model_finished"),
  });
  library.retrieval.catch(base.onError);
  const shared = {
    recipes: library.recipes,
    notebooks: library.notebooks,
    hasLlm: () => provider !== undefined && llm?.isAvailable === true,
  };
  const hooks: ModellerHooks = {
    offers: (modeller, ideas) => run.stages.flatMap((stage) => stage.offer?.(modeller, ideas) ?? []),
    afterBaseline: (context) => Promise.all([measureDrift(context), measureOtherSplits(context)]),
    afterPick: (context, ensemble) => Promise.all([assess(context, ensemble), explain(context, ensemble)]),
    onError: base.onError,
  };
  const run: Run = {
    ...base,
    library,
    stages: [],
    llm,
    modeller: new Modeller(await prepareContext(base, competition, db, shared), hooks),
    changeMetric: (metric, metricReason) =>
      withCompetition(competition.folder, { ...settings, metric, metricReason }, async (changed, tables) => {
        await run.modeller.stop();
        run.modeller = new Modeller(await prepareContext(base, changed, tables, shared), hooks);
      }),
  };
  if (ledger.all("stage_finished").length === 0)
    ledger.record({ type: "stage_finished", stage: "load", attempts: 1, seconds: clock.now(), problems: [] });
  return run;
}
