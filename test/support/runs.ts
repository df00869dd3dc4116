import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { parse } from "csv-parse/sync";
import { onTestFinished, vi } from "vitest";
import { Ledger } from "../../src/execution/ledger.js";
import { type RunResult, type SolveOptions, solve } from "../../src/index.js";
import { cacheFolder, PACKAGE_ROOT } from "../../src/run/paths.js";
import { scratchFolder } from "./folders.js";

type Variables = Record<string, string>;

/** With nothing to tune or search, a run on a small table ends long before its clock does. */
export const BRIEF: Variables = { FOLDWISE_TRIALS: "0", FOLDWISE_FOLDS: "3", FOLDWISE_MODELS: "lightgbm,linear" };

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
  return opened(
    await solve(folder, { time: 100, workers: 2, artifacts: scratchFolder(), knowledge: scratchFolder(), ...options }),
  );
}

/** Starts the command line in a process of its own. */
export function startCli(args: string[], { cwd = scratchFolder(), env = {} as Variables } = {}) {
  const main = join(PACKAGE_ROOT, "src/cli/main.ts");
  const child = spawn(
    process.execPath,
    ["--import", join(PACKAGE_ROOT, "node_modules/tsx/dist/loader.mjs"), main, ...args],
    {
      cwd,
      env: { ...process.env, FOLDWISE_CACHE: cacheFolder(), HOME: cwd, ...BRIEF, ...env },
    },
  );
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
