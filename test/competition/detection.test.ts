import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { inspect } from "../../src/index.js";
import { CHURN, competition, competitionFiles, csv, type Recipe, round } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { zipOf } from "../support/kaggle-server.js";

const inspected = (recipe: Recipe, options = {}) => inspect(competition(recipe).folder, options);
const day = (offset: number) => new Date(Date.UTC(2023, 0, 1 + offset)).toISOString().slice(0, 10);
const AMOUNT: Recipe = {
  row: (random) => ({ size: round(random.normal()), price: round(Math.exp(random.normal())) }),
  hidden: ["price"],
};
const KINDS: Recipe = { row: (random) => ({ size: round(random.normal()), kind: random.whole(4) }), hidden: ["kind"] };
const RANKED: Recipe = {
  row: (random) => ({ shopper_id: random.whole(20), shop: random.whole(9), bought: random.whole(2) }),
  hidden: ["bought"],
};

describe("the metric", () => {
  it.each([
    [
      AMOUNT,
      "Evaluated on root mean squared error between the logarithm of the prediction and that of the price.",
      "rmsle",
    ],
    [AMOUNT, "We do not use RMSE. Submissions are scored by Mean Absolute Error.", "mae"],
    [AMOUNT, "## Evaluation\nThe metric is SMAPE.", "smape"],
    [AMOUNT, "Scored by the coefficient of determination.", "r2"],
    [KINDS, "Scored by quadratic weighted kappa.", "qwk"],
    [KINDS, "Submissions are evaluated according to Mean Average Precision @ 3.", "map@3"],
    [KINDS, "The score is the macro-averaged F1.", "f1_macro"],
    [CHURN, "Accuracy would be misleading here. Entries are judged on the normalized Gini coefficient.", "gini"],
    [RANKED, "The score is the mean of GAUC and nDCG@10, per shopper.", "gauc_ndcg10"],
    [RANKED, "Scored by MAP@12 for each shopper.", "gmap12"],
  ])("%#: is read from the description", async (recipe, description, metric) => {
    const { task, reasons } = await inspected({ ...recipe, description });
    expect([task.metric, reasons.metric.guessed]).toEqual([metric, false]);
    expect(task.group).toBe(recipe === RANKED ? "shopper_id" : null);
  });

  it("is shown as a guess when nothing names it", async () => {
    const { reasons, warnings } = await inspected(AMOUNT);
    expect(reasons.metric.guessed).toBe(true);
    expect(warnings).toEqual([expect.stringContaining("Pass --metric")]);
  });

  it("refuses RMSLE for a negative target", async () => {
    await expect(
      inspected(
        { row: (random) => ({ a: random.whole(9), y: round(random.normal()) }), hidden: ["y"] },
        { metric: "rmsle" },
      ),
    ).rejects.toThrow(/goes down to -/);
  });
});

describe("the target", () => {
  const TWO: Recipe = {
    row: (random) => ({ a: random.whole(9), members: random.whole(50), total: random.whole(99) }),
    hidden: ["members", "total"],
  };

  it("is a question when two columns could be it", async () => {
    await expect(inspected(TWO)).rejects.toThrow(/Which column should be predicted: "members", "total"\?/);
  });

  it("is settled by the sample, and the other is no feature", async () => {
    const { task, columns } = await inspected({ ...TWO, sample: ({ id = 0 }) => ({ id, total: 0 }) });
    expect(task.targets).toEqual(["total"]);
    expect(columns).toContainEqual({ name: "members", kind: "ignored" });
  });
});

