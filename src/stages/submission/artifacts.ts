import { boundFields } from "../../competition/submission-format.js";
import { isClass } from "../../competition/task.js";
import { FILES } from "../../core/run-folder.js";
import type { Solution } from "../../ensemble/publisher.js";
import { JobFailure } from "../../execution/jobs.js";
import { recipeSchema } from "../../execution/recipe.js";
import { findFamily } from "../../families/index.js";
import type { Context } from "../../training/context.js";
import { columnsRead } from "../../trust/columns-read.js";
import { explain } from "../../trust/explanation.js";
import { checkSubmission } from "../../trust/last-checks.js";
import { chartForecast, measureCoverage } from "../../trust/outlook.js";
import { writeSaferPick } from "../../trust/safer-pick.js";
import type { Run } from "../run.js";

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

async function sharePredictions(context: Context, { ensemble, foldModels }: Solution): Promise<void> {
  const { targets } = context.competition.task;
  const suffixes = targets.flatMap((target) => {
    const own = targets.length > 1 ? `_${target.name}` : "";
    return isClass(target) && target.kind === "multiclass" ? target.classes.map((name) => `${own}_${name}`) : [own];
  });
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
  const solution = modeller.publisher.current;
  if (!solution) return;
  const warnOnly =
    (what: string, verb = "saved") =>
    (error: unknown) => {
      if (!(error instanceof JobFailure)) throw error;
      if (error.cause !== "cancelled") ledger.warn(`${what} could not be ${verb}. ${error.message}`);
    };
  const { competition } = modeller.context;
  if (competition.weight && solution.ensemble.graph.some(({ type }) => findFamily(type)?.usesWeights === false))
    ledger.warn(
      `A generated model in the solution was fitted without the weights in "${competition.weight}". It was judged with them.`,
    );
  const untuned = (await modeller.choose())?.untuned;
  await Promise.all([
    checkSubmission(modeller.context, solution).catch(warnOnly("The last checks of the submission", "run")),
    measureCoverage(modeller.context, solution).catch(warnOnly("The intervals' coverage", "measured")),
    chartForecast(modeller.context, solution).catch(warnOnly("The forecast's plots", "drawn")),
    explain(modeller.context, solution.ensemble),
    sharePredictions(modeller.context, solution).catch(warnOnly("The members' predictions")),
    writeSaferPick(modeller.context, modeller.publisher, solution, untuned).catch(warnOnly("The safer submission")),
  ]);
}
