import { FIRST_LOOK } from "../modelling/first-look.js";
import { leaderboard } from "../modelling/workbench.js";
import { count, figure } from "./format.js";
import type { RunRecord } from "./record.js";

export const PLACEHOLDER = /\{\{\s*(\w+)\s*\}\}/g;

/** The figures that a summary may cite. Code fills them in, so that no author ever types a score. */
export function summaryFigures(record: RunRecord): Record<string, string> {
  const { competition, ledger } = record;
  const ranked = leaderboard(record);
  const final = ledger.current("submission_written").at(-1);
  const baseline = ranked.find(({ id, stage }) => stage === "load" && !id.startsWith(FIRST_LOOK));
  const [best] = ranked;
  return {
    metric: competition.task.metric.title,
    trainRows: count(competition.rows.train),
    testRows: count(competition.rows.test),
    models: count(ranked.length),
    ...(final && { score: figure(final.score), members: count(Object.keys(final.members).length) }),
    ...(best && { bestModel: best.id, bestModelScore: figure(best.score) }),
    ...(baseline && { baselineScore: figure(baseline.score) }),
  };
}

export function fillSummary(text: string, figures: Readonly<Record<string, string>>): string {
  return text.replace(PLACEHOLDER, (placeholder, name: string) => figures[name] ?? placeholder);
}
