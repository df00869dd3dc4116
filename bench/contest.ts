import { at, deviation, mean } from "../src/core/lists.js";
import type { Entry, Mark } from "./suite.js";

/** One submission against another on the same hidden rows. */
export interface Contest {
  /** Its error over the other's: under 1 is a win. */
  ratio: number;
  /** Its lead, in paired standard errors. */
  sigmas: number;
}

export const errorOf = (entry: Entry, score: number): number => (entry.higher_is_better ? 1 - score : score);

export function contest(entry: Entry, ours: Mark, theirs: Mark): Contest {
  const differences = ours.jackknife.map((score, block) => score - at(theirs.jackknife, block));
  const standardError = deviation(differences) * Math.sqrt(differences.length - 1);
  const [own, other] = [errorOf(entry, ours.score), errorOf(entry, theirs.score)];
  return { ratio: own / other, sigmas: own === other ? 0 : (other - own) / standardError };
}

export const told = ({ ratio, sigmas }: Contest): string =>
  `${ratio.toFixed(3)}, ${sigmas < 0 ? "−" : "+"}${Math.abs(sigmas).toFixed(1)}σ`;

export function verdict(rival: string, contests: readonly Contest[]): string {
  const decided = contests.filter(({ ratio }) => Math.abs(ratio - 1) >= 1e-4);
  const losses = decided.filter(({ ratio }) => ratio > 1);
  const counts = `${decided.length - losses.length} wins, ${contests.length - decided.length} ties, ${losses.length} losses`;
  const clear = losses.filter(({ sigmas }) => sigmas < -2).length;
  const geometric = Math.exp(mean(contests.map(({ ratio }) => Math.log(ratio)))).toFixed(3);
  return `Against ${rival}: ${counts} (${clear} beyond 2σ); geometric mean of the error ratios ${geometric}.`;
}
