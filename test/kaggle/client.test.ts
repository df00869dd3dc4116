import { execFile } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { inspect, promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { preparePython } from "../../src/execution/python-environment.js";
import { checkKaggle, competitionSlug, openKaggle } from "../../src/kaggle/index.js";
import { scratchFolder } from "../support/folders.js";
import { FILES, failure, harbour, SLUG } from "../support/kaggle-client.js";
import { KAGGLE_KEY, KAGGLE_TOKEN, refusal } from "../support/kaggle-server.js";

test.each([
  ["titanic", "titanic"],
  [" Playground-Series-S4E1\n", "playground-series-s4e1"],
  ["https://www.kaggle.com/competitions/titanic/data?select=train.csv", "titanic"],
  ["kaggle.com/c/titanic#overview", "titanic"],
  ["https://www.kaggle.com/datasets/ada/titanic", undefined],
  ["https://www.kaggle.com/competitions/../x", undefined],
  ["data/titanic", undefined],
  ["train.csv", undefined],
  ["", undefined],
])("the slug in %j is %j", (text, slug) => {
  expect(competitionSlug(text)).toBe(slug);
});

describe("credentials", () => {
  const keyFile = JSON.stringify(KAGGLE_KEY);
  async function check(files: Record<string, string>, variables: Record<string, string> = {}) {
    const { kaggle } = await harbour();
    const home = scratchFolder(files);
    const given = Object.entries(variables).map(([name, value]) => [name, value.replace("~", home)]);
    const result = await checkKaggle({
      env: { HOME: home, KAGGLE_BASE_URL: kaggle.url, ...Object.fromEntries(given) },
    });
    return { ...result, detail: result.detail.replaceAll(home, "~") };
  }

  test.each<[string, Record<string, string>, Record<string, string>?]>([
    ["KAGGLE_API_TOKEN", { ".kaggle/kaggle.json": keyFile }, { KAGGLE_API_TOKEN: KAGGLE_TOKEN }],
    ["~/secret", { secret: `${KAGGLE_TOKEN}\n` }, { KAGGLE_API_TOKEN: "~/secret" }],
    ["~/.kaggle/access_token", { ".kaggle/access_token": KAGGLE_TOKEN, ".kaggle/kaggle.json": "{broken" }],
    ["~/.kaggle/access_token.txt", { ".kaggle/access_token.txt": `\uFEFF${KAGGLE_TOKEN}\r\n` }],
    ["KAGGLE_USERNAME and KAGGLE_KEY", {}, { KAGGLE_USERNAME: "ada", KAGGLE_KEY: KAGGLE_KEY.key }],
    ["~/.kaggle/kaggle.json", { ".kaggle/kaggle.json": keyFile.replace("ada", "bob") }, { KAGGLE_USERNAME: "ada" }],
    ["~/mine/kaggle.json", { "mine/kaggle.json": keyFile }, { KAGGLE_CONFIG_DIR: "~/mine" }],
    ["~/.kaggle/credentials.json", { ".kaggle/credentials.json": JSON.stringify({ access_token: KAGGLE_TOKEN }) }],
  ])("are taken from %s", async (source, files, variables) => {
    expect(await check(files, variables)).toEqual({ status: "ok", detail: expect.stringContaining(`from ${source}.`) });
  });

  test.runIf(process.platform === "linux")("are taken from the XDG folder when there is no ~/.kaggle", async () => {
    expect(await check({ ".config/kaggle/kaggle.json": keyFile })).toMatchObject({ status: "ok" });
  });

  test("a dead token gives way to the legacy key", async () => {
    const { detail } = await check({ ".kaggle/kaggle.json": keyFile }, { KAGGLE_API_TOKEN: "revoked" });
    expect(detail).toContain("accepts the credentials from ~/.kaggle/kaggle.json");
  });

  test.each<[string, string, Record<string, string>, Record<string, string>?]>([
    ["missing", "No Kaggle credentials", {}],
    ["failed", "rejected the credentials from KAGGLE_API_TOKEN", {}, { KAGGLE_API_TOKEN: "hunter2" }],
    ["failed", "~/.kaggle/kaggle.json is not the JSON", { ".kaggle/kaggle.json": '{"key": hunter2}' }],
    ["failed", "something other than one Kaggle token", { ".kaggle/access_token": "hunter2\nhunter2" }],
    ["failed", "KAGGLE_USERNAME", {}, { KAGGLE_KEY: "hunter2" }],
    ["failed", "KAGGLE_BASE_URL is not", {}, { KAGGLE_BASE_URL: "http://ada:hunter2@127.0.0.1" }],
  ])("%s: %s", async (status, text, files, variables) => {
    const result = await check(files, variables);
    expect(result).toEqual({ status, detail: expect.stringContaining(text) });
    expect(result.detail).not.toContain("hunter2");
  });

  test("a key file that others can read draws a warning, and the client does not show its key", () => {
    const home = scratchFolder({ ".kaggle/kaggle.json": keyFile });
    chmodSync(join(home, ".kaggle/kaggle.json"), 0o644);
    const warnings: string[] = [];
    const client = openKaggle({ env: { HOME: home }, onWarning: (message) => warnings.push(message) });
    expect(warnings).toEqual([expect.stringContaining("chmod 600")]);
    expect(inspect(client, { depth: null })).not.toContain(KAGGLE_KEY.key);
  });
});

describe("a call", () => {
  test.each([
    { status: 429, headers: { "retry-after": "0" } },
    { status: 429, headers: { "retry-after": "Wed, 01 Jan 2020 00:00:00 GMT" } },
    { status: 502, bytes: Buffer.from("<html>Bad gateway</html>") },
    { json: { title: "cut short" }, cutAfter: 3 },
    { json: { title: "never finished" }, cutAfter: 3, stall: true },
  ])("is repeated after a passing fault (%#)", async (fault) => {
    const { kaggle, client } = await harbour({}, { timeoutMs: 300 });
    kaggle.intercept("GetCompetition", () => fault);
    expect(await client.getCompetition(SLUG)).toMatchObject({ title: SLUG, submissionsDisabled: false });
  });

  test("is not held for an hour by a 429", async () => {
    const { kaggle, client } = await harbour();
    kaggle.intercept("GetCompetition", () => ({ status: 429, headers: { "retry-after": "3600" } }));
    await expect(client.getCompetition(SLUG)).rejects.toMatchObject(failure("KAGGLE_RATE_LIMITED", "3600 s"));
  });

  test("fails when an error comes under status 200, and repeats no secret from it", async () => {
    const { kaggle, client } = await harbour();
    const message = `Bad ${KAGGLE_TOKEN} for https://storage.test/a?signature=abc`;
    kaggle.intercept("GetCompetition", () => ({ json: { code: 400, message } }));
    const expected = failure("KAGGLE_REFUSED", '"Bad [hidden] for https://storage.test/a"');
    await expect(client.getCompetition(SLUG)).rejects.toMatchObject(expected);
  });

  test("does not follow a redirect", async () => {
    const { kaggle, client } = await harbour();
    kaggle.intercept("GetCompetition", () => ({ status: 307, headers: { location: `${kaggle.storageUrl}/download` } }));
    await expect(client.getCompetition(SLUG)).rejects.toMatchObject({ code: "KAGGLE_BAD_REPLY" });
    expect(kaggle.seen("download")).toEqual([]);
  });

  test("stops waiting when it is interrupted", async () => {
    const { kaggle, client } = await harbour({}, { pauseMs: 100_000 });
    kaggle.intercept("GetCompetition", () => refusal(503, "Down"));
    await expect(client.getCompetition(SLUG, AbortSignal.timeout(50))).rejects.toBeInstanceOf(Error);
    expect(kaggle.seen("GetCompetition").length).toBeLessThanOrEqual(1);
  });
});

test("Kaggle's own SDK lists, downloads and submits against the stand-in", async () => {
  const { kaggle } = await harbour({
    details: { evaluationMetric: "Categorization Accuracy" },
    pages: { evaluation: "Accuracy." },
    leaderboard: [0.9, 0.1],
    pendingPolls: 1,
  });
  const python = await preparePython({ interpreter: process.env.FOLDWISE_PYTHON, extras: ["dev"] });
  const script = join(import.meta.dirname, "../fixtures/kaggle/sdk_round_trip.py");

  const env = { ...kaggle.env, KAGGLE_API_ENVIRONMENT: "TEST" };
  const { stdout } = await promisify(execFile)(python, [script, kaggle.url, SLUG], { env });

  expect(JSON.parse(stdout)).toEqual({
    metric: "Categorization Accuracy",
    pages: ["evaluation"],
    files: Object.fromEntries(Object.entries(FILES).map(([name, content]) => [name, content.length])),
    // Before a first submission the limits are empty, which the SDK reads as 0.
    allowed: 0,
    statuses: ["PENDING", "COMPLETE"],
    score: "0.50000",
    descriptions: ["from the SDK"],
    board: ["0.90000", "0.50000", "0.10000"],
  });
  expect(kaggle.submissions).toMatchObject([{ fileName: "sdk.csv", content: FILES["sample_submission.csv"] }]);
});
