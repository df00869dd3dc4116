import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { CHURN, competition, competitionFiles } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { startLlmServer } from "../support/llm-server.js";
import { cli } from "../support/runs.js";

const churn = competitionFiles(CHURN).files;
const { "test.csv": _, ...withoutTest } = churn;
const { "sample_submission.csv": __, ...withoutSample } = churn;

describe("bad input gets one message and exit code 2", () => {
  it.each([
    ["a missing file", withoutTest, [], {}, /has no test table/],
    ["an empty table", { ...churn, "train.csv": "" }, [], {}, /train\.csv is empty/],
    ["no target", { ...withoutSample, "train.csv": churn["test.csv"] ?? "" }, [], {}, /There is no target/],
    [
      "a constant target",
      { ...churn, "train.csv": String(churn["train.csv"]).replaceAll(",no", ",yes") },
      [],
      {},
      /"yes" in every row/,
    ],
    ["an unknown metric", churn, ["--metric", "vibes"], {}, /"vibes" is not a metric/],
    ["a missing Python", churn, [], { FOLDWISE_PYTHON: "/no/such/python" }, /does not run as Python/],
    ["a bad duration", churn, ["--time", "soon"], {}, /--time is "soon"/],
  ])("%s", async (_name, files, flags, env, message) => {
    const cwd = scratchFolder();
    const { status, stderr, json } = await cli([scratchFolder(files), "--json", ...flags], { cwd, env });
    expect(status).toBe(2);
    expect(stderr).toMatch(message);
    expect(stderr.trim().split("\n")).toHaveLength(2);
    expect(json().error.message).toMatch(message);
    expect(readdirSync(cwd)).not.toContain("artifacts");
  });
});

describe("the command line", () => {
  it("starts from its source, inspects a folder with no Python, and says why", () => {
    const stdout = execFileSync("npm", ["start", "--silent", "--", "inspect", competition(CHURN).folder], {
      env: { ...process.env, FOLDWISE_PYTHON: "/no/such/python" },
      encoding: "utf8",
    });
    expect(stdout).toMatch(/Metric +auc +the description says/);
    expect(stdout).toMatch(/Validation +stratified +test looks like a random draw/);
  });

  it("shows the plan and the first prompts in a dry run, and calls nothing", async () => {
    const server = await startLlmServer([]);
    const cwd = scratchFolder({
      "config.yaml": "time: 2m\nfolds: 9\nmodels: [catboost]\n",
      ".env": `LLM_BASE_URL=${server.url}\nFOLDWISE_TIME=3m\n`,
    });
    const { json } = await cli(["--dry-run", "--json", "--folds", "4"], { cwd, env: { FOLDWISE_MODELS: "" } });
    expect(json().plan).toMatchObject({
      seconds: 180,
      folds: 4,
      models: ["catboost", "catboost_crossed"],
      llm: "default",
    });
    expect(json().prompts.eda).toContain("Who survived the Titanic?");
    expect(server.requests).toHaveLength(0);
    expect(readdirSync(cwd)).not.toContain("artifacts");
  });

  it("lets the config file turn the LLM off", async () => {
    const cwd = scratchFolder({ "config.yaml": "llm: false\n", ".env": "LLM_BASE_URL=http://127.0.0.1:9/v1\n" });
    expect((await cli(["--dry-run", "--json"], { cwd })).json().plan.llm).toBeNull();
  });

  it("has a row in docs/errors.md for every error code", () => {
    const read = (folder: string) =>
      readdirSync(folder, { recursive: true })
        .map(String)
        .filter((name) => /\.(ts|md)$/.test(name))
        .map((name) => readFileSync(join(folder, name), "utf8"))
        .join("\n");
    const codes = [...read("src").matchAll(/FoldwiseError\(\s*"([A-Z_]+)"/g)].map(([, code]) => `\`${code}\``);
    const docs = read("docs");
    expect(codes.length).toBeGreaterThan(30);
    expect(codes.filter((code) => !docs.includes(code))).toEqual([]);
  });
});
