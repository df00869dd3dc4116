import type { EventOf } from "../../execution/events.js";
import { clamp } from "../../run/lists.js";
import type { Interval } from "../../trust/findings.js";
import { count, figure } from "../format.js";
import type { RunRecord } from "../record.js";
import { fillSummary, summaryFigures } from "../summary.js";
import { type Section, section } from "./section.js";

export function kaggleText({
  competition,
  status,
  publicScore,
  place,
  teams,
  error,
}: EventOf<"kaggle_submitted">["outcome"]): string {
  if (status === "failed") return `Not submitted to ${competition}. ${error}`;
  if (publicScore === undefined)
    return `Submitted to ${competition}, which has given no public score yet. Ask again with: foldwise submit RUN`;
  return `Kaggle's public score: ${figure(publicScore)}${place ? `, place ${count(place)} of ${count(teams ?? place)}` : ""}.`;
}

/** With no more digits than the interval's width can bear. */
export function roundedInterval({ value, low, high }: Interval): Record<keyof Interval, string> {
  const digits = clamp(1 - Math.floor(Math.log10(high - low)), 0, high > low ? 20 : 8);
  return { value: value.toFixed(digits), low: low.toFixed(digits), high: high.toFixed(digits) };
}

export function expectedText(metric: string, interval: Interval): string {
  const { value, low, high } = roundedInterval(interval);
  return `Expected ${metric} on test: ${value} (90% between ${low} and ${high}).`;
}

export function headline({ ledger, competition }: RunRecord): string {
  const final = ledger.current("submission_written").at(-1);
  const { title, higherIsBetter } = competition.task.metric;
  if (!final)
    return ledger.status() ? "No model could be trained, so there is no submission." : "No model has been trained yet.";
  return `Cross-validated ${title}: ${figure(final.score)} (${higherIsBetter ? "higher" : "lower"} is better).`;
}

function baselineText({ ledger }: RunRecord): string | undefined {
  const [baseline] = ledger.current("baseline_reproduced");
  const final = ledger.current("submission_written").at(-1);
  if (!baseline || !final) return undefined;
  const change = final.score - baseline.score;
  const stated = baseline.stated === null ? "" : ` (stated: ${figure(baseline.stated)})`;
  return `The task's baseline scores ${figure(baseline.score)} on these folds${stated}. The solution differs from it by ${change < 0 ? "" : "+"}${figure(change)}.`;
}

export function summary(record: RunRecord): Section {
  const { ledger } = record;
  const summaries = ledger.current("summary_written");
  const prose = summaries.findLast(({ author }) => author === "llm") ?? summaries.at(-1);
  const kaggle = ledger.all("kaggle_submitted").at(-1);
  return section(
    "Summary",
    kaggle && kaggleText(kaggle.outcome),
    baselineText(record),
    ledger.status() === "interrupted" && "The run was interrupted. This is what it had by then.",
    ...(prose ? fillSummary(prose.text, summaryFigures(record)).split(/\n\s*\n/) : []),
  );
}

export const warnings = ({ ledger }: RunRecord): Section => section("Warnings", { bullets: ledger.warnings() });
