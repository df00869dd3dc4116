import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { range, sum } from "es-toolkit/math";
import iconv from "iconv-lite";
import { describe, expect, it } from "vitest";
import { resultText } from "../../src/cli/run-command.js";
import { metricOf } from "../../src/competition/metrics.js";
import { renderSubmission, submissionProblems } from "../../src/competition/submission-file.js";
import { mean } from "../../src/core/lists.js";
import { predict } from "../../src/index.js";
import { resumeRun } from "../../src/pipeline/resume.js";
import { failuresOf } from "../../src/trust/last-checks.js";
import { competition, competitionFiles, csv, dice, type Row, round, without } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { opened, retrained, solveBriefly } from "../support/runs.js";
import { pair, typed } from "../support/tables.js";
import { workbook } from "../support/workbooks.js";

const numbers = (rows: Record<string, string | number>[], name: string) => rows.map((row) => Number(row[name]));
const closeTo = (values: number[], digits = 5) => values.map((value) => expect.closeTo(value, digits));

async function predicted(run: string, file: string) {
  const out = join(scratchFolder(), "out.csv");
  const { warnings } = await predict(run, file, { out });
  return { rows: parse(readFileSync(out), { columns: true }) as Record<string, string>[], warnings };
}

describe("the last checks", () => {
  it("name each column that the model leans on and test has in another form, before all else", async () => {
    const { folder } = competition({
      hidden: ["y"],
      row(random, index) {
        const [metres, grade, age, isTest] = [1 + random.uniform(), random.whole(2), random.normal(), index >= 300];
        return {
          length: round(isTest ? 1000 * metres : metres),
          grade: (isTest ? ["top", "bottom"] : ["high", "low"])[grade] ?? "",
          age: isTest && index % 10 ? "" : round(age),
          unused: round(random.uniform() * (isTest ? 1.1 : 1)),
          y: round(3 * metres + 2 * grade + age),
        };
      },
    });
    const { result, report } = await solveBriefly(folder);

    const leading = result.warnings.slice(0, 3);
    expect(leading.toSorted()).toEqual([
      expect.stringContaining('"age", which is missing in 90%'),
      expect.stringContaining('"grade", which has a value that train lacks in 100%'),
      expect.stringMatching(/"length", which is on another scale in test, about (9\d0|1000) times larger/),
    ]);
    expect(resultText(result).trim().split("\n")[0]).toBe(`Warning: ${leading[0]}`);
    expect(report).toMatch(/^# .*\n\n.*\n\n## Warnings\n\n- The model leans on/);
    expect(result.expectedScore?.value).toBeGreaterThanOrEqual(result.cvScore ?? Infinity);
    expect((await predicted(result.runDir, join(folder, "test.csv"))).warnings.toSorted()).toEqual([
      expect.stringContaining('"age" is blank in 90%'),
      expect.stringContaining('"grade" has values that were not seen'),
      expect.stringContaining('"length" is on another scale'),
    ]);
  });

  it("say when nothing was learned", async () => {
    const { folder } = competition({
      hidden: ["y"],
      row: (random) => ({ a: round(random.normal()), b: random.whole(9), y: random.whole(2) }),
    });
    const { warnings, expectedScore } = (await solveBriefly(folder, { metric: "auc" })).result;
    expect([warnings[0], expectedScore?.value]).toEqual([
      expect.stringMatching(/^Nothing was learned/),
      expect.closeTo(0.5, 1),
    ]);
  });

  it.each([
    [{}, undefined],
    [{ varied: 0, deviation: 0 }, /Every test row gets the same prediction of "y"/],
    [{ deviation: 0.1 }, /spread 0.10 times as widely/],
    [{ deviation: 4 }, /spread 4.0 times as widely/],
    [{ means: [7] }, /average 2.0 standard deviations away/],
  ])("%#: compare the predictions on test with those out of fold", (change, failure) => {
    const validation = { means: [5], deviation: 1, varied: 0.99 };
    const checked = {
      skill: { gain: 0.5, sigma: 0.01 },
      baselineSkill: null,
      constantScore: 2,
      targets: [{ validation, test: { ...validation, ...change } }],
    };
    const task = {
      targets: [{ name: "y", kind: "regression" as const, classes: [] }],
      metric: metricOf("rmse"),
      lowestLabel: 0,
    };
    expect(
      failuresOf(checked, 1, { task, rows: { train: 900, test: 300, outside: 0 }, validation: { kind: "kfold" } }),
    ).toEqual(failure ? [expect.stringMatching(failure)] : []);
  });

  it("refuse probabilities that do not sum to 1", async () => {
    const { submission, task } = await typed(pair({ y: (row) => "abc"[row % 3] ?? "" }), { metric: "logloss" });
    const problems = (each: number) =>
      submissionProblems(
        renderSubmission(submission, task, { values: new Float64Array(60).fill(each), width: 3 }),
        submission,
        task,
      );
    expect([problems(1 / 3), problems(0.4)]).toEqual([[], [expect.stringContaining("sum to 1.2")]]);
  });
});

describe("a run answers the question asked", () => {
  it("with the mean of a long-tailed target, in safer.csv and the export too", async () => {
    const { folder, answers } = competition({
      hidden: ["y"],
      train: 3000,
      test: 500,
      row(random) {
        const x = round(random.normal());
        return { x, y: round(100 * Math.exp(0.5 * x + random.normal())) };
      },
    });
    const { result, read, submitted } = await solveBriefly(folder, { metric: "rmse" });
    const truth = mean(numbers(answers, "x").map((x) => 100 * Math.exp(0.5 * x + 0.5)));
    for (const rows of [submitted(), parse(read("submission/safer.csv"), { columns: true }) as Row[]])
      expect(Math.abs(mean(numbers(rows, "y")) / truth - 1)).toBeLessThan(0.1);
    expect(numbers(await retrained(result.runDir, folder, "script"), "y")).toEqual(
      closeTo(numbers(submitted(), "y"), 4),
    );
  });

  it("with one answer for each id's rows, from files in another encoding", async () => {
    const random = dice();
    const visits = range(160).map((visit) => {
      const y = random.whole(2);
      return range(1 + random.whole(4)).map(() => ({ visit, café: round(1.5 * y + random.normal()), y }));
    });
    const encoded = (rows: Row[]) => iconv.encode(csv(rows), "windows-1252");
    const folder = scratchFolder({
      "train.csv": encoded(visits.slice(0, 120).flat()),
      "test.csv": encoded(visits.slice(120).flatMap((rows) => rows.map((row) => without(row, "y")))),
      "sample_submission.csv": csv(range(40).map((row) => ({ visit: 120 + row, y: 0.5 }))),
    });
    const { result, submitted } = await solveBriefly(folder, { metric: "auc", encoding: "windows-1252" });

    expect([result.task.validation, result.warnings]).toEqual(["group", []]);
    // One row alone gives 0.86, and a visit's rows together about 0.94.
    expect(result.cvScore).toBeGreaterThan(0.89);
    expect(numbers(submitted(), "visit")).toEqual(range(40).map((row) => 120 + row));
    for (const rows of [
      (await predicted(result.runDir, join(folder, "test.csv"))).rows,
      await retrained(result.runDir, folder, "script"),
    ])
      expect(numbers(rows, "y")).toEqual(closeTo(numbers(submitted(), "y")));
  });

  it("for targets that each have their own rows, in full digits, from a workbook", async () => {
    const random = dice();
    const rows = range(260).map((id) => ({
      id,
      x: round(random.normal()),
      day: new Date(Date.UTC(2024, 0, 1 + random.whole(99), 6)),
    }));
    const labelled = rows
      .slice(0, 200)
      .map(({ id, x, day }) => [id, x, day, id % 2 ? 1.7e12 + 100 * x : null, id % 2 ? null : -x]);
    const folder = scratchFolder({
      "train.xlsx": await workbook({ Sheet1: [["id", "x", "day", "stamp", "z"], ...labelled] }),
      "test.xlsx": await workbook({ Sheet1: [["id", "x", "day"], ...rows.slice(200).map(Object.values)] }),
    });
    const { result, submitted } = await solveBriefly(folder, { metric: "mae", target: ["stamp", "z"] });

    const error = (name: string, truth: (x: number) => number) =>
      mean(numbers(submitted(), name).map((value, row) => Math.abs(value - truth(rows[200 + row]?.x ?? 0))));
    expect(result.task.trainRows).toBe(200);
    expect(error("stamp", (x) => 1.7e12 + 100 * x)).toBeLessThan(20);
    expect(error("z", (x) => -x)).toBeLessThan(0.2);
    expect(numbers(await retrained(result.runDir, folder, "notebook"), "stamp")).toEqual(
      closeTo(numbers(submitted(), "stamp"), 2),
    );
  });

  it("for one-hot classes, and again after a release that read the files differently", async () => {
    const { files } = competitionFiles({
      hidden: ["low", "mid", "top"],
      row(random) {
        const x = round(random.normal());
        const kind = Math.sign(Math.trunc(2 * x + random.normal()));
        return { x, zone: random.pick(["11", "12", "X"]), low: +(kind < 0), mid: +(kind === 0), top: +(kind > 0) };
      },
      sample: ({ id = 0 }) => ({ id, top: 0.3, mid: 0.4, low: 0.3 }),
    });
    const { result, read, submitted } = await solveBriefly(scratchFolder(files), { metric: "brier" });
    expect(result.task).toMatchObject({ type: "multiclass", targets: ["top", "mid", "low"] });
    expect(submitted().map((row) => sum(["low", "mid", "top"].map((name) => Number(row[name]))))).toEqual(
      closeTo(range(100).fill(1)),
    );

    const respelled = scratchFolder({
      "new.csv": String(files["test.csv"])
        .replace(/,(1[12])$/gm, ",$1.0")
        .replaceAll(",X", ",x"),
    });
    expect(await predicted(result.runDir, join(respelled, "new.csv"))).toEqual({ rows: submitted(), warnings: [] });

    writeFileSync(
      join(result.runDir, "competition.json"),
      read("competition.json").replace(/"train": ?300/, '"train": 301'),
    );
    const { ledger, result: resumed } = opened(
      await resumeRun({ run: result.runDir, options: { time: 60 }, startedAt: performance.now() }),
    );
    expect([resumed.status, ledger.all("task_set").length]).toEqual(["finished", 2]);
  });
});