describe("planted cases", () => {
  const planted = (extra: Recipe["row"]) =>
    inspected({
      ...CHURN,
      train: 600,
      test: 200,
      row: (random, index) => ({ ...CHURN.row(random, index), ...extra(random, index) }),
    });

  it("finds nothing in a random draw", async () => {
    const { task, warnings } = await planted((random) => ({
      joined: day(random.whole(300)),
      town: `t${random.whole(40)}`,
    }));
    expect([task.validation, warnings]).toEqual(["stratified", []]);
  });

  it.each([
    ["time", (_: unknown, index: number) => ({ joined: day(index >> 2) })],
    ["group", (_: unknown, index: number) => ({ household: `h${((index >> 2) * 7919) % 1009}` })],
  ])("finds a split by %s", async (validation, extra) => {
    expect((await planted(extra)).task.validation).toBe(validation);
  });

  it("flags a column that gives the target away, and keeps it", async () => {
    const row: Recipe["row"] = (random, index) => {
      const made = CHURN.row(random, index);
      return { ...made, refund: made.left === "yes" ? round(1 + random.uniform()) : "" };
    };
    const { warnings, columns } = await inspected({ ...CHURN, row });
    expect(warnings).toEqual([expect.stringContaining('"refund" alone all but gives "left" away')]);
    expect(columns).toContainEqual({ name: "refund", kind: "number" });
  });

  it("drops a column that is blank in test", async () => {
    const { warnings, columns } = await planted((random, index) => ({ closed: index < 600 ? random.whole(9) : "" }));
    expect(warnings).toEqual([expect.stringContaining("blank in test.csv")]);
    expect(columns).toContainEqual({ name: "closed", kind: "ignored" });
  });

  it("flags an id that predicts the target", async () => {
    expect((await planted((_, index) => ({ left: index < 300 ? "yes" : "no" }))).warnings).toEqual([
      expect.stringContaining('The id "id" predicts'),
    ]);
  });

  it("flags duplicates between folds and between train and test", async () => {
    const { warnings } = await planted((random) =>
      random.uniform() < 0.2 ? { price: 0.5, plan: "max", months: random.whole(30) } : {},
    );
    expect(warnings).toEqual([
      expect.stringMatching(/training rows are duplicates/),
      expect.stringMatching(/test rows are duplicates/),
    ]);
  });
});

describe("layouts", () => {
  const { files } = competitionFiles(CHURN);
  const [train = "", test = "", sample = "", description = ""] = [
    "train.csv",
    "test.csv",
    "sample_submission.csv",
    "description.md",
  ].map((name) => String(files[name]));

  it.each([
    [
      "MLE-bench's",
      async () => ({
        "prepared/public/train.csv": train,
        "prepared/public/test.csv": test,
        "prepared/public/sampleSubmission.csv": sample,
        "prepared/public/description.md": description,
      }),
    ],
    [
      "odd names",
      async () => ({
        "history.csv": train,
        "upcoming.csv": test,
        "gender_submission.csv": sample,
        "task_description.txt": description,
      }),
    ],
    [
      "packed tables",
      async () => ({
        "train.csv.zip": await zipOf({ "train.csv": train }),
        "test.csv.gz": gzipSync(test),
        "sample_submission.csv": sample,
        "description.md": description,
      }),
    ],
  ])("reads %s as it does plain files", async (_, make) => {
    const [found, clean] = [await inspect(scratchFolder(await make())), await inspect(scratchFolder(files))];
    expect([found.task, found.columns, found.warnings]).toEqual([clean.task, clean.columns, []]);
  });

  it("takes one labelled file", async () => {
    const { task } = await inspect(join(scratchFolder({ "customers.csv": train }), "customers.csv"), {
      target: "left",
    });
    expect(task).toMatchObject({ type: "binary", trainRows: 300, testRows: 0 });
  });

  it.each([
    ["with no test table", {}],
    ["whose tables only name files", { "test.csv": csv(range(5).map((row) => ({ file: `${row + 50}.jpg` }))) }],
  ])("refuses images %s", async (_, more) => {
    const labels = csv(range(40).map((row) => ({ file: `${row}.jpg`, label: row % 2 })));
    const folder = scratchFolder({ "train.csv": labels, "train/0.jpg": "", "train/1.jpg": "", ...more });
    await expect(inspect(folder)).rejects.toMatchObject({ code: "MEDIA_UNSUPPORTED" });
  });
});

describe("a task file", () => {
  const withFiles = (files: Record<string, string>) => competition({ ...CHURN, files }).folder;

  it("is read from task.ts, and gives way to the user's own settings", async () => {
    const folder = withFiles({
      "task.ts": 'const metric: string = "f1";\nexport default { metric, drop: ["months"] };',
    });
    expect((await inspect(folder)).task.metric).toBe("f1");
    const { task, columns } = await inspect(folder, { metric: "mcc" });
    expect([task.metric, columns.find(({ name }) => name === "months")?.kind]).toEqual(["mcc", "ignored"]);
  });

  it("is not loaded unasked when it arrived in a download", async () => {
    const folder = withFiles({
      "task.ts": 'throw new Error("it ran");',
      ".foldwise-kaggle.json": JSON.stringify({ files: { "task.ts": 1 } }),
    });
    expect((await inspect(folder)).warnings).toEqual([expect.stringContaining("task.ts arrived in a download")]);
    await expect(inspect(folder, { task: join(folder, "task.ts") })).rejects.toThrow(/it ran/);
  });

  it("has its mistakes named", async () => {
    await expect(
      inspect(withFiles({ "config.yaml": "evaluator: { command: ./score, higherIsBetter: true }" })),
    ).rejects.toThrow(/"evaluator" in .*config.yaml.*\{submission\}/);
  });
});
