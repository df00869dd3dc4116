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
import { opened, setVariables, solveBriefly, startCli } from "../support/runs.js";

const ADDRESS = "127.0.0.1:26379";
const WAIT = { timeout: 60_000, interval: 100 };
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

// Opt in, since it installs Ray: see docs/ray.md.
it.runIf(process.env.FOLDWISE_TEST_RAY)(
  "scores the same folds on two nodes as at home, and survives losing one",
  { timeout: 600_000 },
  async () => {
    const python = await preparePython({ extras: ["ray"], onProgress: console.error });
    setVariables({ RAY_AUTH_TOKEN: randomUUID().replaceAll("-", "") });
    const env = {
      ...process.env,
      RAY_USAGE_STATS_ENABLED: "0",
      RAY_health_check_period_ms: "500",
      RAY_health_check_failure_threshold: "3",
    };
    const startNode = (...flags: string[]) => {
      const folder = scratchFolder();
      const options = { cwd: folder, env: { ...env, TMPDIR: folder }, stdio: "ignore", detached: true } as const;
      const node = spawn(
        join(dirname(python), "ray"),
        [
          "start",
          "--block",
          "--num-cpus=1",
          "--node-ip-address=127.0.0.1",
          "--object-store-memory=200000000",
          ...flags,
        ],
        options,
      );
      const stop = () =>
        node.exitCode === null && node.signalCode === null && process.kill(-Number(node.pid), "SIGKILL");
      onTestFinished(() => void stop());
      return { stop, hasWorked: () => readdirSync(folder).some((name) => name.startsWith("foldwise-")) };
    };
    const cpus = () =>
      promisify(execFile)(python, ["-c", `import ray; ray.init("${ADDRESS}"); print(ray.cluster_resources()["CPU"])`], {
        env,
      }).then(
        ({ stdout }) => Number(stdout),
        () => 0,
      );
    const head = startNode("--head", "--port=26379", "--include-dashboard=false");
    await vi.waitUntil(async () => (await cpus()) === 1, WAIT);
    const second = startNode(`--address=${ADDRESS}`);
    await vi.waitUntil(async () => (await cpus()) === 2, WAIT);

    const { folder } = competition({
      ...CHURN,
      train: 3000,
      files: { "config.yaml": JSON.stringify({ baseline: { graph: GRAPH } }) },
    });
    const artifacts = scratchFolder();
    const { ended } = startCli([
      folder,
      "--json",
      "--time",
      "300",
      "--ray",
      ADDRESS,
      "--artifacts",
      artifacts,
      "--knowledge",
      scratchFolder(),
    ]);
    const ledger = () => new Ledger(join(artifacts, readdirSync(artifacts)[0] ?? "", "events.jsonl"));
    await vi.waitUntil(() => head.hasWorked() && second.hasWorked() && ledger().scoredModels().length >= 3, WAIT);
    second.stop();
    const [remote, local] = [opened((await ended).json()), await solveBriefly(folder, { time: 300 })];

    const judged = ({ ledger: own }: typeof local) =>
      Object.fromEntries(
        own
          .scoredModels()
          .filter(({ stage }) => stage !== "train")
          .map(({ id, foldScores }) => [id, foldScores]),
      );
    expect(Object.keys(judged(remote))).toContain("stated_baseline");
    expect(judged(remote)).toEqual(judged(local));
    expect(remote.ledger.all("model_finished").filter(({ outcome }) => outcome.status === "failed")).toEqual([]);
    expect([remote.result.status, head.hasWorked()]).toEqual(["finished", false]);
  },
);
