import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { shapeOf } from "../../src/competition/shape.js";
import { renderSubmission, submissionProblems } from "../../src/competition/submission-file.js";
import { parseSettings } from "../../src/settings/settings.js";
import { revised } from "../../src/stages/train/built-in.js";
import { portfolio } from "../../src/training/plans.js";
import { CHURN, competitionFiles, csv } from "../support/competitions.js";
import { typed } from "../support/tables.js";

describe("the submission validator", () => {
  it.each([
    ["auc", (rows: string[][]) => rows.with(0, ["id", "Left"]), /The header is/],
    ["auc", (rows: string[][]) => rows.slice(0, -1), /has 99 rows/],
    ["auc", (rows: string[][]) => rows.with(1, rows[2] ?? []), /In row 1, id "302" should be "301"/],
    ["auc", (rows: string[][]) => rows.with(3, ["303", "NaN"]), /not a finite number/],
    ["auc", (rows: string[][]) => rows.with(3, ["303", "1.5"]), /not a probability/],
    ["f1", (rows: string[][]) => rows.with(3, ["303", "Yes"]), /not one of "no", "yes"/],
  ])("%#: names what a scorer would refuse", async (metric, spoil, problem) => {
    const { submission, task } = await typed(competitionFiles(CHURN).files, { metric });
    const rows = renderSubmission(submission, task, { values: new Float64Array(100).fill(1), width: 1 });
    expect(submissionProblems(rows, submission, task)).toEqual([]);
    expect(submissionProblems(spoil(rows), submission, task)).toEqual([expect.stringMatching(problem)]);
  });
});

describe("a sample's ids", () => {
  const rows = range(40).map((row) => ({
    Store: 1 + (row % 2),
    Dept: 1 + ((row >> 1) % 4),
    Date: `2012-11-${10 + (row >> 3)}`,
  }));
  const withSample = (ids: (string | number)[]) =>
    typed(
      {
        "train.csv": csv(rows.map((row, Sales) => ({ ...row, Sales }))),
        "test.csv": csv(rows),
        "sample_submission.csv": csv(ids.map((Id) => ({ Id, Sales: 0 }))),
      },
      { metric: "mae" },
    );

  it("may be made of several columns, in any order of rows", async () => {
    const { submission } = await withSample(rows.map((row) => Object.values(row).join("_")).reverse());
    expect(submission.order).toEqual(range(40).reverse());
    expect(submission.fields[0]).toMatchObject({ parts: { columns: ["Store", "Dept", "Date"], separator: "_" } });
  });

  it("may be the rows' numbers", async () => {
    const { submission } = await withSample(range(40).map((row) => row + 1));
    expect([submission.order, submission.fields[0]]).toEqual([range(40), expect.objectContaining({ first: 1 })]);
  });
});

describe("the built-in author, told of a failure", () => {
  it("samples a model that ran too long, simplifies one that crashed, and then gives up", async () => {
    const competition = await typed(competitionFiles(CHURN).files);
    const plan = portfolio({
      competition,
      shape: shapeOf(competition),
      settings: parseSettings({ models: "catboost" }),
      extras: [],
    })[0];
    const told = (cause: string, attempt: number) =>
      plan && revised(plan, { subject: "catboost", cause, message: "" }, attempt, 9000);
    expect(told("timeout", 2)).toMatchObject({ features: "base", params: { maxRows: 3000 } });
    expect(told("crash", 2)).toMatchObject({ params: { categories: "codes" } });
    expect(told("crash", 3)).toBeUndefined();
  });
});
