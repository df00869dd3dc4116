import { leaderboard } from "../../modelling/workbench.js";
import { deviation, mean } from "../../run/lists.js";
import type { Run } from "../run.js";
import { defineStage } from "../stage.js";
import { builtInTrain } from "./built-in.js";

async function saveMetrics({ modeller: { bench }, folder, ledger }: Run): Promise<void> {
  const models = leaderboard(bench).map(({ id, family, score, foldScores, seconds }) => ({
    name: id,
    family,
    score,
    mean: mean(foldScores),
    std: deviation(foldScores),
    foldScores,
    seconds,
  }));
  const failed = ledger
    .current("model_finished")
    .flatMap(({ id, outcome }) => (outcome.status === "failed" ? [{ name: id, reason: outcome.message }] : []));
  const { name: metric, higherIsBetter } = bench.competition.task.metric;
  folder.writeJson("train/exploration_metrics.json", { formatVersion: 1, metric, higherIsBetter, models, failed });
}

export const train = defineStage({
  name: "train",
  authors: [builtInTrain],
  async run(plans, { run, deadline }) {
    const { trainer, publisher } = run.modeller;
    // A late plan, such as a second attempt, still gets a part of whatever time remains.
    const end = Math.max(deadline, (2 * run.clock.now() + publisher.fitsEnd) / 3);
    const trainings = await trainer.trainAll(plans, end, () => publisher.fitsEnd);
    return trainings.map(({ plan, outcome }) => ({
      name: plan.name,
      status: outcome?.status ?? "skipped",
      failure: outcome?.status === "failed" ? { cause: outcome.cause, message: outcome.message } : undefined,
    }));
  },
  validate: (models) => models.flatMap(({ name, failure }) => (failure ? [{ subject: name, ...failure }] : [])),
  conclude: saveMetrics,
});
