import { existsSync, readdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { holderOf } from "../core/claim.js";
import { FoldwiseError } from "../core/errors.js";
import { duration, figure, textTable } from "../core/format.js";
import { FILES } from "../core/run-folder.js";
import { openRun, resultOf } from "./record.js";

function entryOf(runDir: string) {
  try {
    const record = openRun(runDir);
    const { status, label, task, cvScore, expectedScore, kaggle, seconds } = resultOf(record);
    const state = holderOf(record.folder) === undefined ? status : "running";
    return {
      runDir,
      label,
      status: state,
      competition: basename(record.competition.folder),
      metric: task.metric,
      cvScore,
      expectedScore,
      publicScore: kaggle?.publicScore ?? null,
      seconds,
    };
  } catch (error) {
    if (!(error instanceof FoldwiseError)) throw error;
    return {
      runDir,
      label: null,
      status: "unreadable",
      competition: null,
      metric: null,
      cvScore: null,
      expectedScore: null,
      publicScore: null,
      seconds: null,
    };
  }
}

/** The runs in a folder, oldest first. */
export function pastRuns(artifacts: string): ReturnType<typeof entryOf>[] {
  const folders = existsSync(artifacts)
    ? readdirSync(artifacts)
        .sort()
        .map((name) => resolve(artifacts, name))
    : [];
  return folders.filter((folder) => existsSync(join(folder, FILES.events))).map(entryOf);
}

export function pastRunsText(runs: ReturnType<typeof pastRuns>): string {
  const shown = (value: number | null | undefined) => (typeof value === "number" ? figure(value) : "");
  const rows = runs.map(
    ({ runDir, label, status, competition, metric, cvScore, expectedScore, publicScore, seconds }) => [
      basename(runDir),
      label ?? "",
      competition ?? "",
      status,
      seconds === null ? "" : duration(seconds),
      metric ?? "",
      ...[cvScore, expectedScore?.value, publicScore].map(shown),
    ],
  );
  return textTable([["run", "label", "competition", "status", "time", "metric", "CV", "expected", "public"], ...rows]);
}
