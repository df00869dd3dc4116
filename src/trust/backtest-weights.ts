import { range, sum } from "es-toolkit/math";
import type { Forecast } from "../competition/series/forecast.js";
import { at, mean, share } from "../core/lists.js";

/** A backtest with half of the history counts for an eighth. */
const HISTORY_POWER = 3;
/** What one in another part of the season counts for, beside one in the same part as the forecast. */
const OTHER_SEASON = 0.1;

/** How much each backtest, oldest first, says of the forecast: more with more of the history, and at its time of year. */
export function backtestWeights(
  { horizon, backtestSteps, seasons }: Forecast,
  historyShares: readonly number[],
): number[] {
  const season = seasons.find((length) => length > horizon);
  const weights = historyShares.map((history, index) => {
    const start = -(historyShares.length - index) * backtestSteps;
    const isAlike = (step: number) => !season || (((start + step) % season) + season) % season < horizon;
    return history ** HISTORY_POWER * (OTHER_SEASON + share(range(backtestSteps), isAlike));
  });
  return weights.map((weight) => weight / sum(weights));
}

/** How far the backtests' plain mean lies above their weighted one. */
export const historyAllowance = (scores: readonly number[], weights: readonly number[]): number =>
  scores.length === weights.length ? mean(scores) - sum(scores.map((score, index) => score * at(weights, index))) : 0;
