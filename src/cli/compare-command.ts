import { basename } from "node:path";
import { parseMetric } from "../competition/metrics.js";
import { count, figure, oneLine, textTable } from "../core/format.js";
import { compareRuns } from "../pipeline/compare.js";
import type { RunComparison } from "../reporting/results.js";
import { answer, type CommonFlags, progress, settingsFrom } from "./context.js";

const signed = (value: number): string => `${value > 0 ? "+" : ""}${Number(value.toPrecision(3))}`;

function comparisonText({ runs, metric, rows, difference, better, features, models, settings }: RunComparison): string {
  const names = runs.map(({ runDir, label }) => label ?? basename(runDir));
  const only = (what: string, { onlyFirst, onlySecond }: typeof features) =>
    [onlyFirst, onlySecond].flatMap((own, index) =>
      own.length > 0 ? `${what} only in ${names[index]}: ${own.join(", ")}` : [],
    );
  const shown = (value: unknown) => (value === null ? "its default" : JSON.stringify(value));
  const lines = [
    `The second less the first: ${signed(difference.value)} (95% between ${signed(difference.low)} and ${signed(difference.high)}).`,
    better
      ? `${names[runs.findIndex(({ runDir }) => runDir === better)]} is better.`
      : "That is noise: these rows cannot tell the two apart.",
    ...only("Features", features),
    ...only("Models", models),
    ...settings.map(({ name, first, second }) => `Setting ${name}: ${shown(first)}, then ${shown(second)}`),
  ];
  const scores = textTable(
    runs.map(({ score }, index) => [names[index] ?? "", figure(score)]),
    "  ",
  );
  return [
    `${parseMetric(metric).title} out of fold, on the same ${count(rows)} rows:`,
    scores,
    ...lines.map(oneLine),
  ].join("\n");
}

export async function compareCommand(first: string, second: string, flags: CommonFlags): Promise<void> {
  const comparison = await compareRuns(first, second, {
    settings: settingsFrom(flags),
    startedAt: 0,
    onProgress: progress,
  });
  for (const warning of comparison.warnings) progress(`Warning: ${warning}`);
  answer(flags, comparison, () => comparisonText(comparison));
}
