import { REFUSALS } from "../../execution/events.js";
import { portfolio } from "../../modelling/portfolio.js";
import type { Training } from "../../modelling/trainer.js";
import { errorOf, leaderboard } from "../../modelling/workbench.js";
import { deviation, mean } from "../../run/lists.js";
import type { Run } from "../run.js";
import { defineStage } from "../stage.js";
import { builtInTrain } from "./built-in.js";
import { llmTrain } from "./llm.js";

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

/** An LLM's model is set against the best built-in one. One that trails may still earn a place in the blend. */
function recordProposal({ modeller: { bench }, ledger }: Run, { plan, outcome }: Training): void {
  if (!plan.proposal) return;
  const rival = leaderboard(bench).find(({ id }) => !id.startsWith("llm_"));
  const gain =
    outcome?.status === "scored" && rival ? 1 - errorOf(bench, outcome) / (errorOf(bench, rival) || 1) : null;
  const failure = outcome?.status === "failed" && (REFUSALS.includes(outcome.cause) ? "refused" : "failed");
  const verdict = failure || (gain === null ? "not measured" : gain > 0 ? "kept" : "no gain");
  ledger.record({
    type: "idea_judged",
    ...plan.proposal,
    name: plan.name,
    nodes: [plan.name],
    author: "llm",
    verdict,
    gain,
  });
}

export const train = defineStage({
  name: "train",
  authors: [builtInTrain, llmTrain],
  async run(plans, { run }) {
    const { trainer, publisher } = run.modeller;
    // A late plan, such as a second attempt, still gets a part of whatever time remains.
    const usual = Math.max(trainer.plannedEnd, (2 * run.clock.now() + publisher.fitsEnd) / 3);
    // When fits are dear, tuning could not finish one, so its time goes to these.
    const end =
      trainer.affordable().length < portfolio(run.modeller.bench).length
        ? Math.max(usual, 0.95 * publisher.fitsEnd)
        : usual;
    await run.modeller.stated;
    const trainings = await trainer.trainAll(plans, end, () => publisher.fitsEnd);
    for (const training of trainings) recordProposal(run, training);
    return trainings.map(({ plan, outcome }) => ({
      name: plan.proposal?.name ?? plan.name,
      status: outcome?.status ?? "skipped",
      failure: outcome?.status === "failed" ? { cause: outcome.cause, message: outcome.message } : undefined,
    }));
  },
  validate: (models) => models.flatMap(({ name, failure }) => (failure ? [{ subject: name, ...failure }] : [])),
  conclude: saveMetrics,
});
