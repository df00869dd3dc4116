import { existsSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { uniq } from "es-toolkit/array";
import { FoldwiseError } from "../core/errors.js";
import { sortBy } from "../core/lists.js";
import { FILES, RunFolder } from "../core/run-folder.js";
import { measureEnsembles } from "../ensemble/blending.js";
import { recordCompared } from "../ensemble/final-solution.js";
import { pickBest } from "../ensemble/pick.js";
import { type Source, sourcesIn, unfitPredictions } from "../ensemble/prediction-sources.js";
import { Publisher } from "../ensemble/publisher.js";
import { withoutRefit } from "../ensemble/refit.js";
import { shelve } from "../ensemble/shelf.js";
import { adopt, measureStored } from "../ensemble/stored-models.js";
import type { RunResult } from "../reporting/results.js";
import { writeReports } from "../reporting/write-reports.js";
import { sharePredictions } from "../stages/submission/artifacts.js";
import type { Context } from "../training/context.js";
import { leaderboard } from "../training/leaderboard.js";
import { checkSubmission } from "../trust/last-checks.js";
import { type Errand, onPastData } from "./on-past-data.js";
import { haveSameFolds, openPastRun, type PastRun, requireSameData, sourcesOf, withItsData } from "./past-work.js";

const isRun = (path: string): boolean => existsSync(join(path, FILES.events));

function validatedShare({ ledger }: PastRun): number {
  const { parts = 1, folds = 1 } = ledger.all("task_set").at(-1)?.plan ?? {};
  return Math.min(1, folds / parts);
}

async function blendSources(context: Context, sources: readonly Source[]): Promise<void> {
  const { ledger, budget } = context;
  const stored = await adopt(context, sources);
  for (const { id, stage, family, source: _, ...outcome } of stored)
    ledger.record({ type: "model_finished", id, stage, family, outcome });
  const ranked = leaderboard(context);
  const ensembles = await measureEnsembles(context, budget.urgently("delivery"), ranked);
  const ensemble = pickBest(context, ensembles);
  if (!ensemble) throw unfitPredictions("No model has a prediction for every validated row.");
  recordCompared(context, ensembles);
  const solution = { ensemble, foldModels: withoutRefit(context, ensemble) };
  const publisher = new Publisher(context, () => {});
  await publisher.close();
  const [problem] = await publisher.publish(solution);
  if (problem) throw unfitPredictions(`The blend is no valid submission. ${problem}`);
  const [trusted] = sortBy(
    stored.filter(({ source }) => source.family),
    ({ loss }) => loss,
  );
  await Promise.all([
    checkSubmission(context, solution),
    trusted && measureStored(context, stored, ledger.graphOf(trusted.id), ensemble),
    sharePredictions(context, solution),
    shelve(context, [], solution),
  ]);
}

/** Blends every model of some runs and folders of predictions into a new run folder. Nothing is fitted again. */
export async function blendRuns(given: readonly string[], errand: Errand): Promise<RunResult> {
  const paths = uniq(given.map((path) => resolve(path)));
  const runs = paths.filter(isRun).map(openPastRun);
  if (runs.length === 0)
    throw new FoldwiseError("RUN_NOT_FOUND", {
      problem: "None of those is a run, and a blend takes its data and its metric from one.",
      remedy: "Add the folder of a finished run, or pass the predictions to `foldwise run` with --predictions.",
    });
  requireSameData(runs);
  // Only rows that all of them validated can weigh their models.
  const first = await withItsData(sortBy(runs, validatedShare));
  const sources = [
    ...runs.flatMap(sourcesOf),
    ...paths.filter((path) => !isRun(path)).flatMap((path) => sourcesIn(path, first.competition.rows.test > 0)),
  ];
  const isFoldedAlike = await haveSameFolds(runs);
  return onPastData(
    first,
    errand,
    () => RunFolder.create(errand.settings.artifacts),
    async (context) => {
      const { ledger, folder } = context;
      ledger.record({ type: "runs_blended", sources: paths });
      if (!isFoldedAlike)
        ledger.warn(
          "The runs were validated on other folds, which can flatter their blend a little. Give them the same --folds and --seed.",
        );
      try {
        await blendSources(context, sources);
      } catch (error) {
        rmSync(folder.root, { recursive: true, force: true });
        throw error;
      }
      rmSync(folder.path(FILES.cache), { recursive: true, force: true });
      ledger.record({ type: "run_finished", status: "finished", busySeconds: 0 });
      return writeReports(context);
    },
  );
}
