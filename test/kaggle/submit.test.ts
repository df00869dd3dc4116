import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { type SubmitOptions, submitFile } from "../../src/kaggle/index.js";
import { scratchFolder } from "../support/folders.js";
import { failure, harbour, SLUG } from "../support/kaggle-client.js";
import { type Interception, refusal, type StandInCompetition } from "../support/kaggle-server.js";

const CSV = "id,late\n3000,1\n";

async function ready(changes: Partial<StandInCompetition> = {}) {
  const { kaggle, client, warnings } = await harbour(changes);
  const run = scratchFolder({ "submission.csv": CSV });
  const [file, recordFile] = [join(run, "submission.csv"), join(run, "kaggle.json")];
  const submit = (options: Partial<SubmitOptions> = {}) => submitFile(client, SLUG, file, { recordFile, ...options });
  return { kaggle, submit, file, recordFile, warnings };
}

test("a file is uploaded without credentials, scored and placed", async () => {
  const { kaggle, submit } = await ready({ score: () => 0.8, leaderboard: [0.9, 0.8, 0.7], pendingPolls: 2 });

  const result = await submit({ description: "First try" });

  expect(result).toEqual({ ref: 4001, status: "complete", reused: false, publicScore: 0.8, place: 2, teams: 4 });
  expect(kaggle.submissions).toMatchObject([{ content: CSV, description: expect.stringMatching(/^First try/) }]);
  expect(kaggle.seen("upload").map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

describe("the place", () => {
  test("follows the board's own direction, over many pages", async () => {
    const leaderboard = Array.from({ length: 3000 }, (_, at) => at);
    const { kaggle, submit } = await ready({ score: () => 449.5, leaderboard, lowerIsBetter: true });
    expect(await submit({ higherIsBetter: true })).toMatchObject({ place: 451, teams: 3001 });
    expect(kaggle.seen("GetLeaderboard").length).toBeLessThan(15);
  });

  test("does not count the team's own better entry as a rival", async () => {
    const { submit, file } = await ready({ score: (csv) => (csv === CSV ? 0.9 : 0.6), leaderboard: [0.7, 0.1] });
    await submit();
    writeFileSync(file, "id,late\n3000,0\n");
    expect(await submit()).toMatchObject({ ref: 4002, reused: false, publicScore: 0.6, place: 2, teams: 3 });
  });

  test("is left out, and the score kept, when the board cannot be read", async () => {
    const { kaggle, submit, warnings } = await ready({ score: () => 0 });
    kaggle.intercept("GetLeaderboard", () => refusal(404, "No board"));
    expect(await submit()).toEqual({ ref: 4001, status: "complete", reused: false, publicScore: 0 });
    expect(warnings).toEqual([expect.stringContaining("No board")]);
  });
});

describe("no second submission is spent", () => {
  const loseReply: Interception = async (usual) => ({ ...(await usual()), cutAfter: 1 });

  test("when the score is fetched later, with the day's limit gone", async () => {
    const { kaggle, submit } = await ready({ pendingPolls: 1, dailyLimit: 1 });
    expect(await submit({ waitMs: 0 })).toEqual({ ref: 4001, status: "pending", reused: false });
    expect(await submit()).toMatchObject({ ref: 4001, status: "complete", reused: true, publicScore: 0.5 });
    expect(kaggle.submissions).toHaveLength(1);
  });

  test("when two commands start together, or the record is lost", async () => {
    const { kaggle, submit, recordFile } = await ready();
    await Promise.all([submit(), submit()]);
    writeFileSync(recordFile, '{"formatVer');
    expect(await submit()).toMatchObject({ ref: 4001, reused: true });
    expect(kaggle.submissions).toHaveLength(1);
  });

  test.each<[string, Interception]>([
    ["the reply is lost", loseReply],
    ["a 500 follows the work", (usual) => usual().then(() => refusal(500, "Oops"))],
    ["the reply has no ref", (usual) => usual().then(() => ({ json: { message: "Thanks" } }))],
    ["a 503 comes before the work", () => refusal(503, "Busy")],
    ["a 429 comes before the work", () => refusal(429, "Slow down")],
  ])("when %s", async (_, fault) => {
    const { kaggle, submit } = await ready();
    kaggle.intercept("CreateSubmission", fault);
    expect(await submit()).toMatchObject({ ref: 4001, status: "complete" });
    expect(kaggle.submissions).toHaveLength(1);
  });

  test("when the reply is lost and the list lags behind", async () => {
    const { kaggle, submit } = await ready();
    kaggle.intercept("CreateSubmission", loseReply);
    kaggle.intercept("ListSubmissions", () => ({ json: {} }), 3);
    await submit();
    expect(kaggle.submissions).toHaveLength(1);
  });

  test("when the reply is lost and the list stays down for another command", async () => {
    const { kaggle, submit } = await ready();
    kaggle.intercept("CreateSubmission", loseReply);
    kaggle.intercept("ListSubmissions", () => refusal(503, "Down"), Infinity);
    await expect(submit()).rejects.toMatchObject({ code: "KAGGLE_SUBMISSION_UNCONFIRMED" });
    await expect(submit()).rejects.toMatchObject({ code: "KAGGLE_SUBMISSION_UNCONFIRMED" });

    kaggle.intercept("ListSubmissions", (usual) => usual());
    expect(await submit()).toMatchObject({ ref: 4001, reused: true });
    expect(kaggle.submissions).toHaveLength(1);
  });

  test("when Kaggle goes down after taking the file", async () => {
    const { kaggle, submit, warnings } = await ready();
    kaggle.intercept("GetSubmission", () => refusal(503, "Down"), Infinity);
    expect(await submit()).toMatchObject({ ref: 4001, status: "pending" });
    expect(warnings).toEqual([expect.stringContaining("4001 was sent")]);
  });
});

describe("an upload", () => {
  test("goes on from the bytes that arrived", async () => {
    const { kaggle, submit } = await ready();
    kaggle.intercept("upload", async (usual, request) => {
      request.body = request.body.subarray(0, 4);
      await usual();
      return { status: 503 };
    });
    await submit();
    const ranges = kaggle.seen("upload").map(({ headers }) => headers["content-range"]);
    expect(ranges).toEqual([undefined, "bytes */15", "bytes 4-14/15"]);
    expect(kaggle.submissions).toMatchObject([{ content: CSV }]);
  });

  test("that has expired is started anew", async () => {
    const { kaggle, submit } = await ready();
    kaggle.intercept("upload", () => ({ status: 404 }), 2);
    await submit();
    expect(kaggle.seen("StartSubmissionUpload")).toHaveLength(2);
  });

  test("that fails loses nothing", async () => {
    const { kaggle, submit } = await ready();
    kaggle.intercept("upload", () => ({ status: 403 }));
    await expect(submit()).rejects.toMatchObject(failure("KAGGLE_UPLOAD_FAILED", "no submission was spent"));
    expect(kaggle.submissions).toEqual([]);
    expect(await submit()).toMatchObject({ status: "complete", reused: false });
  });
});

describe.each<[string, string, Partial<StandInCompetition>]>([
  ["KAGGLE_LIMIT_SPENT", "00:00 UTC", { dailyLimit: 0 }],
  ["KAGGLE_CODE_ONLY", "foldwise export", { details: { isKernelsSubmissionsOnly: true } }],
  ["KAGGLE_CLOSED", "--no-submit", { details: { submissionsDisabled: true } }],
  ["KAGGLE_RULES_NOT_ACCEPTED", `${SLUG}/rules`, { rulesAccepted: false }],
])("%s", (code, text, changes) => {
  test("is found before the upload", async () => {
    const { kaggle, submit } = await ready(changes);
    await expect(submit()).rejects.toMatchObject(failure(code, text));
    expect(kaggle.seen("upload")).toEqual([]);
  });

  test("is recognised when only the last step tells", async () => {
    const { kaggle, submit } = await ready(changes);
    kaggle.intercept("GetCompetition", () => ({ json: {} }));
    kaggle.intercept("GetSubmissionLimits", () => refusal(404, "No such method"));
    await expect(submit()).rejects.toMatchObject(failure(code, text));
  });
});

test("a file that Kaggle cannot score, or that is not there, is reported with the reason", async () => {
  const score = () => {
    throw new Error("Submission must have 418 rows");
  };
  const { submit, file } = await ready({ score });
  await expect(submit()).rejects.toMatchObject(failure("KAGGLE_SUBMISSION_REJECTED", "418 rows"));
  rmSync(file);
  await expect(submit()).rejects.toMatchObject(failure("KAGGLE_NO_SUBMISSION_FILE", file));
});

test("a file that ended in ERROR is sent again, and once it is scored no more", async () => {
  let isMended = false;
  const score = () => {
    if (!isMended) throw new Error("Scoring is down");
    return 0.7;
  };
  const { kaggle, submit } = await ready({ score });
  await expect(submit()).rejects.toMatchObject(failure("KAGGLE_SUBMISSION_REJECTED", "sends it again"));
  isMended = true;
  expect(await submit()).toMatchObject({ status: "complete", publicScore: 0.7, reused: false });
  expect(await submit()).toMatchObject({ publicScore: 0.7, reused: true });
  expect(kaggle.seen("CreateSubmission")).toHaveLength(2);
});
