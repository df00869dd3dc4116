import { clamp } from "es-toolkit/math";
import { asLoss } from "../../competition/metrics.js";
import { count, figure } from "../../core/format.js";
import type { Interval } from "../../execution/estimates.js";
import type { AuthorName, EventOf } from "../../execution/events.js";
import { isKept } from "../../execution/search-step.js";
import { ideasOf, movesOf, scoresOf, solutionText } from "../account.js";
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
  wasSent,
}: EventOf<"kaggle_submitted">["outcome"]): string {
  if (status === "failed")
    return `${wasSent ? `Sent to ${competition}, and failed` : `Not submitted to ${competition}`}. ${error}`;
  if (publicScore === undefined) return `Submitted to ${competition}, which has given no public score yet.`;
  return `Kaggle's public score: ${figure(publicScore)}${place ? `, place ${count(place)} of ${count(teams ?? place)}` : ""}.`;
}

/** With no more digits than the interval's width can bear. */
export function roundedInterval({ value, low, high }: Interval): Record<keyof Interval, string> {
  const digits = clamp(1 - Math.floor(Math.log10(high - low)), 0, high > low ? 20 : 8);
  return { value: value.toFixed(digits), low: low.toFixed(digits), high: high.toFixed(digits) };
}

export const expectedOn = (testRows: number): string => (testRows > 0 ? "test" : "new rows");

export function expectedText(metric: string, interval: Interval, testRows: number): string {
  const { value, low, high } = roundedInterval(interval);
  return `Expected ${metric} on ${expectedOn(testRows)}: ${value} (90% between ${low} and ${high}).`;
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

/** From doing nothing to the submission, on the same rows. */
function progress({ ledger }: RunRecord): string[][] {
  const { naive, baseline, bestModel, submitted } = scoresOf(ledger);
  const withIdeas = ledger.current("features_chosen").at(-1)?.reference?.score;
  const steps: [string, number | undefined][] = [
    ["Naive: the same answer for every row", naive],
    ["Baseline: one plain model", baseline],
    ["Baseline with the kept features", withIdeas === baseline ? undefined : withIdeas],
    [`Best single model: ${bestModel?.id}`, bestModel?.score],
    [`Solution: ${submitted && solutionText(submitted)}`, submitted?.score],
  ];
  return steps.flatMap(([step, score]) => (score === undefined ? [] : [[step, figure(score)]]));
}

function passedOver({ ledger, competition }: RunRecord): string | undefined {
  const { bestModel, submitted } = scoresOf(ledger);
  const { metric } = competition.task;
  if (!bestModel || !submitted || asLoss(metric, submitted.score) <= asLoss(metric, bestModel.score)) return undefined;
  if (ledger.status() !== "finished") return `The run ended before ${bestModel.id} could be weighed against the rest.`;
  return `${bestModel.id} scores better alone, but its smooth loss does not bear that out (${figure(bestModel.loss)}, against ${figure(submitted.loss)}). Among many models, such a lead is mostly luck.`;
}

function tried({ ledger }: RunRecord): string[] {
  const ideas = ideasOf(ledger).filter(({ verdict }) => verdict !== "not measured");
  const kept = ideas.filter(({ verdict }) => verdict === "kept").map(({ name }) => name);
  const trials = ledger.current("model_finished").filter(({ stage }) => stage === "tune").length;
  const moves = movesOf(ledger).filter(({ verdict }) => verdict !== "out of time");
  const lines = [
    ideas.length > 0 && `Ideas tried: ${ideas.length}. Kept: ${kept.join(", ") || "none"}.`,
    trials > 0 && `Tuning trials: ${trials}.`,
    moves.length > 0 && `Moves of the search: ${moves.length}. Kept: ${moves.filter(isKept).length}.`,
  ];
  return lines.filter((line) => line !== false);
}

function proseOf(record: RunRecord, by: AuthorName): string[] {
  const prose = record.ledger.current("summary_written").findLast(({ author }) => author === by);
  return prose ? fillSummary(prose.text, summaryFigures(record)).split(/\n\s*\n/) : [];
}

export function llmNotes(record: RunRecord): Section {
  const prose = proseOf(record, "llm");
  return section(
    "The LLM's notes",
    prose.length > 0 && "The LLM wrote what follows. Only its figures have been checked.",
    ...prose,
  );
}

export function summary(record: RunRecord): Section {
  const { ledger } = record;
  const kaggle = ledger.all("kaggle_submitted").at(-1);
  return section(
    "Summary",
    kaggle && kaggleText(kaggle.outcome),
    baselineText(record),
    ledger.status() === "interrupted" && "The run was interrupted. This is what it had by then.",
    ...proseOf(record, "built-in"),
    { header: ["step", record.competition.task.metric.title], rows: progress(record) },
    passedOver(record),
    { bullets: tried(record) },
  );
}

export const warnings = ({ ledger }: RunRecord): Section => section("Warnings", { bullets: ledger.warnings() });
