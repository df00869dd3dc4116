import { isClass } from "../../competition/task.js";
import { PRIORITY } from "../../execution/job-queue.js";
import { JobFailure } from "../../execution/jobs.js";
import { recipeSchema } from "../../export/recipe.js";
import { DELIVERY_SECONDS, type Solution } from "../../modelling/publisher.js";
import type { Workbench } from "../../modelling/workbench.js";
import { FILES } from "../../run/artifacts.js";
import { checkSubmission } from "../../trust/last-checks.js";
import { writeSaferPick } from "../../trust/safer-pick.js";
import type { Run } from "../run.js";

const terms = ({ clock }: Workbench) => ({ priority: PRIORITY.urgent, deadline: clock.now() + DELIVERY_SECONDS });

/** model.joblib, for `predict`, and the recipe, for `export`. */
export async function saveModel(bench: Workbench, { ensemble, copies }: Solution): Promise<void> {
  const { scheduler, folder, loading } = bench;
  const steps = scheduler.check(ensemble.graph, "submission");
  await scheduler.job("save", steps, { copies, file: folder.place(FILES.model) }, terms(bench));
  folder.write(FILES.recipe, JSON.stringify(recipeSchema.parse({ formatVersion: 1, ...loading, steps, copies })));
}

async function sharePredictions(bench: Workbench, { ensemble, copies }: Solution): Promise<void> {
  const { targets } = bench.competition.task;
  const suffixes = targets.flatMap((target) => {
    const own = targets.length > 1 ? `_${target.name}` : "";
    return isClass(target) && target.kind === "multiclass" ? target.classes.map((name) => `${own}_${name}`) : [own];
  });
  const input = { copies, suffixes, folder: bench.folder.path(FILES.predictions) };
  await bench.scheduler.job("share", bench.scheduler.check(ensemble.graph, "submission"), input, terms(bench));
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
  const { competition } = modeller.bench;
  if (competition.weight && solution.ensemble.graph.some(({ type }) => type === "model.code"))
    ledger.warn(
      `A generated model in the solution was fitted without the weights in "${competition.weight}". It was judged with them.`,
    );
  await Promise.all([
    checkSubmission(modeller, solution).catch(warnOnly("The last checks of the submission", "run")),
    modeller.appraise(solution.ensemble),
    sharePredictions(modeller.bench, solution).catch(warnOnly("The members' predictions")),
    writeSaferPick(modeller, solution).catch(warnOnly("The safer submission")),
  ]);
}
