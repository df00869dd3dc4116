import type { Competition } from "../competition/competition.js";
import type { Shape } from "../competition/shape.js";
import { at, sortBy } from "../core/lists.js";
import type { Dataset } from "../execution/dataset.js";
import { JobFailure } from "../execution/jobs.js";
import type { CheckedNode } from "../solution/check.js";
import type { FitContext } from "./context.js";
import { contenders } from "./leaderboard.js";

/** A fold that validates on fewer rows cannot tell what a model adds. */
const FEWEST_ROWS = 750;
const MOST_RIVALS = 10;
/** In standard errors. A model that adds nothing on one fold may still add a little on all. */
const TOLERATED_HARM = 0.5;

/**
 * Whether a preset must earn its other folds on its first. That saves no wall time where all could run at once, and a
 * time split's first fold is the least like what is to be predicted.
 */
export function hasRaces(
  { validation }: Competition,
  { isRanking }: Shape,
  { folds }: Dataset,
  workers: number,
): boolean {
  return validation.kind !== "time" && !isRanking && workers < folds.length && at(folds, 0).valid.length >= FEWEST_ROWS;
}

/** Judges models on their first fold, by what they add to the blend of those before them. */
export class Race {
  /** The keys of those that passed, since their other folds may still be under way. */
  private readonly passed = new Set<string>();

  constructor(private readonly context: FitContext) {}

  async isLostBy(nodes: readonly CheckedNode[]): Promise<boolean> {
    const { scheduler, budget, ledger } = this.context;
    const { key } = at(nodes, nodes.length - 1);
    const finished = new Set(ledger.scoredModels().map((model) => model.key));
    const rivals = [
      ...sortBy(contenders(this.context), ({ loss }) => loss)
        .slice(0, MOST_RIVALS)
        .map((model) => model.key),
      ...[...this.passed].filter((each) => !finished.has(each)),
    ].filter((each) => each !== key);
    const added =
      rivals.length > 0 &&
      (await scheduler.job("race", nodes, { fold: "0", rivals }, budget.urgently()).catch(JobFailure.ignore));
    if (added && added.gain < -TOLERATED_HARM * added.sigma) return true;
    this.passed.add(key);
    return false;
  }
}
