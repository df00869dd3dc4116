import type { Ensemble } from "../ensemble/blending.js";
import type { OtherSplit } from "../execution/dataset.js";
import { JobFailure } from "../execution/jobs.js";
import { BASELINE_ID } from "../training/baseline.js";
import type { FitContext } from "../training/context.js";

/** The baseline's score on other folds than the run's. Null where there are none, or no time for them. */
async function baselineOn(
  { scheduler, ledger, dataset, budget }: FitContext,
  split: OtherSplit,
): Promise<number | null> {
  const [nodes, folds] = [scheduler.check(ledger.graphOf(BASELINE_ID), "predictions"), dataset.otherFolds(split)];
  if (folds.length === 0) return null;
  const measure = async () => {
    await Promise.all(folds.map((fold) => scheduler.fit(nodes, { fold, part: fold }, budget.during("baseline"))));
    return (await scheduler.job("elsewhere", nodes, { folds }, budget.urgently("scoring"))).score;
  };
  return (await measure().catch(JobFailure.ignore)) ?? null;
}

/** For a time split with no test set: what random folds would have promised, and what entities never seen would get. */
export async function measureOtherSplits(context: FitContext): Promise<void> {
  const { competition, ledger, scheduler } = context;
  const baseline = ledger.scoredModels().find(({ id }) => id === BASELINE_ID);
  const isDue =
    competition.validation.kind === "time" && competition.rows.test === 0 && !competition.task.metric.isExternal;
  if (!isDue || !baseline || ledger.current("other_splits_measured").length > 0) return;
  const [random, unseen] = await Promise.all([baselineOn(context, "random"), baselineOn(context, "unseen")]);
  if (!scheduler.isStopped) ledger.record({ type: "other_splits_measured", byTime: baseline.score, random, unseen });
}

/** Scores a solution apart on the rows whose entity its fold had trained on, and on the rest. */
export async function measureEntities(
  { competition, scheduler, ledger, budget }: FitContext,
  { graph, measure }: Ensemble,
): Promise<void> {
  const { entity } = competition.validation;
  if (entity === undefined) return;
  const found = await scheduler.job(
    "entities",
    scheduler.check(graph, "submission"),
    { entity },
    budget.urgently("trust"),
  );
  ledger.record({ type: "entities_measured", cvScore: measure.score, entity, ...found });
}
