import type { Competition } from "../competition/competition.js";
import { quoteAsData, withoutSuspectText } from "../competition/input-scan.js";
import type { ColumnProfile, Spread, TargetProfile } from "../competition/profile.js";
import { isClass, taskType } from "../competition/task.js";
import { count, figure, percent } from "../core/format.js";
import { at, sortBy } from "../core/lists.js";
import type { Excerpt } from "../knowledge/index.js";
import { targetText, valuesText } from "../reporting/profile-text.js";
import type { Settings } from "../settings/settings.js";

/** What a prompt may draw on. It needs no worker, so a dry run can show the first prompts. */
export interface Situation {
  competition: Competition;
  settings: Settings;
  findings: readonly string[];
  excerpts: readonly Excerpt[];
  canRunPython: boolean;
}

/** In characters, but for `shown`, which counts columns. */
const AMPLE = { shown: 80, description: 4000, columns: 12_000, findings: 2000, excerpt: 800 };
/** For a prompt that is sent once in every iteration. */
export const TERSE: typeof AMPLE = { shown: 16, description: 400, columns: 1800, findings: 700, excerpt: 220 };
/** Below this many distinct values, a mean would all but give the values away. */
const FEWEST_TO_HIDE_AMONG = 3;

/** The least, the median and the greatest are cells, so a private run gives moments alone. */
const moments = ({ mean, std, skew }: Spread): string =>
  `mean ${figure(mean)}, std ${figure(std)}, skew ${skew.toFixed(1)}`;

function columnLine(column: ColumnProfile, isPrivate: boolean): string {
  const { name, kind, missingShare, distinct, association, spread, commonest = [] } = column;
  const aggregates = spread && kind === "number" && distinct >= FEWEST_TO_HIDE_AMONG ? moments(spread) : "";
  const harmless = commonest.map((each) => ({ ...each, value: withoutSuspectText(each.value) }));
  const values = isPrivate ? aggregates : valuesText({ ...column, commonest: harmless });
  const missing = missingShare > 0 ? `${percent(missingShare, missingShare < 0.01 ? 1 : 0)} missing` : "";
  const facts = [kind, missing, `${count(distinct)} distinct`, `association ${association.toFixed(2)}`, values];
  return `${JSON.stringify(name)}: ${facts.filter(Boolean).join("; ")}`;
}

function targetLine({ task }: Competition, profile: TargetProfile, index: number, isPrivate: boolean): string {
  const target = at(task.targets, index);
  const { spread, balance = [] } = profile;
  const classes = balance.map(({ value, share }) => {
    const label = isPrivate ? "" : ` is ${JSON.stringify(withoutSuspectText(value).slice(0, 40))}`;
    return `code ${target.classes.indexOf(value)}${label} (${percent(share)})`;
  });
  const heading = `TARGET ${JSON.stringify(target.name)}`;
  if (isClass(target)) return `${heading}: ${classes.join(", ")}`;
  return `${heading}: ${isPrivate && spread ? moments(spread) : targetText(profile)}`;
}

const quotedList = (lines: readonly string[], longest: number): string =>
  lines.length > 0 ? quoteAsData(lines.join("\n"), longest) : "";

/** The values of prompts/competition.md: profiles and never rows. */
export function briefing({ competition, settings, findings, excerpts, canRunPython }: Situation, longest = AMPLE) {
  const { task, profile, rows, validation, description } = competition;
  const shown = new Set(sortBy(profile.columns, ({ association }) => -association).slice(0, longest.shown));
  const hidden = profile.columns.length - shown.size;
  const columns = [
    ...profile.targets.slice(0, 10).map((target, index) => targetLine(competition, target, index, settings.private)),
    ...profile.columns.filter((column) => shown.has(column)).map((column) => columnLine(column, settings.private)),
    ...(hidden > 0 ? [`... and ${hidden} weaker columns`] : []),
  ];
  return {
    // The padding of a Markdown table would use up the allowance.
    description: description.trim()
      ? quoteAsData(description.replace(/([ -])\1{3,}/g, "$1"), longest.description)
      : "It has no description.",
    taskType: taskType(task),
    metric: `${task.metric.name} (${task.metric.higherIsBetter ? "higher" : "lower"} is better)`,
    validation: validation.kind,
    trainRows: count(rows.train),
    testRows: rows.test > 0 && count(rows.test),
    columns: quotedList(columns, longest.columns),
    findings: quotedList(findings, longest.findings),
    excerpts: quotedList(
      excerpts.map(({ source, text }) => `[${source}] ${text.slice(0, longest.excerpt)}`),
      4 * longest.excerpt,
    ),
    hints: (settings.hint ?? []).join(" "),
    canRunPython,
  };
}
