import { uniqBy } from "es-toolkit/array";
import { asLoss, type Metric } from "../competition/metrics.js";
import { sortBy } from "../core/lists.js";
import type { Measure } from "../execution/events.js";
import type { Ledger, ScoredModel } from "../execution/ledger.js";
import { isKept } from "../execution/search-step.js";

/** Best first by the competition's metric; the smooth loss breaks ties. */
export function inOrder({ ledger }: { ledger: Ledger }, models: readonly ScoredModel[]): ScoredModel[] {
  const task = ledger.all("task_set").at(-1) ?? { higherIsBetter: false };
  return sortBy(
    sortBy(models, ({ loss }) => loss),
    ({ score }) => asLoss(task, score),
  );
}

/** What the search did not keep is left out. */
export function leaderboard({ ledger }: { ledger: Ledger }): ScoredModel[] {
  const kept = new Set(ledger.current("search_step").flatMap(({ step }) => (isKept(step) ? [step.id] : [])));
  return inOrder(
    { ledger },
    ledger.scoredModels().filter(({ id, stage }) => stage !== "improve" || kept.has(id)),
  );
}

/** The leaderboard's models that could still be submitted. */
export function contenders({ ledger }: { ledger: Ledger }): ScoredModel[] {
  const retired = new Set(ledger.current("models_retired").flatMap(({ ids }) => ids));
  return leaderboard({ ledger }).filter(({ id }) => !retired.has(id));
}

export const bestOfEachFamily = <Model extends ScoredModel>(ranked: readonly Model[]): Model[] =>
  uniqBy(ranked, ({ family }) => family);

export type Judging = { competition: { task: { metric: Pick<Metric, "isStep" | "isExternal" | "higherIsBetter"> } } };

/** What close calls are judged on: the metric's error, or the smooth loss where the metric moves in steps. */
export function errorOf({ competition }: Judging, { score, loss }: Pick<Measure, "score" | "loss">): number {
  const { metric } = competition.task;
  if (metric.isStep) return loss;
  return metric.higherIsBetter ? 1 - score : score;
}
