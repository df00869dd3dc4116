import type { Competition } from "../competition/competition.js";
import { asLoss } from "../competition/metrics.js";
import type { Dataset } from "../execution/dataset.js";
import type { Measure } from "../execution/events.js";
import type { JobQueue } from "../execution/job-queue.js";
import type { Ledger, ScoredModel } from "../execution/ledger.js";
import type { Referee } from "../execution/referee.js";
import type { Scheduler } from "../execution/scheduler.js";
import type { Loading } from "../export/recipe.js";
import type { Recipe } from "../knowledge/recipes.js";
import type { RunFolder } from "../run/artifacts.js";
import type { Clock } from "../run/clock.js";
import { sortBy } from "../run/lists.js";
import type { Settings } from "../run/settings.js";
import { isKept } from "../search/step.js";
import type { Shape } from "./shape.js";

/** One task, and the means of computing on it. */
export interface Workbench {
  competition: Competition;
  shape: Shape;
  dataset: Dataset;
  scheduler: Scheduler;
  referee: Referee;
  hasTorch: boolean;
  /** As many as a worker's memory holds. */
  cellsPerFit: number;
  loading: Loading;
  queue: JobQueue;
  ledger: Ledger;
  clock: Clock;
  folder: RunFolder;
  settings: Settings;
  recipes: Promise<Recipe[]>;
  /** When the submission and the model must be on disk. */
  deliveryEnd(): number;
}

/** The share of the run's time by which each stage should be over. What one leaves, the next inherits. */
const STAGE_ENDS = {
  eda: 0.15,
  feature_engineering: 0.35,
  train: 0.7,
  tune: 0.85,
  improve: 0.95,
  submission: 1,
  report: 1,
} as const;

export const stageEnd = ({ clock }: Pick<Workbench, "clock">, stage: keyof typeof STAGE_ENDS): number =>
  clock.at(STAGE_ENDS[stage]);

/** Best first by the competition's metric; the smooth loss breaks ties. What the search did not keep is left out. */
export function leaderboard({
  ledger,
  competition,
}: {
  ledger: Ledger;
  competition: Pick<Competition, "task">;
}): ScoredModel[] {
  const kept = new Set(ledger.current("search_step").flatMap(({ step }) => (isKept(step) ? [step.id] : [])));
  const byLoss = sortBy(
    ledger.scoredModels().filter(({ id, stage }) => stage !== "improve" || kept.has(id)),
    ({ loss }) => loss,
  );
  return sortBy(byLoss, ({ score }) => asLoss(competition.task.metric, score));
}

/** The leaderboard's models that could still be submitted. */
export function contenders(bench: Pick<Workbench, "ledger" | "competition">): ScoredModel[] {
  const retired = new Set(bench.ledger.current("models_retired").flatMap(({ ids }) => ids));
  return leaderboard(bench).filter(({ id }) => !retired.has(id));
}

/** What close calls are judged on: the metric's error, or the smooth loss where the metric moves in steps. */
export function errorOf({ competition }: Pick<Workbench, "competition">, { score, loss }: Measure): number {
  const { metric } = competition.task;
  return metric.isStep ? loss : metric.higherIsBetter ? 1 - score : score;
}
