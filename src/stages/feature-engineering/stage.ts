import { PRIORITY } from "../../execution/job-queue.js";
import { JobFailure } from "../../execution/jobs.js";
import { modelOn } from "../../modelling/feature-sets.js";
import { at } from "../../run/lists.js";
import type { Run } from "../run.js";
import { defineStage } from "../stage.js";
import { builtInFeatures } from "./built-in.js";
import { llmFeatures } from "./llm.js";

/** Writes the chosen features and their lineage. Training goes on meanwhile. */
async function saveFeatures({ modeller, folder, ledger, clock }: Run): Promise<void> {
  const { bench, lab } = modeller;
  const nodes = bench.scheduler.check(modelOn(lab.sets.best, "model", "model.lightgbm", {}), "predictions");
  const { inputs } = at(nodes, nodes.length - 1);
  const columns = nodes
    .filter(({ id }) => inputs.includes(id))
    .flatMap((node) => node.columns.map((column) => ({ ...column, node: node.id })));
  folder.writeJson("feature_engineering/features.json", { formatVersion: 1, columns });
  const files = {
    train: folder.place("feature_engineering", "train.parquet"),
    test: folder.place("feature_engineering", "test.parquet"),
    targets: bench.competition.task.targets.map(({ name }) => name),
  };
  bench.scheduler
    .job("tabulate", nodes, files, { priority: PRIORITY.stage, deadline: clock.end })
    .catch((error: unknown) => {
      if (!(error instanceof JobFailure)) modeller.onError(error);
      else if (error.cause !== "cancelled") ledger.warn(`The processed tables were not saved. ${error.message}`);
    });
}

export const featureEngineering = defineStage({
  name: "feature_engineering",
  authors: [builtInFeatures, llmFeatures],
  async run(ideas, { run, author, deadline }) {
    const trials = await run.modeller.lab.judge(ideas, author, deadline);
    return trials.map(({ idea, ...trial }) => ({ name: idea.name, ...trial }));
  },
  validate: (trials) =>
    trials.flatMap(({ name, failure }) =>
      failure ? [{ subject: name, cause: failure.cause, message: failure.message }] : [],
    ),
  conclude: saveFeatures,
});
