import { readFileSync } from "node:fs";
import { fromCsv, submissionProblems } from "../../competition/submission-file.js";
import { JobFailure } from "../../execution/jobs.js";
import { singleModel } from "../../modelling/blending.js";
import type { Solution } from "../../modelling/publisher.js";
import { withoutRefit } from "../../modelling/refit.js";
import { contenders } from "../../modelling/workbench.js";
import { FILES } from "../../run/artifacts.js";
import { builtIn, defineStage } from "../stage.js";
import { saveCompanions, saveModel } from "./keepsakes.js";

/** The chosen ensemble; if that cannot be delivered, the best single models in turn. */
const builtInSubmission = builtIn<Solution>(({ run, attempt }) => {
  const { bench } = run.modeller;
  if (attempt === 1) return run.modeller.choose();
  const model = contenders(bench)[attempt - 2];
  const ensemble = model && singleModel(bench, model);
  return ensemble && { ensemble, copies: withoutRefit(bench, ensemble) };
});

export const submission = defineStage({
  name: "submission",
  authors: [builtInSubmission],
  async run(solution, { run }) {
    // Saved together, so that model.joblib is always the model behind the submission.
    const [published, saved] = await Promise.allSettled([
      run.modeller.publisher.publish(solution),
      saveModel(run.modeller.bench, solution),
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
    const { submission: format, task } = run.modeller.bench.competition;
    const onDisk = () =>
      submissionProblems(fromCsv(readFileSync(run.folder.path(FILES.submission), "utf8")), format, task);
    const problems = (refusals.length > 0 ? refusals : onDisk()).map((message) => ({
      subject: "submission.csv",
      cause: "invalid",
      message,
    }));
    const objection =
      problems.length === 0 && (await run.modeller.bench.referee.objection(run.folder.path(FILES.submission)));
    if (objection) run.ledger.warn(objection);
    return objection ? [{ subject: "submission.csv", cause: "checker", message: objection }] : problems;
  },
});
