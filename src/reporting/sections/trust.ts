import { count, figure, percent } from "../../core/format.js";
import { at } from "../../core/lists.js";
import type { EventOf } from "../../execution/events.js";
import { nextStepsOf } from "../next-steps.js";
import { estimateOf, type RunRecord } from "../record.js";
import { expectedOn } from "./opening.js";
import { type Section, section } from "./section.js";

const signed = (value: number): string => `${value > 0 ? "+" : ""}${Number(value.toPrecision(2))}`;

export function expectation(record: RunRecord): Section {
  const { interval, parts, cvScore = 0 } = estimateOf(record) ?? {};
  if (!interval || !parts) return section("How the expected score is made");
  const testRows = record.competition.rows.test;
  return section(
    "How the expected score is made",
    {
      header: ["part", "size"],
      rows: [
        ["Cross-validated score", figure(cvScore)],
        ["For having picked the best of many models", signed(-parts.selection)],
        ["For having stopped early on the validation rows", signed(-parts.stopping)],
        ["For having fitted the output to the metric", signed(-parts.rule)],
        ...(parts.history ? [["For backtests with less history, or in another season", signed(-parts.history)]] : []),
        ...(parts.doubt ? [["For not beating a constant by more than chance", signed(-parts.doubt)]] : []),
        ...(testRows > 0 ? [["For averaging the folds' models on test", signed(parts.averaging)]] : []),
        [`Expected on ${expectedOn(testRows)}`, figure(interval.value)],
      ],
    },
    testRows > 0
      ? `The interval allows for the luck of the validation rows and of the ${count(testRows)} test rows. A public leaderboard on a part of them will stray further.`
      : "The interval allows for the luck of the validation rows, and of as many new ones. A smaller batch will stray further.",
  );
}

export function nextSteps(record: RunRecord): Section {
  return section(
    "What to do next",
    record.ledger.warnings().length > 0 && "Read the warnings above: each may mean that the score promises too much.",
    ...nextStepsOf(record).flatMap(({ text, command }) => [text, command !== undefined && { command }]),
  );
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

export function segmentText({ level, low, high }: EventOf<"score_appraised">["errors"]["segments"][number]): string {
  if (low === undefined || high === undefined) return level?.slice(0, 60) ?? "missing";
  return low === high ? figure(low) : `${figure(low)} to ${figure(high)}`;
}

export function errors(record: RunRecord): Section {
  const { confusion, segments = [] } = estimateOf(record)?.errors ?? {};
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
