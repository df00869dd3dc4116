import { join } from "node:path";
import { readDecisions } from "../../src/competition/submission-file.js";
import { FILES } from "../../src/core/run-folder.js";
import { singleModel } from "../../src/ensemble/blending.js";
import { withoutRefit } from "../../src/ensemble/refit.js";
import { sandboxPolicy } from "../../src/execution/jobs.js";
import type { Params } from "../../src/solution/graph.js";
import { saveModel } from "../../src/stages/submission/artifacts.js";
import { AMPLE, fitted, scoredModel, type TestContext } from "./context.js";

/** Fits the family, and gives what it submits and what its saved model predicts of the same rows. */
export async function submittedAndLoaded(context: TestContext, family: string, params: Params = {}) {
  const { scheduler, folder, dataset, settings } = context;
  const { score } = await fitted(context, "model", family, params);
  const ensemble = singleModel(context, scoredModel(context, "model"));
  const foldModels = withoutRefit(context, ensemble);
  const file = folder.place("decisions");
  const read = ({ width }: { width: number }) => [...readDecisions(file, width).values];
  const nodes = scheduler.check(ensemble.graph, "submission");
  const submitted = read(await scheduler.job("submit", nodes, { foldModels, file }, AMPLE));
  await saveModel(context, { ensemble, foldModels });
  const saved = { model: folder.path(FILES.model), table: join(dataset.folder, "test.parquet") };
  const loaded = read(await scheduler.job("predict", [], { ...saved, file, sandbox: sandboxPolicy(settings) }, AMPLE));
  return { score, submitted, loaded };
}
