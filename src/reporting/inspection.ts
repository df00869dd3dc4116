import { pick } from "es-toolkit/object";
import type { Facts } from "../competition/facts.js";
import { EXTERNAL_METRIC } from "../competition/metrics.js";
import type { Forecast } from "../competition/series/forecast.js";
import { stepText } from "../competition/series/frequency.js";
import { labelColumns, taskType } from "../competition/task.js";
import { count, oneLine, textTable } from "../core/format.js";
import { listed } from "../core/lists.js";
import { branchesOf, treeRows } from "./join-tree.js";
import { PROFILE_HEADER, profileRow, targetText } from "./profile-text.js";
import type { Inspection } from "./results.js";

export function inspectionOf({ task, id, validation, rows, columns, joins, findings, warnings }: Facts): Inspection {
  const { forecast } = validation;
  const explained = Object.entries(findings).map(([name, found]) => [
    name,
    { reason: found?.reason, guessed: found?.isGuess },
  ]);
  return {
    formatVersion: 1,
    task: {
      type: taskType(task),
      targets: labelColumns(task),
      id,
      metric: task.metric.isExternal ? EXTERNAL_METRIC : task.metric.name,
      group: task.group ?? null,
      validation: validation.kind,
      trainRows: rows.train - rows.outside,
      testRows: rows.test,
    },
    forecast: forecast
      ? {
          ...pick(forecast, ["time", "keys", "horizon", "seasons", "series", "known", "past"]),
          step: stepText(forecast.frequency),
        }
      : null,
    reasons: Object.fromEntries(explained),
    columns: columns.map(({ name, kind }) => ({ name, kind })),
    joins: branchesOf({ joins, columns }),
    warnings,
  };
}

function forecastRows(forecast: Forecast): string[][] {
  const { keys, time, series, steps, frequency, seasons, horizon, isBuilt, endTogether, known, past } = forecast;
  const cycles = seasons.length > 0 ? `seasons of ${seasons.join(" and ")} steps` : "no season";
  const origin = endTogether ? "the history's last time" : "each series' own last time";
  return [
    [
      "Series",
      count(series),
      `${keys.length > 0 ? `told apart by ${listed(keys)}; ` : ""}usually ${count(steps)} steps long`,
    ],
    ["Step", stepText(frequency), `in "${time}", with ${cycles}`],
    [
      "Horizon",
      `${count(horizon)} steps`,
      `${isBuilt ? "given by --horizon" : "the reach of the rows to predict"}, from ${origin}`,
    ],
    ...(known.length > 0 ? [["Known ahead", `${known.length} columns`, listed(known)]] : []),
    ...(past.length > 0 ? [["Past only", `${past.length} columns`, listed(past)]] : []),
  ];
}

/** Each finding with its value and the reason for it. */
export function findingRows(competition: Facts): string[][] {
  const { task } = inspectionOf(competition);
  const row = (label: string, value: string, { reason, isGuess }: Facts["findings"]["id"]) => [
    label,
    isGuess ? `${value} (a guess)` : value,
    reason,
  ];
  const {
    findings,
    validation: { entity },
  } = competition;
  return [
    [
      "Task",
      task.type,
      [
        `${count(task.trainRows)} training rows`,
        ...(competition.rows.outside > 0 ? [`${count(competition.rows.outside)} outside rows`] : []),
        task.testRows > 0 ? `${count(task.testRows)} test rows` : "no test set",
      ].join(", "),
    ],
    row("Target", task.targets.join(", "), findings.targets),
    row("Id", task.id, findings.id),
    row("Metric", task.metric, findings.metric),
    ...(findings.group && task.group ? [row("Group", task.group, findings.group)] : []),
    row("Validation", task.validation, findings.validation),
    ...(competition.validation.forecast ? forecastRows(competition.validation.forecast) : []),
    ...(entity === undefined
      ? []
      : [
          [
            "Entity",
            entity,
            "it repeats over time, so known and new ones are scored apart, and it counts only as a name",
          ],
        ]),
    ...treeRows(branchesOf(competition)),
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
