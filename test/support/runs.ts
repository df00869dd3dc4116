import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { parse } from "csv-parse/sync";
import { onTestFinished, vi } from "vitest";
import { cacheFolder, PACKAGE_ROOT } from "../../src/core/paths.js";
import { Ledger } from "../../src/execution/ledger.js";
import { preparePython } from "../../src/execution/python-environment.js";
import { exportRun } from "../../src/export/export-run.js";
import { type RunResult, type SolveOptions, solve } from "../../src/index.js";
import { scratchFolder } from "./folders.js";

type Variables = Record<string, string>;

/** With nothing to tune or search, a run on a small table ends long before its clock does. */
export const BRIEF: Variables = {
  FOLDWISE_TRIALS: "0",
  FOLDWISE_ITERATIONS: "0",
  FOLDWISE_FOLDS: "2",
  FOLDWISE_MODELS: "lightgbm,linear",
  // Importing the libraries is much of a small run's work, and each worker does it again.
  FOLDWISE_WORKERS: "1",
};

export function setVariables(variables: Variables): void {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

export function opened(result: RunResult) {
  const read = (...path: string[]) => readFileSync(join(result.runDir, ...path), "utf8");
  return {
    result,
    read,
    ledger: new Ledger(join(result.runDir, "events.jsonl")),
    report: read("reports/benchmark_report.md"),
    submitted: (): Record<string, string>[] => parse(read("submission/submission.csv"), { columns: true }),
  };
}

export async function solveBriefly(folder: string, options: SolveOptions = {}, variables: Variables = {}) {
  setVariables({ ...BRIEF, ...variables });
  return opened(await solve(folder, { time: 100, artifacts: scratchFolder(), knowledge: scratchFolder(), ...options }));
}

/** Starts the command line in a process of its own. */
export function startCli(args: string[], { cwd = scratchFolder(), env = {} as Variables } = {}) {
  const child = spawn(process.execPath, [join(PACKAGE_ROOT, "build/cli/main.js"), ...args], {
    cwd,
    env: { ...process.env, FOLDWISE_CACHE: cacheFolder(), HOME: cwd, ...BRIEF, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]).then(
    ([stdout, stderr, [status]]) => ({
      stdout,
      stderr,
      status: status as number | null,
      json: () => JSON.parse(stdout),
    }),
  );
  return { child, ended };
}

export const cli = (...given: Parameters<typeof startCli>) => startCli(...given).ended;

export const developersPython = () => preparePython({ interpreter: process.env.FOLDWISE_PYTHON, extras: ["dev"] });

const RUN_NOTEBOOK =
  'import json\nfor cell in json.load(open("solution.ipynb"))["cells"]:\n    if cell["cell_type"] == "code": exec("".join(cell["source"]))';

/** Exports a run, and gives the submission of its script or its notebook, run where they cannot import the runtime's own copy. */
export async function retrained(
  run: string,
  data: string,
  form: "script" | "notebook",
  interpreter?: string,
): Promise<Record<string, string>[]> {
  const { out } = exportRun(run, scratchFolder());
  const cwd = form === "script" ? out : scratchFolder({ "solution.ipynb": readFileSync(join(out, "solution.ipynb")) });
  const python = interpreter ?? (await developersPython());
  await promisify(execFile)(python, form === "script" ? ["solution.py", data] : ["-c", RUN_NOTEBOOK], {
    cwd,
    env: { DATA: data },
  });
  return parse(readFileSync(join(cwd, "submission.csv")), { columns: true });
}
