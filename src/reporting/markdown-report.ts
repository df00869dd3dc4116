import { basename } from "node:path";
import { leaderboard } from "../modelling/workbench.js";
import { deviation, mean, sortBy } from "../run/lists.js";
import { duration, figure, markdownTable, markdownText, percent } from "./format.js";
import { findingRows } from "./inspection.js";
import { PROFILE_HEADER, profileRow, targetText } from "./profile-text.js";
import type { RunRecord } from "./record.js";
import { fillSummary, summaryFigures } from "./summary.js";

const MOST_ROWS = 40;

type Rows = (string | number)[][];
const section = (title: string, ...parts: (string | false | undefined)[]): string =>
  parts.some(Boolean) ? [`## ${title}`, ...parts.filter(Boolean)].join("\n\n") : "";
const table = (header: string[], rows: Rows): string | false => rows.length > 0 && markdownTable(header, rows);
const bullets = (lines: readonly string[]): string => lines.map((line) => `- ${markdownText(line)}`).join("\n");

function opening(record: RunRecord): string {
  const { ledger, competition } = record;
  const final = ledger.current("submission_written").at(-1);
  const summaries = ledger.all("summary_written");
  const summary = summaries.findLast(({ author }) => author === "llm") ?? summaries.at(-1);
  const { title, higherIsBetter } = competition.task.metric;
  return [
    `# ${markdownText(basename(competition.folder))}`,
    final
      ? `**Cross-validated ${title}: ${figure(final.score)}** (${higherIsBetter ? "higher" : "lower"} is better). The submission is [submission.csv](../submission/submission.csv).`
      : "**No model could be trained, so there is no submission.**",
    ledger.all("run_finished").at(-1)?.status === "interrupted" &&
      "The run was interrupted. This is what it had by then.",
    summary &&
      fillSummary(summary.text, summaryFigures(record))
        .split(/\n\s*\n/)
        .map(markdownText)
        .join("\n\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function data({ competition }: RunRecord): string {
  const { profile, columns } = competition;
  const strongest = sortBy(profile.columns, ({ association }) => -association).slice(0, MOST_ROWS);
  const unused = columns.filter(({ kind }) => kind === "ignored").slice(0, MOST_ROWS);
  return section(
    "Data",
    table(["", "found", "why"], findingRows(competition)),
    bullets(profile.targets.map((target) => `${target.name}: ${targetText(target)}`)),
    table(PROFILE_HEADER, strongest.map(profileRow)),
    bullets(unused.map(({ name, reason }) => `${name} is not used: ${reason}.`)),
  );
}

function features({ ledger }: RunRecord): string {
  const ideas = ledger.current("idea_judged");
  return section(
    "Feature ideas",
    ideas.length > 0 &&
      "Each was added to a quick LightGBM on the shared folds. The gain is the relative fall in its error.",
    table(
      ["idea", "hypothesis", "gain", "verdict"],
      ideas.map(({ name, hypothesis, gain, verdict }) => [
        name,
        hypothesis,
        gain === null ? "" : percent(gain, 2),
        verdict,
      ]),
    ),
  );
}

function models(record: RunRecord): string {
  const finished = record.ledger.current("model_finished");
  const scored = leaderboard(record).slice(0, MOST_ROWS);
  const pruned = finished.filter(({ outcome }) => outcome.status === "pruned").length;
  return section(
    "Models",
    table(
      ["model", "stage", "out of fold", "folds, mean ± std", "core time"],
      scored.map(({ id, stage, score, foldScores, seconds }) => [
        id,
        stage,
        figure(score),
        `${figure(mean(foldScores))} ± ${figure(deviation(foldScores))}`,
        duration(seconds),
      ]),
    ),
    pruned > 0 && `${pruned} more fell behind on their first folds and were stopped.`,
    bullets(
      finished.flatMap(({ id, outcome }) =>
        outcome.status === "failed" ? [`${id} did not finish: ${outcome.message.slice(0, 300)}`] : [],
      ),
    ),
  );
}

function solution({ ledger }: RunRecord): string {
  const members = Object.entries(ledger.current("submission_written").at(-1)?.members ?? {});
  return section(
    "Solution",
    table(
      ["ensemble", "members", "out of fold", "smooth loss"],
      ledger
        .current("ensemble_measured")
        .map(({ method, members, measure }) => [method, members, figure(measure.score), figure(measure.loss)]),
    ),
    table(
      ["submitted model", "weight"],
      members.map(([id, weight]) => [id, weight === null ? "set by the stacker" : percent(weight, 1)]),
    ),
  );
}

function stages({ ledger, clock }: RunRecord): string {
  const finished = ledger.all("stage_finished");
  const rows = finished.map(({ stage, attempts, seconds, problems }) => [
    stage,
    attempts,
    duration(seconds),
    problems.length > 0 ? "went on with problems" : "passed",
  ]);
  const attempts = finished.reduce((total, stage) => total + stage.attempts, 0);
  const busy = ledger.all("run_finished").at(-1)?.busySeconds;
  const workers = ledger.all("run_started")[0]?.workers ?? 1;
  return section(
    "Stages",
    table(["stage", "attempts", "time", "verdict"], [...rows, ["total", attempts, duration(clock.now()), ""]]),
    bullets(
      finished.flatMap(({ stage, problems }) =>
        problems.map(({ subject, message }) => `${stage}, ${subject}: ${message.slice(0, 300)}`),
      ),
    ),
    busy !== undefined && `Workers: ${workers}, busy for ${percent(busy / workers / clock.now())} of the run.`,
  );
}

export function markdownReport(record: RunRecord): string {
  const warnings = section("Warnings", bullets(record.ledger.warnings()));
  const sections = [
    opening(record),
    warnings,
    solution(record),
    models(record),
    features(record),
    data(record),
    stages(record),
  ];
  return `${sections.filter(Boolean).join("\n\n")}\n`;
}
