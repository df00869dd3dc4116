import type { Work } from "../../budget/agenda.js";
import { at } from "../../core/lists.js";
import { NO_GAIN } from "../../execution/events.js";
import { JobFailure } from "../../execution/jobs.js";
import type { Judgement } from "../../features/feature-judge.js";
import type { Idea } from "../../features/idea.js";
import type { Modeller } from "../modeller.js";
import type { Run } from "../run.js";
import { defineStage } from "../stage.js";
import { builtInFeatures } from "./built-in.js";
import { llmFeatures } from "./llm.js";

/** Writes the chosen features and their lineage. Training goes on meanwhile. */
async function saveFeatures({ modeller, folder, ledger }: Run): Promise<void> {
  const { context, baseline, features } = modeller;
  const nodes = context.scheduler.check(baseline.graphOn(features.sets.best, "model"), "predictions");
  const { inputs } = at(nodes, nodes.length - 1);
  const columns = nodes
    .filter(({ id }) => inputs.includes(id))
    .flatMap((node) => node.columns.map((column) => ({ ...column, node: node.id })));
  folder.writeJson("feature_engineering/features.json", { formatVersion: 1, columns });
  const files = {
    train: folder.place("feature_engineering", "train.parquet"),
    test: folder.place("feature_engineering", "test.parquet"),
    targets: context.competition.task.targets.map(({ name }) => name),
  };
  context.scheduler
    .job("tabulate", nodes, files, {
      ...context.budget.during("baseline"),
      deadline: context.budget.stageEnd("submission"),
    })
    .catch((error: unknown) => {
      if (!(error instanceof JobFailure)) modeller.onError(error);
      else if (error.cause !== "cancelled") ledger.warn(`The processed tables were not saved. ${error.message}`);
    });
}

/** It fits nothing itself: each of its ideas then asks for time of its own. */
const firstRound = ({ features }: Modeller, ideas: readonly Idea[]): Work<Judgement[]> => ({
  key: "the built-in ideas",
  phase: "baseline",
  leastSeconds: 0,
  run: () => features.judge(ideas, "built-in"),
});

export const featureEngineering = defineStage({
  name: "feature_engineering",
  authors: [builtInFeatures, llmFeatures],
  offer: (modeller, ideas) => [firstRound(modeller, ideas)],
  async run(ideas, { run: { modeller }, author, attempt }) {
    const isFirst = author === "built-in" && attempt === 1;
    const judged = isFirst
      ? modeller.context.budget.agenda.add(firstRound(modeller, ideas))
      : modeller.features.judge(ideas, author);
    return ((await judged) ?? []).map(({ idea, ...judgement }) => ({ name: idea.name, ...judgement }));
  },
  validate: (trials, { author, attempt }) =>
    trials.flatMap(({ name: subject, failure, verdict, figures }) => {
      if (failure) return [{ subject, cause: failure.cause, message: failure.message }];
      const isTold = author === "llm" && attempt === 1 && verdict === "no gain";
      return isTold
        ? [{ subject, cause: NO_GAIN, message: `It was not kept. ${figures ?? "It lost the first two folds."}` }]
        : [];
    }),
  conclude: saveFeatures,
});
