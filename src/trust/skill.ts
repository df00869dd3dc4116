import type { JobResult } from "../execution/jobs.js";
import type { Ledger } from "../execution/ledger.js";
import { BASELINE_ID } from "../training/baseline.js";

type Skills = Pick<JobResult<"check">, "skill" | "baselineSkill">;

/** In standard errors. The solution was picked on the rows that measure it, which the baseline was not. */
const SURE_SKILL = { solution: 4, withBaseline: 2, baseline: 2 };

/** The baseline's name in the cache. */
export const baselineKey = (ledger: Ledger): string | undefined =>
  ledger.scoredModels().find(({ id }) => id === BASELINE_ID)?.key;

/** Whether a solution beats a constant by more than chance. */
export function hasSkill({ skill, baselineSkill }: Skills): boolean {
  const exceeds = ({ gain, sigma }: Skills["skill"], errors: number) => gain > errors * sigma;
  const isConfirmed = baselineSkill === null || exceeds(baselineSkill, SURE_SKILL.baseline);
  return exceeds(skill, SURE_SKILL.solution) || (isConfirmed && exceeds(skill, SURE_SKILL.withBaseline));
}
