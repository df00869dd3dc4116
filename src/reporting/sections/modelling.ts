import { count, duration, figure, percent } from "../../core/format.js";
import { deviation, mean } from "../../core/lists.js";
import { leaderboard } from "../../training/leaderboard.js";
import { ideasOf, ideaVerdict } from "../account.js";
import type { RunRecord } from "../record.js";
import { MOST_ROWS, type Section, section } from "./section.js";

export function ideas({ ledger }: RunRecord): Section {
  const judged = ideasOf(ledger);
  const hasLlm = judged.some(({ author }) => author === "llm");
  return section(
    "Ideas",
    judged.length > 0 &&
      "The gain is the relative fall in error on the shared folds: for features, that of the baseline; for a model, against the best built-in one. For a metric that moves in steps, such as accuracy, the error is the smooth loss.",
    {
      header: ["idea", "hypothesis", "gain", "verdict", ...(hasLlm ? ["author", "tokens"] : [])],
      rows: judged.map(({ name, hypothesis, gain, verdict, author, tokens }) => [
        name,
        hypothesis,
        gain === null ? "" : percent(gain, 2),
        ideaVerdict({ verdict, gain }),
        ...(hasLlm ? [author, author === "llm" ? count(tokens) : ""] : []),
      ]),
    },
    {
      bullets: ledger
        .all("proposal_refused")
        .map(({ stage, subject, message }) => `Refused in ${stage}, ${subject}: ${message.slice(0, 400)}`),
    },
  );
}

export function models(record: RunRecord): Section {
  const finished = record.ledger.current("model_finished");
  // The fits behind an idea or a move are told by its verdict.
  const own = finished.filter(({ stage }) => stage !== "feature_engineering" && stage !== "improve");
  const pruned = own.filter(({ outcome }) => outcome.status === "pruned").length;
  const failed = own.flatMap(({ id, outcome }) => (outcome.status === "failed" ? [{ id, ...outcome }] : []));
  const late = failed.filter(({ cause }) => cause === "timeout" || cause === "cancelled");
  return section(
    "Models",
    {
      header: ["model", "stage", "out of fold", "folds, mean ± std", "core time"],
      rows: leaderboard(record)
        .slice(0, MOST_ROWS)
        .map(({ id, stage, score, foldScores, seconds }) => [
          id,
          stage,
          figure(score),
          `${figure(mean(foldScores))} ± ${figure(deviation(foldScores))}`,
          duration(seconds),
        ]),
    },
    pruned > 0 && `Stopped after their first folds, being behind or adding nothing to the blend: ${pruned}.`,
    late.length > 0 && `Out of time: ${late.map(({ id }) => id).join(", ")}.`,
    {
      bullets: failed
        .filter((model) => !late.includes(model))
        .map(({ id, message }) => `${id} did not finish: ${message.slice(0, 300)}`),
    },
  );
}

export function solution({ ledger }: RunRecord): Section {
  const members = Object.entries(ledger.current("submission_written").at(-1)?.members ?? {});
  // Those of the last pick, where a run has been given more time.
  const since = ledger.current("stage_started").findLast(({ stage }) => stage === "improve")?.at ?? 0;
  const compared = ledger.current("ensemble_measured").filter(({ at }) => at >= since);
  const latest = new Map(compared.map((event) => [event.method, event]));
  return section(
    "Solution",
    {
      header: ["submitted model", "weight"],
      rows: members.map(([id, weight]) => [id, weight === null ? "set by the stacker" : percent(weight, 1)]),
    },
    {
      header: ["solution compared", "members", "out of fold", "smooth loss"],
      rows: [...latest.values()].map(({ method, members, measure }) => [
        method,
        members,
        figure(measure.score),
        figure(measure.loss),
      ]),
    },
  );
}
