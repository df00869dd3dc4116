import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { mean, share } from "../../src/core/lists.js";
import { predict } from "../../src/index.js";
import { CHURN, competition, competitionFiles, csv, dice, round } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { retrained, solveBriefly } from "../support/runs.js";

const EVALUATOR = `
import csv, sys
ours, truth = (list(csv.DictReader(open(path))) for path in sys.argv[1:])
assert [row["id"] for row in ours] == [row["id"] for row in truth]
print("rows:", len(ours))
print("cost:", sum(100 * abs(float(a["left"]) - (b["left"] == "yes")) for a, b in zip(ours, truth)) / len(ours))
`;
const BASELINE = [
  { id: "table", type: "data.table" },
  { id: "raw", type: "features.columns", inputs: ["table"], params: { columns: ["months"] } },
  { id: "model", type: "model.linear", inputs: ["raw"] },
];
const taskFile = (checker: string) => ({
  "score.py": EVALUATOR,
  "check.py": checker,
  "config.yaml": JSON.stringify({
    evaluator: { command: "{python} score.py {submission} {answers}", higherIsBetter: false },
    checker: { command: ["{python}", "check.py", "{submission}"] },
    baseline: { graph: BASELINE, score: 50, tolerance: 2 },
  }),
});

describe("a competition with its own scripts", () => {
  it("is scored and checked by them, and set against its baseline", async () => {
    const output = join(scratchFolder(), "out", "submission.csv");
    const { folder } = competition({
      ...CHURN,
      files: taskFile("import sys; assert len(open(sys.argv[1]).readlines()) == 101"),
    });
    const { result, ledger, read, report } = await solveBriefly(folder, { output });
    expect(result).toMatchObject({
      status: "finished",
      task: { metric: "evaluator" },
      expectedScore: null,
      warnings: [],
    });
    expect(result.cvScore).toBeGreaterThan(10);
    expect(result.cvScore).toBeLessThanOrEqual(Math.min(...ledger.scoredModels().map(({ score }) => score)));
    expect(ledger.all("model_started")[0]?.id).toBe("stated_baseline");
    expect(report).toMatch(
      /The task's baseline scores (49|50).*\(stated: 50\)\. The solution differs from it by -\d\d/,
    );
    expect(readFileSync(output, "utf8")).toBe(read("submission/submission.csv"));
  });

  it("fails when the checker refuses every submission", async () => {
    const { result } = await solveBriefly(
      competition({ ...CHURN, files: taskFile("raise SystemExit('Wrong font.')") }).folder,
    );
    expect([result.status, result.warnings]).toEqual(["failed", ["The checker refuses it: Wrong font."]]);
  });
});

describe("the user's own rows, folds and weights", () => {
  it("trains on outside rows but never validates on them, and with no test set submits out of fold", async () => {
    const row: typeof CHURN.row = (random, index) => {
      const [x, isCounted] = [round(random.normal()), index % 2];
      return { x, part: index % 3, w: isCounted, y: round(isCounted ? x : 100) };
    };
    const outside = competitionFiles({ row, hidden: [], train: 50, seed: 2 }).files["train.csv"] ?? "";
    const root = scratchFolder({
      "mine.csv": competitionFiles({ row, hidden: [] }).files["train.csv"] ?? "",
      "more.csv": outside,
    });
    const options = {
      target: "y",
      metric: "rmse",
      weight: "w",
      validation: "folds:part",
      extraTrain: join(root, "more.csv"),
    };
    const { result, read, submitted } = await solveBriefly(join(root, "mine.csv"), options);

    expect(result.cvScore).toBeLessThan(1);
    expect(submitted()).toHaveLength(300);
    const folds: Record<string, string>[] = parse(read("predictions/folds.csv"), { columns: true });
    expect(folds.map(({ fold }) => Number(fold))).toEqual(range(350).map((index) => (index < 300 ? index % 3 : -1)));
    expect(folds.at(-1)).toMatchObject({ fold_0: "train", fold_1: "train", fold_2: "train" });
  });
});

