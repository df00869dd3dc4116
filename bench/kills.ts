// Kills runs of the bundled example with SIGKILL at random moments, and resumes each.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "es-toolkit/math";
import { fromCsv } from "../src/competition/submission-file.js";
import { markdownTable } from "../src/core/format.js";
import { at } from "../src/core/lists.js";
import { EXAMPLE_FOLDER } from "../src/core/paths.js";
import { FILES } from "../src/core/run-folder.js";
import { Ledger } from "../src/execution/ledger.js";
import { FOLDWISE, runFoldwise } from "./foldwise.js";
import { measure, offline } from "./measure.js";

const RUNS = Number(process.argv[2] ?? 20);
// Every stage has work to do, and a run still takes only seconds.
process.env.FOLDWISE_TRIALS = "3";
const FLAGS = ["--time", "60s", "--folds", "3", "--models", "lightgbm,linear", "--iterations", "3"];

const sample = fromCsv(readFileSync(join(EXAMPLE_FOLDER, "sample_submission.csv"), "utf8"));
function isValid(file: string): boolean {
  const rows = fromCsv(readFileSync(file, "utf8"));
  return (
    rows.length === sample.length &&
    rows.every(([id, label = ""], row) => id === sample[row]?.[0] && (row === 0 || /^[01]$/.test(label)))
  );
}

const scratch = () => mkdtempSync(join(tmpdir(), "foldwise-kills-"));
const whole = await runFoldwise(EXAMPLE_FOLDER, [...FLAGS, "--artifacts", scratch()]);
const loadSeconds = at(new Ledger(join(whole.result.runDir, FILES.events)).all("run_started"), 0).at;

const rows: string[][] = [];
for (const _ of range(RUNS)) {
  const artifacts = scratch();
  const child = spawn(process.execPath, [...FOLDWISE, "--no-llm", ...FLAGS, "--artifacts", artifacts], {
    env: offline(),
    stdio: "ignore",
  });
  const ended = once(child, "close");
  const folder = () => join(artifacts, readdirSync(artifacts)[0] ?? "none");
  // Before that there is no run to lose.
  while (!existsSync(join(folder(), FILES.request))) await sleep(5);
  const delay = Math.random() * (whole.result.seconds - loadSeconds);
  await sleep(1000 * delay);
  child.kill("SIGKILL");
  await ended;

  const submission = join(folder(), FILES.submission);
  const ledger = new Ledger(join(folder(), FILES.events));
  let onDisk = "none yet";
  if (existsSync(submission)) onDisk = isValid(submission) ? "valid" : "BROKEN";
  const resumed = await measure(process.execPath, [...FOLDWISE, "resume", folder()]);
  const isWhole = resumed.status === 0 && isValid(submission) && existsSync(join(folder(), FILES.model));
  rows.push([
    delay.toFixed(2),
    ledger.status() ?? ledger.all("stage_started").at(-1)?.stage ?? "load",
    onDisk,
    isWhole ? "valid" : `FAILED in ${folder()}`,
  ]);
  console.error(rows.at(-1)?.join("  "));
}
console.log(markdownTable(["killed after s", "in", "submission then", "after resume"], rows));
if (/BROKEN|FAILED/.test(rows.join())) process.exitCode = 1;
