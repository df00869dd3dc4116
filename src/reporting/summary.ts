import { count, figure } from "../core/format.js";
import { leaderboard } from "../training/leaderboard.js";
import { scoresOf } from "./account.js";
import type { RunRecord } from "./record.js";

export const PLACEHOLDER = /\{\{\s*(\w+)\s*\}\}/g;

/** The figures that a summary may cite. Code fills them in, so that no author ever types a score. */
export function summaryFigures(record: RunRecord): Record<string, string> {
  const { competition, ledger } = record;
  const { naive, baseline, bestModel: best, submitted: final } = scoresOf(ledger);
  return {
    metric: competition.task.metric.title,
    trainRows: count(competition.rows.train),
    testRows: count(competition.rows.test),
    models: count(leaderboard(record).length),
    ...(final && { score: figure(final.score), members: count(Object.keys(final.members).length) }),
    ...(best && { bestModel: best.id, bestModelScore: figure(best.score) }),
    ...(baseline !== undefined && { baselineScore: figure(baseline) }),
    ...(naive !== undefined && { naiveScore: figure(naive) }),
  };
}

export function fillSummary(text: string, figures: Readonly<Record<string, string>>): string {
  return text.replace(PLACEHOLDER, (placeholder, name: string) => figures[name] ?? placeholder);
}