describe("the KuaiRand-Pure task", () => {
  it("ranks generated files with that data's columns, and predicts and exports the same", async () => {
    const random = dice();
    const views = range(4000).map((index) => {
      const [user_id, video_id, time_ms] = [random.whole(40), random.whole(60), Date.UTC(2022, 3, 8) + index * 650_000];
      const long_view = Number((video_id % 2 === user_id % 2 ? 1 : -1) + (video_id % 5) / 2 - 1 + random.normal() > 0);
      const reactions = Object.fromEntries(
        ["is_like", "is_follow", "is_comment", "is_forward", "is_hate"].map((name) => [name, random.whole(2)]),
      );
      const date = Number(new Date(time_ms).toISOString().slice(0, 10).replaceAll("-", ""));
      const stays = {
        profile_stay_time: random.whole(9),
        comment_stay_time: random.whole(9),
        is_profile_enter: random.whole(2),
      };
      return {
        user_id,
        video_id,
        date,
        hourmin: 100 * random.whole(24),
        time_ms,
        is_click: long_view,
        ...reactions,
        long_view,
        play_time_ms: 9000 * long_view + random.whole(99),
        duration_ms: 5000 + 997 * video_id,
        ...stays,
        is_rand: 0,
        tab: random.whole(3),
      };
    });
    const scored = views.filter(({ date }) => date > 20220421 && date <= 20220428);
    const folder = scratchFolder({
      "log_standard_4_08_to_4_21_pure.csv": csv(views.filter(({ date }) => date <= 20220421)),
      "log_standard_4_22_to_5_08_pure.csv": csv(views.filter(({ date }) => date > 20220421)),
      "user_features_pure.csv": csv(
        range(40).map((user_id) => ({
          user_id,
          user_active_degree: user_id % 2 ? "full_active" : "high_active",
          register_days: 30 * user_id,
        })),
      ),
      "video_features_basic_pure.csv": csv(
        range(60).map((video_id) => ({
          video_id,
          author_id: video_id >> 1,
          video_type: video_id % 2 ? "NORMAL" : "AD",
          upload_dt: `2022-04-${10 + (video_id % 3)}`,
        })),
      ),
      "video_features_statistic_pure.csv": csv(
        range(60).map((video_id) => ({ video_id, long_time_play_cnt: video_id })),
      ),
    });
    const { result, ledger, read, submitted } = await solveBriefly(
      folder,
      { task: "tasks/kuairand-pure.yaml" },
      { FOLDWISE_MODELS: "lightgbm,fm", FOLDWISE_FOLDS: "" },
    );

    expect(result.task).toMatchObject({
      type: "ranking",
      group: "user_id",
      metric: "gauc_ndcg5",
      validation: "time",
      testRows: scored.length,
    });
    expect(result.joins.map(({ file }) => file)).toEqual(["user_features_pure.csv", "video_features_basic_pure.csv"]);
    expect(result.columns).toContainEqual({ name: "play_time_ms", kind: "ignored" });
    expect(ledger.all("model_finished").filter(({ outcome }) => outcome.status === "failed")).toEqual([]);
    expect(ledger.all("idea_judged").map(({ name }) => name)).toEqual(
      expect.arrayContaining(["user_history", "item_popularity", "category_affinity", "temporal", "duration_buckets"]),
    );
    const scores = submitted().map((each) => Number(each.long_view));
    // A leaked outcome would be right every time.
    const right = share(
      [...scores.entries()],
      ([index, score]) => Number(score > mean(scores)) === scored[index]?.long_view,
    );
    expect([right > 0.75, right < 0.92]).toEqual([true, true]);

    const out = join(scratchFolder(), "out.csv");
    await predict(result.runDir, join(scratchFolder({ "new.csv": csv(scored) }), "new.csv"), { out });
    expect(readFileSync(out, "utf8")).toBe(read("submission/submission.csv"));
    expect((await retrained(result.runDir, folder, "script")).map((each) => Number(each.long_view))).toEqual(
      scores.map((score) => expect.closeTo(score, 6)),
    );
  });
});

describe("a test set far larger than train", () => {
  it("is predicted by one fold and the refit, and predict agrees with the submission", async () => {
    const { folder } = competition({ ...CHURN, test: 120_000 });
    const { result, ledger, read } = await solveBriefly(folder, { time: 100 });
    const out = join(scratchFolder(), "again.csv");
    await predict(result.runDir, join(folder, "test.csv"), { out });

    expect([ledger.all("task_set")[0]?.plan.predictsTestOnce, result.warnings]).toEqual([true, []]);
    expect(
      Object.values<{ fold: string }[]>(JSON.parse(read("solution.json")).copies)[0]?.map(({ fold }) => fold),
    ).toEqual(["1", "all"]);
    expect(readFileSync(out, "utf8") === read("submission/submission.csv")).toBe(true);
  });
});
