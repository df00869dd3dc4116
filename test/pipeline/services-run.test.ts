import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { CHURN, competition, competitionFiles, round } from "../support/competitions.js";
import { scratchCache } from "../support/embedding-cache.js";
import { scratchFolder } from "../support/folders.js";
import { startKaggle } from "../support/kaggle-server.js";
import { startLlmServer } from "../support/llm-server.js";
import { cli, opened, solveBriefly } from "../support/runs.js";
import { scriptedLlm } from "../support/scripted-llm.js";

const { "description.md": _, ...files } = competitionFiles(CHURN).files;
const STAND_IN = {
  slug: "churn",
  files,
  details: { evaluationMetric: "Roc Auc Score" },
  score: () => 0.875,
  leaderboard: [0.9, 0.8, 0.7],
};
const smallest = () => ["--knowledge", scratchFolder(), "--models", "linear"];

describe("Kaggle", () => {
  it("goes from a slug to a scored submission in one command, and never sends it twice", async () => {
    const kaggle = await startKaggle(STAND_IN);
    const options = { cwd: scratchFolder(), env: kaggle.env };
    const run = await cli(["churn", "--json", ...smallest()], options);
    const { result, report, read } = opened(run.json());

    expect(run.status).toBe(0);
    expect(run.stderr).toContain("Downloading");
    expect(result.reasons.metric.guessed).toBe(false);
    expect(result.kaggle).toEqual({ competition: "churn", status: "complete", publicScore: 0.875, place: 2, teams: 4 });
    expect(report).toContain("Kaggle's public score: 0.875, place 2 of 4.");
    expect(readFileSync(join(options.cwd, "data/churn/train.csv"), "utf8")).toBe(files["train.csv"]);

    expect((await cli(["submit", result.runDir], options)).stdout).toContain("0.875");
    expect(kaggle.submissions.map(({ content }) => content)).toEqual([read("submission/submission.csv")]);
  });

  it("keeps the run when Kaggle takes no more today", async () => {
    const kaggle = await startKaggle({ ...STAND_IN, dailyLimit: 0 });
    const run = await cli(["churn", "--json", ...smallest()], { env: kaggle.env });
    expect(run.status).toBe(0);
    expect(run.json().kaggle).toMatchObject({
      status: "failed",
      error: expect.stringContaining("foldwise submit RUN"),
    });
  });

  it("sends nothing with --no-submit until asked", async () => {
    const kaggle = await startKaggle(STAND_IN);
    const options = { cwd: scratchFolder(), env: { ...kaggle.env, KAGGLE_COMPETITION: "churn" } };
    const { runDir } = (await cli(["--no-submit", "--json", ...smallest()], options)).json();
    expect(kaggle.submissions).toEqual([]);
    expect((await cli(["submit", runDir, "--json"], options)).json().kaggle.publicScore).toBe(0.875);
    expect(JSON.parse(readFileSync(join(runDir, "result.json"), "utf8")).kaggle.place).toBe(2);
  });

  it("says that a name is no folder before it asks for credentials", async () => {
    const { status, stderr } = await cli(["my-data"], { env: { KAGGLE_BASE_URL: "http://127.0.0.1:9" } });
    expect(status).toBe(2);
    expect(stderr).toContain('There is no folder "my-data"');
  });
});

describe("the knowledge base", () => {
  const NOTE = [
    "# Tides\n\nA tide table follows a wave in the sum of its two gauges.\n\n```recipe",
    "hypothesis: The tide is periodic.",
    "columns: { x: { kind: number, name: gauge_a }, y: { kind: number, name: gauge_b } }",
    "formula: sin(9 * x + 7 * y)\n```\n",
  ].join("\n");
  const tides = () =>
    competition({
      row(random) {
        const [a, b] = [round(random.normal()), round(random.normal())];
        return { gauge_a: a, gauge_b: b, tide: round(Math.sin(9 * a + 7 * b) + 0.1 * random.normal()) };
      },
      hidden: ["tide"],
      description: "Predict the tide. Scored by RMSE.",
    }).folder;

  it("brings a new recipe into a keyless solution, and a run's lessons and a new note into a prompt", async () => {
    const knowledge = scratchFolder();
    const command = (...args: string[]) => cli(["knowledge", ...args, "--knowledge", knowledge, "--json"]);
    const added = await command("add", join(scratchFolder({ "tides.md": NOTE }), "tides.md"));
    expect(added.json().added).toEqual([join(knowledge, "tides.md")]);

    const { result, read, report } = await solveBriefly(tides(), { knowledge });
    expect(read("solution.json")).toContain("sin(9 * col(");
    expect(result.cvScore).toBeLessThan(0.2);
    expect(report).toMatch(/## Knowledge used[\s\S]*tides\.md/);

    await command("add", result.runDir);
    const { results } = (await command("search", "what worked on the tide task")).json();
    expect(results).toContainEqual({
      source: expect.stringContaining("runs/"),
      text: expect.stringContaining("The tide is periodic."),
    });

    const llm = await scriptedLlm({});
    // A prompt waits for its excerpts for a share of the clock, which a busy machine can outlast.
    await solveBriefly(tides(), { knowledge, time: 900, models: ["linear"] }, llm.env);
    for (const job of ["eda", "features"] as const) expect(llm.prompts(job)[0]).toContain("tides.md]");
  });
});

describe("doctor", () => {
  it("checks each service, and fails only for one that is set up wrongly", async () => {
    const [kaggle, llm] = [await startKaggle({ ...STAND_IN, slug: "titanic" }), await startLlmServer(["ready"])];
    const env = { ...kaggle.env, LLM_BASE_URL: llm.url, FOLDWISE_CACHE: scratchCache("python") };
    const statuses = async (changed = {}) => {
      const { json, status } = await cli(["doctor", "--json"], { env: { ...env, ...changed } });
      return {
        status,
        ...Object.fromEntries(json().checks.map((check: Record<string, string>) => [check.name, check.status])),
      };
    };
    expect(await statuses()).toEqual({
      status: 0,
      python: "ok",
      sandbox: "ok",
      llm: "ok",
      embeddings: "missing",
      kaggle: "ok",
    });
    expect(await statuses({ KAGGLE_API_TOKEN: "wrong" })).toMatchObject({ status: 1, llm: "failed", kaggle: "failed" });
  });
});
