import { deviation, mean, sortBy } from "../../core/lists.js";
import { type EventOf, REFUSALS } from "../../execution/events.js";
import { errorOf, leaderboard } from "../../training/leaderboard.js";
import { portfolio } from "../../training/plans.js";
import type { Training } from "../../training/trainer.js";
import type { Run } from "../run.js";
import { defineStage } from "../stage.js";
import { builtInTrain } from "./built-in.js";
import { llmTrain } from "./llm.js";

async function saveMetrics({ modeller: { context }, folder, ledger }: Run): Promise<void> {
  const models = leaderboard(context).map(({ id, family, score, foldScores, seconds }) => ({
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
  const { name: metric, higherIsBetter } = context.competition.task.metric;
  folder.writeJson("train/exploration_metrics.json", { formatVersion: 1, metric, higherIsBetter, models, failed });
}

function verdictOf(outcome: Training["outcome"], gain: number | null): EventOf<"idea_judged">["verdict"] {
  if (outcome?.status === "failed") return REFUSALS.includes(outcome.cause) ? "refused" : "failed";
  if (gain === null) return "not measured";
  return gain > 0 ? "kept" : "no gain";
}

/** An LLM's model is set against the best built-in one. One that trails may still earn a place in the blend. */
function recordProposal(
  { modeller: { context }, ledger }: Run,
  { plan, outcome }: Training,
  siblings: readonly string[],
): void {
  if (!plan.proposal) return;
  const proposed = new Set([...ledger.current("idea_judged").flatMap(({ nodes }) => nodes), ...siblings]);
  const rival = leaderboard(context).find(({ id }) => !proposed.has(id));
  const gain =
    outcome?.status === "scored" && rival ? 1 - errorOf(context, outcome) / (errorOf(context, rival) || 1) : null;
  ledger.record({
    type: "idea_judged",
    ...plan.proposal,
    name: plan.name,
    nodes: [plan.name],
    author: "llm",
    verdict: verdictOf(outcome, gain),
    gain,
  });
}

export const train = defineStage({
  name: "train",
  authors: [builtInTrain, llmTrain],
  // What is fitted on the plain columns still counts when better features are found.
  offer: ({ trainer, context }) =>
    sortBy(portfolio(context), ({ features }) => Number(features !== "base")).map((plan) => trainer.workOf(plan)),
  async run(plans, { run }) {
    await run.modeller.given;
    const trainings = await run.modeller.trainer.trainAll(plans);
    const names = plans.map(({ name }) => name);
    for (const training of trainings) recordProposal(run, training, names);
    return trainings.map(({ plan, outcome }) => ({
      name: plan.proposal?.name ?? plan.name,
      status: outcome?.status ?? "skipped",
      failure: outcome?.status === "failed" ? { cause: outcome.cause, message: outcome.message } : undefined,
    }));
  },
  validate: (models) => models.flatMap(({ name, failure }) => (failure ? [{ subject: name, ...failure }] : [])),
  conclude: saveMetrics,
});
