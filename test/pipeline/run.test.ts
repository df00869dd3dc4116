import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { mean, share } from "../../src/core/lists.js";
import { predict } from "../../src/index.js";
import { CHURN, competition, csv, round, without } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { solveBriefly } from "../support/runs.js";

describe("a whole run", () => {
  it("trains the portfolio, tunes, blends, and leaves a run that predicts from another folder", async () => {
    const { folder, answers } = competition(CHURN);
    const { result, ledger, read, report, submitted } = await solveBriefly(
      folder,
      { workers: 2 },
      { FOLDWISE_MODELS: "", FOLDWISE_TRIALS: "6" },
    );

    expect(result).toMatchObject({
      status: "finished",
      task: { type: "binary", targets: ["left"], metric: "auc" },
      tokens: { input: 0, output: 0 },
    });
    expect(JSON.parse(read("result.json"))).toEqual(result);
    const meanFor = (label: string) =>
      mean(submitted().flatMap((row, index) => (answers[index]?.left === label ? [Number(row.left)] : [])));
    expect(meanFor("yes") - meanFor("no")).toBeGreaterThan(0.3);

    const families = JSON.parse(read("train/exploration_metrics.json")).models.map(
      ({ family }: { family: string }) => family,
    );
    expect(families).toEqual(
      expect.arrayContaining(["linear", "extra_trees", "lightgbm", "catboost", "realmlp", "tabm"]),
    );
    expect(ledger.all("model_finished").filter(({ stage }) => stage === "tune").length).toBeGreaterThanOrEqual(6);
    expect(ledger.all("ensemble_measured").map(({ method }) => method)).toEqual(
      expect.arrayContaining(["greedy blend", "stack", "vote"]),
    );
    for (const file of [
      "info.log",
      "eda/eda_output.txt",
      "feature_engineering/train.parquet",
      "feature_engineering/test.parquet",
    ]) {
      expect(existsSync(join(result.runDir, file)), file).toBe(true);
    }
    expect(report).toContain("Cross-validated AUC");

    const moved = join(scratchFolder(), "moved");
    cpSync(result.runDir, moved, { recursive: true });
    const [rows, out] = [join(moved, "rows.csv"), join(moved, "out.csv")];
    await predict(moved, join(folder, "test.csv"), { out });
    expect(readFileSync(out, "utf8")).toBe(read("submission/submission.csv"));

    writeFileSync(rows, csv([{ extra: "x", MONTHS: 3, plan: "unheard of", price: 2.5, id: "007" }]));
    await predict(moved, rows, { out });
    expect(readFileSync(out, "utf8")).toMatch(/^id,left\n007,0\.[6-9]\d*\n$/);
    writeFileSync(rows, csv(answers.map((row) => without(row, "price"))));
    await expect(predict(moved, rows, { out })).rejects.toThrow(/lacks "price"/);
  });

  it("writes a probability for each class, in the sample's order", async () => {
    const { folder, answers } = competition({
      row(random) {
        const size = round(random.uniform());
        // With no label out of place, boosting would never stop early.
        const seen = size + 0.02 * random.normal();
        return {
          size,
          note: `${random.pick(["a", "b"])}/${random.whole(4)}`,
          kind: ["None", "NA", "01"][Number(seen >= 0.3) + Number(seen >= 0.7)] ?? "",
        };
      },
      hidden: ["kind"],
      description: "Scored by multi-class log loss.",
      sample: ({ id = 0 }) => ({ id, kind_NA: 0, kind_01: 1, kind_None: 0 }),
    });
    const rows = (await solveBriefly(folder)).submitted();
    expect(Object.keys(rows[0] ?? {})).toEqual(["id", "kind_NA", "kind_01", "kind_None"]);
    expect(
      share([...rows.entries()], ([index, row]) => Number(row[`kind_${answers[index]?.kind}`]) > 0.5),
    ).toBeGreaterThan(0.9);
  });

  it("predicts several numeric targets on the metric's own scale", async () => {
    const { folder, answers } = competition({
      row(random) {
        const size = round(random.uniform());
        return { size, cost: round(Math.exp(5 * size)), weight: round(100 - 50 * size) };
      },
      hidden: ["cost", "weight"],
      description: "Scored by the mean column-wise RMSLE.",
      sample: ({ id = 0 }) => ({ id, weight: 0, cost: 0 }),
    });
    const { result, submitted } = await solveBriefly(folder);
    expect(result.task).toMatchObject({ type: "multi-target", metric: "rmsle" });
    for (const name of ["cost", "weight"]) {
      expect(
        mean(submitted().map((row, index) => Math.abs(Math.log(Number(row[name]) / Number(answers[index]?.[name]))))),
      ).toBeLessThan(0.1);
    }
  });
});
