import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { cacheFolder, PACKAGE_ROOT } from "../../src/core/paths.js";
import { Ledger } from "../../src/execution/ledger.js";
import { CHURN, competitionFiles } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { startKaggle } from "../support/kaggle-server.js";
import { BRIEF } from "../support/runs.js";

const WAIT = { timeout: 60_000, interval: 10 };

const processes = () =>
  String(execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat=,args="]))
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state?.startsWith("Z"))
    .map(([pid, parent, , ...args]) => ({ pid: Number(pid), parent: Number(parent), command: args.join(" ") }));

function descendants(root: number, all = processes()): typeof all {
  return all.filter(({ parent }) => parent === root).flatMap((child) => [child, ...descendants(child.pid, all)]);
}

/** `npm start` on a Kaggle competition, with enough to tune that it would go on for a long time. */
async function started(train: number) {
  const kaggle = await startKaggle({ slug: "churn", files: competitionFiles({ ...CHURN, train }).files });
  const [cwd, scratch] = [scratchFolder(), scratchFolder()];
  const variables = {
    ...BRIEF,
    ...kaggle.env,
    FOLDWISE_TRIALS: "5000",
    FOLDWISE_CACHE: cacheFolder(),
    TMPDIR: scratch,
  };
  const args = ["--prefix", PACKAGE_ROOT, "start", "--silent", "--", "churn", "--json", "--knowledge", scratchFolder()];
  const npm = spawn("npm", args, { cwd, env: { ...process.env, ...variables, HOME: cwd } });
  const [stdout, exited] = [text(npm.stdout), once(npm, "exit")];
  npm.stderr.resume();
  const own = () => descendants(Number(npm.pid));
  onTestFinished(() => void npm.kill("SIGKILL"));

  const ledger = () => {
    const artifacts = join(cwd, "artifacts");
    const [run = ""] = existsSync(artifacts) ? readdirSync(artifacts) : [];
    return new Ledger(join(artifacts, run, "events.jsonl"));
  };
  /** Signals npm alone, as a supervisor would, and waits until none of its processes is left. */
  const end = async (signal: NodeJS.Signals) => {
    const before = own().map(({ pid }) => pid);
    npm.kill(signal);
    const [status] = await exited;
    await vi.waitUntil(() => !processes().some(({ pid }) => before.includes(pid)), WAIT);
    return { status, answer: JSON.parse(await stdout) };
  };
  const leftovers = () => readdirSync(scratch).filter((name) => name.startsWith("foldwise-"));
  return { kaggle, own, ledger, end, leftovers };
}

describe.each([
  ["SIGINT", 130],
  ["SIGTERM", 130],
  // npm itself dies of this one.
  ["SIGHUP", null],
] as const)("%s to npm start", (signal, exitStatus) => {
  it("ends a run with its best submission and a report, and sends nothing to Kaggle", async () => {
    const { kaggle, ledger, end, leftovers } = await started(300);
    await vi.waitUntil(() => ledger().all("submission_written").length > 0, WAIT);
    const { status, answer } = await end(signal);

    expect([status, answer.status, kaggle.submissions, leftovers()]).toEqual([exitStatus, "interrupted", [], []]);
    expect([answer.submission, answer.htmlReport].map(existsSync)).toEqual([true, true]);
  });

  it("ends one that is still reading its tables", async () => {
    const { kaggle, own, end, leftovers } = await started(150_000);
    await vi.waitUntil(() => own().some(({ command }) => command.includes("foldwise_runtime.worker")), WAIT);
    const { status, answer } = await end(signal);

    expect([status, kaggle.submissions, leftovers()]).toEqual([exitStatus, [], []]);
    // On a fast machine the tables may have been read by then.
    expect(answer.error?.code ?? answer.status).toMatch(/^interrupted$/i);
  });
});
