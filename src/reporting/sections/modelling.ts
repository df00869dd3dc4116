import { leaderboard } from "../../modelling/workbench.js";
import { deviation, mean } from "../../run/lists.js";
import { count, duration, figure, percent } from "../format.js";
import type { RunRecord } from "../record.js";
import { MOST_ROWS, type Section, section } from "./section.js";

export function ideas({ ledger }: RunRecord): Section {
  // A resumed run may come back to an idea that it had no time for.
  const judged = [...new Map(ledger.current("idea_judged").map((event) => [event.nodes.join(), event])).values()];
  const hasLlm = judged.some(({ author }) => author === "llm");
  return section(
    "Ideas",
    judged.length > 0 &&
      "The gain is the relative fall in error on the shared folds: for features, that of a quick LightGBM; for a model, against the best built-in one.",
    {
      header: ["idea", "hypothesis", "gain", "verdict", ...(hasLlm ? ["author", "tokens"] : [])],
      rows: judged.map(({ name, hypothesis, gain, verdict, author, tokens }) => [
        name,
        hypothesis,
        gain === null ? "" : percent(gain, 2),
        verdict,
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
  const pruned = finished.filter(({ outcome }) => outcome.status === "pruned").length;
  const failed = finished.flatMap(({ id, outcome }) => (outcome.status === "failed" ? [{ id, ...outcome }] : []));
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
    pruned > 0 && `Stopped after falling behind on their first folds: ${pruned}.`,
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
  const latest = new Map(ledger.current("ensemble_measured").map((event) => [event.method, event]));
  return section(
    "Solution",
    {
      header: ["submitted model", "weight"],
      rows: members.map(([id, weight]) => [id, weight === null ? "set by the stacker" : percent(weight, 1)]),
    },
    {
      header: ["ensemble compared", "members", "out of fold", "smooth loss"],
      rows: [...latest.values()].map(({ method, members, measure }) => [
        method,
        members,
        figure(measure.score),
        figure(measure.loss),
      ]),
    },
  );
}

/** The columns that the best LightGBM gained most from. */
export function importances(record: RunRecord): { model: string; shares: [string, number][] } | undefined {
  const best = leaderboard(record).find(({ importance }) => Object.keys(importance).length > 0);
  return best && { model: best.id, shares: Object.entries(best.importance).slice(0, 15) };
}

export function importance(record: RunRecord): Section {
  const found = importances(record);
  return section(`Feature importance in ${found?.model}`, {
    header: ["column", "share of the splits' gain"],
    rows: (found?.shares ?? []).map(([name, share]) => [name, percent(share, 1)]),
  });
}
