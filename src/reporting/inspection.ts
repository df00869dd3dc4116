import type { Facts } from "../competition/facts.js";
import { taskType } from "../competition/task.js";
import { count, oneLine, textTable } from "./format.js";
import { PROFILE_HEADER, profileRow, targetText } from "./profile-text.js";
import type { Inspection } from "./results.js";

export function inspectionOf({ task, id, validation, rows, columns, findings, warnings }: Facts): Inspection {
  const explained = Object.entries(findings).map(([name, { reason, isGuess }]) => [name, { reason, guessed: isGuess }]);
  return {
    formatVersion: 1,
    task: {
      type: taskType(task),
      targets: task.targets.map(({ name }) => name),
      id,
      metric: task.metric.name,
      validation: validation.kind,
      trainRows: rows.train,
      testRows: rows.test,
    },
    reasons: Object.fromEntries(explained),
    columns: columns.map(({ name, kind }) => ({ name, kind })),
    warnings,
  };
}

/** Each finding with its value and the reason for it. */
export function findingRows(competition: Facts): string[][] {
  const { task } = inspectionOf(competition);
  const row = (label: string, value: string, { reason, isGuess }: Facts["findings"]["id"]) => [
    label,
    isGuess ? `${value} (a guess)` : value,
    reason,
  ];
  const { findings } = competition;
  return [
    ["Task", task.type, `${count(task.trainRows)} training rows, ${count(task.testRows)} test rows`],
    row("Target", task.targets.join(", "), findings.targets),
    row("Id", task.id, findings.id),
    row("Metric", task.metric, findings.metric),
    row("Validation", task.validation, findings.validation),
  ];
}

const MOST_COLUMNS_SHOWN = 200;

export function inspectionText(competition: Facts): string {
  const { profile, columns, warnings } = competition;
  const profiles = new Map(profile.columns.map((column) => [column.name, column]));
  const rows = columns.slice(0, MOST_COLUMNS_SHOWN).map(({ name, kind, reason }) => {
    const column = profiles.get(name);
    return column ? profileRow(column) : [name, kind, "", "", "", reason ?? ""];
  });
  const hidden = columns.length - rows.length;
  return [
    textTable(findingRows(competition)),
    profile.targets.map((target) => oneLine(`${target.name}: ${targetText(target)}`)).join("\n"),
    textTable([PROFILE_HEADER, ...rows]) + (hidden > 0 ? `\n... and ${hidden} more; --json lists them all.` : ""),
    warnings.map((warning) => `Warning: ${oneLine(warning)}`).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
