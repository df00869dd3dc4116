import { basename, dirname, join } from "node:path";
import type { EventOf } from "../../execution/events.js";
import { at } from "../../run/lists.js";
import { count, figure, percent } from "../format.js";
import { appraisalOf, type RunRecord } from "../record.js";
import { type Section, section } from "./section.js";

const signed = (value: number): string => `${value > 0 ? "+" : ""}${Number(value.toPrecision(2))}`;

export function expectation(record: RunRecord): Section {
  const { interval, parts, cvScore = 0 } = appraisalOf(record) ?? {};
  if (!interval || !parts) return section("How the expected score is made");
  return section(
    "How the expected score is made",
    {
      header: ["part", "size"],
      rows: [
        ["Cross-validated score", figure(cvScore)],
        ["For having picked the best of many models", signed(-parts.selection)],
        ["For having stopped early on the validation rows", signed(-parts.stopping)],
        ["For having fitted the output to the metric", signed(-parts.rule)],
        ["For averaging the folds' models on test", signed(parts.averaging)],
        ["Expected on test", figure(interval.value)],
      ],
    },
    `The interval allows for the luck of the validation rows and of the ${count(record.competition.rows.test)} test rows. A public leaderboard on a part of them will stray further.`,
  );
}

export function nextSteps(record: RunRecord): Section {
  const { ledger, folder } = record;
  const final = ledger.current("submission_written").at(-1);
  const safer = ledger.current("safer_written").findLast((event) => event.at >= (final?.at ?? 0));
  const isDone = ledger.status() === "finished";
  const run = join(basename(dirname(folder.root)), folder.name);
  const lateGain = ledger
    .current("search_step")
    .slice(-8)
    .some(({ step }) => step.verdict === "accepted");
  const steps = [
    ledger.warnings().length > 0 && "Read the warnings above: each may mean that the score promises too much.",
    final && "Submit submission/submission.csv, the best by cross-validation.",
    safer &&
      `If you may pick two, add submission/safer.csv: ${safer.members.length > 1 ? "an equal mean of " : ""}${safer.members.join(", ")}, untuned, which scores ${figure(safer.score)}. It owes less to choices made on the validation rows, so it does better when those were lucky.`,
    ledger.status() === "interrupted" && `Finish the run: foldwise resume ${run}`,
    isDone &&
      `${lateGain ? "The search was still finding gains. " : ""}For more time: foldwise resume ${run} --time 10m`,
    isDone && `To keep the solution as a script and a notebook: foldwise export ${run} --out solution`,
  ];
  return section("What to do next", { bullets: steps.filter((step) => typeof step === "string") });
}

export function drift({ ledger }: RunRecord): Section {
  const found = ledger.current("drift_measured").at(-1);
  return section(
    "Drift",
    found &&
      `A model that tries to tell test rows from training rows reaches an AUC of ${found.auc.toFixed(2)}, where 0.5 is chance. ${found.hasDrifted ? "These columns let it:" : "That is no sign of drift."}`,
    found && {
      header: ["column", "share of the difference"],
      rows: found.columns.map(({ name, share }) => [name, percent(share)]),
    },
  );
}

function segmentText({ level, low, high }: EventOf<"score_appraised">["errors"]["segments"][number]): string {
  if (low === undefined || high === undefined) return level?.slice(0, 60) ?? "missing";
  return low === high ? figure(low) : `${figure(low)} to ${figure(high)}`;
}

export function errors(record: RunRecord): Section {
  const { confusion, segments = [] } = appraisalOf(record)?.errors ?? {};
  const { classes, name } = at(record.competition.task.targets, 0);
  return section(
    "Errors",
    confusion
      ? {
          header: [`actual ${name}`, ...classes.map((each) => `called ${each}`)],
          rows: confusion.map((row, code) => [at(classes, code), ...row.map(count)]),
        }
      : undefined,
    segments.length > 0 && "Where the out-of-fold loss is highest:",
    {
      header: ["column", "rows where it is", "rows", "loss, to the mean"],
      rows: segments.map((segment) => [
        segment.column,
        segmentText(segment),
        count(segment.rows),
        `${segment.ratio.toFixed(1)}×`,
      ]),
    },
  );
}
