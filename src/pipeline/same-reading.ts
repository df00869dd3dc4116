import { existsSync, readFileSync } from "node:fs";
import type { Competition } from "../competition/competition.js";
import { savedFacts } from "../competition/facts.js";
import { FILES, type RunFolder } from "../core/run-folder.js";

/** What the saved fits rest on. Sums over a side table differ in their last digits from one reading to the next. */
function essence(facts: string): string {
  const { task, validation, rows, profile } = JSON.parse(facts, (_, value) =>
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toFixed(9)).toPrecision(6) : value,
  );
  return JSON.stringify([task, validation, rows, profile]);
}

/** Whether a run's files are read today as they were when it began, perhaps by an earlier release. */
export function readsAsBefore(folder: RunFolder, competition: Competition): boolean {
  const path = folder.path(FILES.facts);
  return !existsSync(path) || essence(readFileSync(path, "utf8")) === essence(JSON.stringify(savedFacts(competition)));
}
