import { FILES } from "../../core/run-folder.js";
import { singleModel } from "../../ensemble/blending.js";
import type { FinalSolution } from "../../ensemble/final-solution.js";
import { withoutRefit } from "../../ensemble/refit.js";
import { JobFailure } from "../../execution/jobs.js";
import { contenders } from "../../training/leaderboard.js";
import { builtIn, defineStage } from "../stage.js";
import { saveCompanions, saveModel } from "./artifacts.js";

/** The chosen ensemble; if that cannot be delivered, the best single models in turn. */
const builtInSubmission = builtIn<FinalSolution>(({ run, attempt }) => {
  const { context } = run.modeller;
  if (attempt === 1) return run.modeller.choose();
  // What an earlier process delivered is better than these, and is still on disk.
  if (run.modeller.publisher.delivered) return undefined;
  const model = contenders(context)[attempt - 2];
  const ensemble = model && singleModel(context, model);
  return ensemble && { ensemble, foldModels: withoutRefit(context, ensemble) };
});

export const submission = defineStage({
  name: "submission",
  authors: [builtInSubmission],
  async run(solution, { run }) {
    // Saved together, so that model.joblib is always the model behind the submission.
    const [published, saved] = await Promise.allSettled([
      run.modeller.publisher.publish(solution),
      saveModel(run.modeller.context, solution),
    ]);
    const failures = [published, saved].flatMap((each) => (each.status === "rejected" ? [each.reason] : []));
    for (const failure of failures) if (!(failure instanceof JobFailure)) throw failure;
    return {
      refusals: [
        ...(published.status === "fulfilled" ? published.value : []),
        ...failures.map(({ message }) => String(message)),
      ],
    };
  },
  conclude: saveCompanions,
  async validate({ refusals }, { run }) {
    const problems = refusals.map((message) => ({
      subject: "submission.csv",
      cause: "invalid",
      message,
    }));
    const objection =
      problems.length === 0 && (await run.modeller.context.evaluator.objection(run.folder.path(FILES.submission)));
    if (objection) run.ledger.warn(objection);
    return objection ? [{ subject: "submission.csv", cause: "checker", message: objection }] : problems;
  },
});
