import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "es-toolkit/math";
import { describe, expect, it, vi } from "vitest";
import { RunFolder } from "../../src/core/run-folder.js";
import { Ledger } from "../../src/execution/ledger.js";
import { CHURN, competition } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { cli, opened, startCli } from "../support/runs.js";
import { json, scriptedLlm } from "../support/scripted-llm.js";

const WAIT = { timeout: 90_000, interval: 20 };
const childrenOf = (pid = 0) =>
  String(execFileSync("ps", ["-A", "-o", "pid=,ppid=,args="]))
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, parent, ...args]) => Number(parent) === pid && args.includes("foldwise_runtime.worker"))
    .map(([child]) => Number(child));
const isAlive = (pid: number) =>
  /^[^Z]/.test(String(spawnSync("ps", ["-o", "stat=", "-p", String(pid)]).stdout).trim());

function started(flags: string[], env = {}, table = CHURN) {
  const [{ folder }, artifacts] = [competition(table), scratchFolder()];
  const { child, ended } = startCli(
    [folder, "--json", "--time", "100", "--artifacts", artifacts, "--knowledge", scratchFolder(), ...flags],
    { env: { FOLDWISE_WORKERS: "2", ...env } },
  );
  const runDir = () => join(artifacts, readdirSync(artifacts)[0] ?? "");
  const ledger = () => new Ledger(join(runDir(), "events.jsonl"));
  return { folder, child, ended, runDir, ledger };
}

describe("resume", () => {
  it("goes on after kill -9 with its tree, repeating no fit and no LLM call", async () => {
    const move = (leaves: number) =>
      json({
        hypothesis: `Try ${leaves}.`,
        patches: [{ op: "add_node", node: { id: "m", type: "model.lightgbm", params: { leaves } } }],
      });
    const llm = await scriptedLlm({
      features: [json({ ideas: [] })],
      improve: [move(3)],
      draft: [{ fault: "hang" }, move(5)],
    });
    const { folder, child, ended, runDir, ledger } = started(["--iterations", "2", "--parallelism", "1"], llm.env);
    await vi.waitUntil(
      () =>
        llm.requests("draft").length === 1 &&
        ledger()
          .all("search_step")
          .filter(({ number }) => number).length === 3,
      WAIT,
    );
    expect((await cli(["resume", runDir()])).stderr).toContain(`Process ${child.pid} is still working`);
    const workers = childrenOf(child.pid);
    child.kill("SIGKILL");
    await ended;
    expect(workers.length).toBeGreaterThan(0);
    await vi.waitUntil(() => !workers.some(isAlive), WAIT);

    const nodes = join(runDir(), "cache/nodes");
    const fits = readdirSync(nodes, { recursive: true })
      .map((name) => join(nodes, String(name)))
      .filter((path) => path.endsWith(".json"));
    const written = new Map(fits.map((path) => [path, statSync(path).mtimeMs]));
    const before = {
      steps: ledger().all("search_step"),
      models: ledger()
        .scoredModels()
        .map(({ key }) => key),
      calls: llm.requests().length,
    };
    appendFileSync(join(runDir(), "events.jsonl"), '{"at":9,"type":"warn');

    const train = readFileSync(join(folder, "train.csv"));
    writeFileSync(join(folder, "train.csv"), `${train}999,1,max,1,no\n`);
    expect(await cli(["resume", runDir()])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`Changed: ${join(folder, "train.csv")}`),
    });
    writeFileSync(join(folder, "train.csv"), train);

    const run = opened((await cli(["resume", runDir(), "--json", "--hint", "Go on."], { env: llm.env })).json());
    expect(run.result.status).toBe("finished");
    expect(run.ledger.all("search_step").slice(0, -1)).toEqual(before.steps);
    expect(run.ledger.all("search_step").at(-1)?.step.hypothesis).toBe("Try 5.");
    expect(
      run.ledger
        .scoredModels()
        .map(({ key }) => key)
        .slice(0, -1),
    ).toEqual(before.models);
    expect(llm.prompts().slice(before.calls)).toEqual([
      expect.stringContaining("The user says: Go on."),
      expect.stringContaining("write the report"),
    ]);
    const kept = fits.filter((path) => existsSync(path));
    expect(kept.length).toBeGreaterThan(0);
    expect(kept.map((path) => statSync(path).mtimeMs)).toEqual(kept.map((path) => written.get(path)));
    expect(run.read("interventions.jsonl")).toMatch(/"kind":"resume"[\s\S]*"kind":"note"/);
  });

  it("outlives a dead worker and a full cache, leaves a submission and a report on Ctrl-C, then finishes and takes more time", async () => {
    const { child, ended, runDir, ledger } = started(
      [],
      { FOLDWISE_TRIALS: "1000", FOLDWISE_CACHE_LIMIT: "1" },
      { ...CHURN, train: 3000 },
    );
    const trials = () =>
      ledger()
        .all("model_finished")
        .filter(({ stage }) => stage === "tune").length;
    await vi.waitUntil(() => ledger().all("submission_written").length > 0, WAIT);
    const [victim = 0] = childrenOf(child.pid);
    process.kill(victim, "SIGKILL");
    await vi.waitUntil(() => trials() > 2 && childrenOf(child.pid).some((pid) => pid > victim), WAIT);
    await vi.waitUntil(() => ledger().all("models_retired").length > 0, WAIT);
    child.kill("SIGINT");
    const interrupted = await ended;
    expect(interrupted.status).toBe(130);
    expect(opened(interrupted.json()).submitted()).toHaveLength(100);
    expect(opened(interrupted.json()).report).toContain(`start -- resume ${runDir()}`);

    const reseeded = await cli([
      "resume",
      runDir(),
      "--config",
      join(scratchFolder({ "seed.yaml": "seed: 2" }), "seed.yaml"),
    ]);
    expect(reseeded).toMatchObject({ status: 2, stderr: expect.stringContaining('"seed" cannot change') });
    const config = join(scratchFolder({ "few.yaml": "trials: 2" }), "few.yaml");
    const finished = opened((await cli(["resume", runDir(), "--json", "--config", config])).json());
    expect(finished.result.status).toBe("finished");
    expect(finished.report).toContain("trials changed from 1000 to 2.");
    expect(readdirSync(join(runDir(), "cache"))).toEqual(["nodes"]);

    const extended = opened((await cli(["resume", runDir(), "--json", "--time", "2m", "--iterations", "3"])).json());
    expect(extended.result.status).toBe("finished");
    expect(extended.ledger.all("search_step").filter(({ number }) => number)).toHaveLength(3);
    expect(extended.result.expectedScore).not.toBeNull();
  });
});

describe("a run's folder", () => {
  it("is its own, even among runs that start in the same second", () => {
    const artifacts = scratchFolder();
    expect(new Set(range(5).map(() => RunFolder.create(artifacts).root)).size).toBe(5);
  });
});
