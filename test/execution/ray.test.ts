import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished, vi } from "vitest";
import { Ledger } from "../../src/execution/ledger.js";
import { preparePython } from "../../src/execution/python-environment.js";
import { CHURN, competition } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { opened, solveBriefly, startCli } from "../support/runs.js";

// Ray would swap 127.0.0.1 for the machine's address on its network.
const HOST = "127.0.0.2";
const ADDRESS = `${HOST}:26379`;
const WAIT = { timeout: 90_000, interval: 100 };
const CODE = "def build(train_df, target_df, ctx):\n    return pd.DataFrame({'twice': 2 * target_df['price']})";
const GRAPH = [
  { id: "data", type: "data.table" },
  {
    id: "coded",
    type: "features.code",
    inputs: ["data"],
    params: { code: CODE, columns: ["price"], outputs: [{ name: "twice", kind: "number" }] },
  },
  { id: "model", type: "model.linear", inputs: ["coded"] },
];

/** A head with no CPU of its own, and two workers that share no folder. */
async function startCluster() {
  const python = await preparePython({ extras: ["ray"], onProgress: console.error });
  const variables = {
    // Without this file in its home folder, a head asks three clouds' metadata addresses where it runs.
    HOME: scratchFolder({ "ray_bootstrap_config.yaml": "provider: {type: local}\n" }),
    RAY_AUTH_TOKEN: randomUUID().replaceAll("-", ""),
    RAY_USAGE_STATS_ENABLED: "0",
    RAY_health_check_period_ms: "500",
    RAY_health_check_failure_threshold: "3",
  };
  const env = { ...process.env, ...variables };
  const startNode = (...flags: string[]) => {
    const folder = scratchFolder();
    const node = spawn(
      join(dirname(python), "ray"),
      ["start", "--block", `--node-ip-address=${HOST}`, "--object-store-memory=200000000", ...flags],
      { cwd: folder, env: { ...env, TMPDIR: folder }, stdio: "ignore", detached: true },
    );
    const stop = () => node.exitCode === null && node.signalCode === null && process.kill(-Number(node.pid), "SIGKILL");
    onTestFinished(() => void stop());
    return { stop, hasWorked: () => readdirSync(folder).some((name) => name.startsWith("foldwise-")) };
  };
  const script = `import ray; ray.init("${ADDRESS}"); print(ray.cluster_resources().get("CPU", 0))`;
  const cpus = () =>
    promisify(execFile)(python, ["-c", script], { env }).then(
      ({ stdout }) => Number(stdout),
      () => undefined,
    );
  startNode("--head", "--num-cpus=0", "--port=26379", "--include-dashboard=false");
  await vi.waitUntil(async () => (await cpus()) === 0, WAIT);
  const workers = [];
  // Two that start at once on one machine take the same name for their socket.
  for (const count of [1, 2]) {
    workers.push(startNode("--num-cpus=1", `--address=${ADDRESS}`));
    await vi.waitUntil(async () => (await cpus()) === count, WAIT);
  }
  return { variables, workers };
}

// It installs Ray, so only CI runs it unasked.
it.runIf(process.env.CI || process.env.FOLDWISE_TEST_RAY)(
  "scores the same folds on a cluster as at home, and goes on when it loses one worker and then the last",
  { timeout: 600_000 },
  async () => {
    const { variables, workers } = await startCluster();
    const { folder } = competition({
      ...CHURN,
      train: 3000,
      files: { "config.yaml": JSON.stringify({ baseline: { graph: GRAPH } }) },
    });
    const artifacts = scratchFolder();
    const flags = ["--json", "--time", "300", "--ray", ADDRESS, "--artifacts", artifacts];
    const { ended } = startCli([folder, ...flags, "--knowledge", scratchFolder()], {
      env: { ...variables, FOLDWISE_TRIALS: "12" },
    });
    const scored = () => new Ledger(join(artifacts, readdirSync(artifacts)[0] ?? "", "events.jsonl")).scoredModels();
    await vi.waitUntil(() => workers.every(({ hasWorked }) => hasWorked()) && scored().length >= 3, WAIT);
    workers[0]?.stop();
    const before = scored().length;
    await vi.waitUntil(() => scored().length > before + 1, WAIT);
    workers[1]?.stop();
    const [remote, local] = [opened((await ended).json()), await solveBriefly(folder, { time: 300 })];

    const judged = ({ ledger }: typeof local) =>
      Object.fromEntries(
        ledger
          .scoredModels()
          .filter(({ stage }) => stage !== "train" && stage !== "tune")
          .map(({ id, foldScores }) => [id, foldScores]),
      );
    const finished = remote.ledger.all("model_finished");
    const lostAt = remote.ledger.all("warning")[0]?.at ?? Infinity;
    expect(finished.filter(({ outcome }) => outcome.status === "failed")).toEqual([]);
    expect(Object.keys(judged(remote))).toContain("stated_baseline");
    expect(judged(remote)).toEqual(judged(local));
    expect(finished.filter(({ at }) => at > lostAt).length).toBeGreaterThan(0);
    expect(remote.result).toMatchObject({ status: "finished", warnings: [expect.stringContaining("no worker left")] });
  },
);
