import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../src/core/paths.js";
import { FILES } from "../src/core/run-folder.js";
import { eventSchema } from "../src/execution/events.js";
import type { RunResult } from "../src/reporting/results.js";
import { type Measured, measure } from "./measure.js";

export interface FoldwiseRun extends Measured {
  result: RunResult;
  submission: string;
  /** The share of core time that workers spent on jobs, from the first job to the last. */
  busyShare: number;
}

/** The arguments with which `npm start` runs Node. */
export const FOLDWISE = [join(PACKAGE_ROOT, "build", "cli", "main.js")];
execFileSync(process.execPath, [join(PACKAGE_ROOT, "scripts", "bundle.mjs")]);

export async function runFoldwise(folder: string, flags: readonly string[]): Promise<FoldwiseRun> {
  const measured = await measure(process.execPath, [...FOLDWISE, folder, "--json", "--no-llm", ...flags]);
  if (measured.status !== 0) throw new Error(`Foldwise failed on ${folder}:\n${measured.errors.slice(-2000)}`);
  const result: RunResult = JSON.parse(measured.output);
  const lines = readFileSync(join(result.runDir, FILES.events), "utf8").trim().split("\n");
  const events = lines.map((line) => eventSchema.parse(JSON.parse(line)));
  const workers = events.find((event) => event.type === "run_started")?.workers ?? 1;
  const firstJob = events.find((event) => event.type === "model_started")?.at ?? 0;
  const end = events.find((event) => event.type === "run_finished");
  const busyShare = end ? end.busySeconds / workers / (end.at - firstJob) : 0;
  return { ...measured, result, submission: result.submission ?? "", busyShare };
}
