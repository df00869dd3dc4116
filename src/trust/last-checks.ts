import type { Competition } from "../competition/competition.js";
import { asLoss } from "../competition/metrics.js";
import { figure } from "../core/format.js";
import { at } from "../core/lists.js";
import type { Solution } from "../ensemble/publisher.js";
import type { JobResult } from "../execution/jobs.js";
import type { FitContext } from "../training/context.js";
import { assess } from "./assessment.js";
import { shiftText } from "./shifted-columns.js";
import { baselineKey, hasSkill } from "./skill.js";

type Checked = JobResult<"check">;
type Judged = Pick<Competition, "task" | "rows" | "validation">;

const FEWEST_FOR_SPREAD = 20;
/** Test would hold this many rows off the commonest answer, were it like validation. */
const FEWEST_VARIED = 6;
/** The spread on test over that out of fold, and how many of those spreads the means lie apart. */
const BOUNDS = {
  random: { least: 0.4, most: 2.5, apart: 1 },
  // One period is narrower than several, and a trend moves it.
  time: { least: 0.15, most: 3, apart: 4 },
};

function againstConstant(checked: Checked, score: number, { task: { metric } }: Judged): string[] {
  const { constantScore } = checked;
  const scores =
    constantScore === null || metric.isExternal
      ? ""
      : ` (${metric.title} ${figure(score)}, against ${figure(constantScore)})`;
  if (!hasSkill(checked))
    return [
      `Nothing was learned: the solution does not beat a constant by more than chance${scores}. Check the target, and that the columns hold what they should.`,
    ];
  if (constantScore === null || metric.isExternal || asLoss(metric, score) < asLoss(metric, constantScore)) return [];
  return [
    `By this metric the solution does not beat a constant${scores}, though its predictions do follow the target. Another --metric may show what it learned.`,
  ];
}

function againstValidation(checked: Checked, { task, rows, validation }: Judged): string[] {
  const bounds = validation.kind === "time" ? BOUNDS.time : BOUNDS.random;
  const remedy = "Look for a column that test spells or scales differently.";
  return checked.targets.flatMap(({ validation: usual, test }, index) => {
    const name = `"${at(task.targets, index).name}"`;
    if (test.varied === 0 && rows.test > 2 && usual.varied * rows.test >= FEWEST_VARIED)
      return `Every test row gets the same prediction of ${name}, though the validation rows did not. ${remedy}`;
    // Where nothing was learned, the spread out of fold is noise, which averaging the folds' models takes away.
    if (!hasSkill(checked) || rows.test < FEWEST_FOR_SPREAD || usual.deviation === 0) return [];
    const ratio = test.deviation / usual.deviation;
    const gaps = test.means.map((mean, output) => mean - at(usual.means, output));
    const apart = Math.hypot(...gaps) / Math.sqrt(gaps.length) / usual.deviation;
    // A few rows of a long-tailed target, or of a rare class, mostly miss its tail.
    const slack = 1 + 10 / Math.sqrt(rows.test);
    if (ratio < bounds.least / slack || ratio > bounds.most)
      return `The predictions of ${name} are spread ${ratio.toPrecision(2)} times as widely on test as out of fold. ${remedy}`;
    if (apart > bounds.apart + 3 / Math.sqrt(rows.test))
      return `On test, the predictions of ${name} average ${apart.toPrecision(2)} standard deviations away from those out of fold. ${remedy}`;
    return [];
  });
}

/** What is wrong with a solution, going by its predictions alone. */
export const failuresOf = (checked: Checked, score: number, competition: Judged): string[] => [
  ...againstValidation(checked, competition),
  ...againstConstant(checked, score, competition),
];

/** Records what is amiss with the submission, whatever the cause. These warnings come before all others. */
export async function checkSubmission(context: FitContext, { ensemble, foldModels }: Solution): Promise<void> {
  const { scheduler, ledger, competition, budget } = context;
  const baseline = baselineKey(ledger);
  const nodes = scheduler.check(ensemble.graph, "submission");
  const [shifts, checked] = await Promise.all([
    assess(context, ensemble),
    scheduler.job("check", nodes, { foldModels, baseline }, budget.urgently("delivery")),
  ]);
  const failures = [...shifts.map(shiftText), ...failuresOf(checked, ensemble.measure.score, competition)];
  const naiveScore = competition.task.metric.isExternal ? null : checked.constantScore;
  ledger.record({ type: "submission_checked", failures, naiveScore });
}
