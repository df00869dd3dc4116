import { boundFields } from "../../competition/submission-format.js";
import { outputSuffixes } from "../../competition/task.js";
import { FILES } from "../../core/run-folder.js";
import type { Solution } from "../../ensemble/publisher.js";
import { shelve } from "../../ensemble/shelf.js";
import { JobFailure } from "../../execution/jobs.js";
import { recipeSchema } from "../../execution/recipe.js";
import { findFamily } from "../../families/index.js";
import type { Context } from "../../training/context.js";
import { contenders } from "../../training/leaderboard.js";
import { assess } from "../../trust/assessment.js";
import { columnsRead } from "../../trust/columns-read.js";
import { explain } from "../../trust/explanation.js";
import { checkSubmission } from "../../trust/last-checks.js";
import { measureEntities } from "../../trust/other-splits.js";
import { chartForecast, measureCoverage } from "../../trust/outlook.js";
import { writeSaferPick } from "../../trust/safer-pick.js";
import type { Run } from "../run.js";
import { withStoredModels } from "./with-stored.js";

/** model.joblib, for `predict`, and the recipe, for `export`. */
export async function saveModel(context: Context, { ensemble, foldModels }: Solution): Promise<void> {
  const { scheduler, folder, loading } = context;
  const steps = scheduler.check(ensemble.graph, "submission");
  const columns = columnsRead(context, ensemble);
  const joins = context.competition.joins.map(({ file, keys, columns: added }) => ({ file, keys, columns: added }));
  const input = { foldModels, columns, joins, file: folder.place(FILES.model) };
  const saved = await scheduler.job("save", steps, input, context.budget.urgently("delivery"));
  const recipe = { formatVersion: 1, ...loading, steps, copies: foldModels, columns, ...saved };
  folder.write(FILES.recipe, JSON.stringify(recipeSchema.parse(recipe)));
}

export async function sharePredictions(context: Context, { ensemble, foldModels }: Solution): Promise<void> {
  const suffixes = outputSuffixes(context.competition.task);
  const bounds = boundFields(context.competition.task).map(({ name }) => name);
  const input = { foldModels, suffixes, bounds, folder: context.folder.path(FILES.predictions) };
  await context.scheduler.job(
    "share",
    context.scheduler.check(ensemble.graph, "submission"),
    input,
    context.budget.urgently("delivery"),
  );
}

/** What goes with the submission. None of it is worth failing the run for. */
export async function saveCompanions({ modeller, ledger }: Run): Promise<void> {
  const own = modeller.publisher.current;
  if (!own) return;
  const warnOnly =
    (what: string, verb = "saved") =>
    (error: unknown) => {
      if (!(error instanceof JobFailure)) throw error;
      if (error.cause !== "cancelled") ledger.warn(`${what} could not be ${verb}. ${error.message}`);
    };
  const { competition } = modeller.context;
  const solution = (await withStoredModels(modeller, own).catch(warnOnly("Your predictions", "blended"))) ?? own;
  if (competition.weight && solution.ensemble.graph.some(({ type }) => findFamily(type)?.usesWeights === false))
    ledger.warn(
      `A generated model in the solution was fitted without the weights in "${competition.weight}". It was judged with them.`,
    );
  const untuned = (await modeller.choose())?.untuned;
  await Promise.all([
    checkSubmission(modeller.context, solution).catch(warnOnly("The last checks of the submission", "run")),
    measureCoverage(modeller.context, solution).catch(warnOnly("The intervals' coverage", "measured")),
    measureEntities(modeller.context, solution.ensemble).catch(
      warnOnly("The scores of known and new entities", "measured"),
    ),
    chartForecast(modeller.context, solution).catch(warnOnly("The forecast's plots", "drawn")),
    explain(modeller.context, own.ensemble),
    assess(modeller.context, own.ensemble),
    shelve(modeller.context, contenders(modeller.context), solution).catch(
      warnOnly("The predictions for a later blend"),
    ),
    sharePredictions(modeller.context, solution).catch(warnOnly("The members' predictions")),
    writeSaferPick(modeller.context, modeller.publisher, solution, untuned).catch(warnOnly("The safer submission")),
  ]);
}
