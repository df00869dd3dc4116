import { describe, expect, it } from "vitest";
import { metricOf } from "../../src/competition/metrics.js";
import { mean } from "../../src/core/lists.js";
import { singleModel } from "../../src/ensemble/blending.js";
import { assess } from "../../src/trust/assessment.js";
import { intervalOf } from "../../src/trust/expected-score.js";
import { round } from "../support/competitions.js";
import { fitted, scoredModel, useContexts } from "../support/context.js";

const contextFor = useContexts();

function interval({ metric = "auc", score = 0.8, test = 1000, kind = "kfold", foldScores = [0.8], ...parts } = {}) {
  const competition = {
    task: { targets: [], metric: metricOf(metric as "auc"), lowestLabel: 0 },
    rows: { train: 1000, test, outside: 0 },
    validation: { kind: kind as "kfold" },
  };
  const plain = { rows: 1000, error: 0.01, selection: 0, stopping: 0, rule: 0, averaging: 0 };
  return intervalOf(competition, { score, loss: 1, foldScores }, { ...plain, ...parts }, 1000);
}
const reach = (given: object) => interval(given).high - interval(given).value;

describe("the expected score", () => {
  it("takes off what the validation rows flattered, and adds what averaging gains", () => {
    const parts = { selection: 0.01, stopping: 0.002, rule: 0.003, averaging: 0.005 };
    expect(interval(parts as object).value).toBeCloseTo(0.79, 9);
  });

  it("has an interval for the error of both the validation rows and the test rows", () => {
    expect([reach({}), reach({ test: 125 })]).toEqual([expect.closeTo(0.02728, 4), expect.closeTo(0.05137, 4)]);
  });

  it("has one as wide as the periods differ, under a time split alone", () => {
    const foldScores = [0.7, 0.8, 0.9];
    expect(reach({ foldScores })).toBe(reach({}));
    expect(reach({ foldScores, kind: "time" })).toBeGreaterThan(0.15);
  });

  it("does not promise a doubtful lead, but leaves room for it", () => {
    const { value, low, high } = interval({ score: 0.56, doubt: 0.06 } as object);
    expect([value, low, high]).toEqual([0.5, 0.5 - reach({}), 0.56 + reach({})].map((each) => expect.closeTo(each, 9)));
  });

  it("stays within what the metric can be", () => {
    expect([interval({ score: 0.999 }).high, interval({ metric: "rmse", score: 0.001 }).low]).toEqual([1, 0]);
  });

  it("holds the true error of a fitted model, and is worked out once", async () => {
    const context = await contextFor({
      row(random) {
        const x = round(random.normal());
        return { x, y: round(2 * x + random.normal()) };
      },
      hidden: ["y"],
      description: "Scored by RMSE.",
      train: 1000,
      test: 1000,
    });
    await fitted(context, "line", "linear");
    const ensemble = singleModel(context, scoredModel(context, "line"));
    await Promise.all([assess(context, ensemble), assess(context, ensemble)]);

    const truth = Math.sqrt(mean(context.answers.map(({ x, y }) => (Number(y) - 2 * Number(x)) ** 2)));
    const [estimate, ...others] = context.ledger.all("score_appraised");
    const { low = 0, high = 0 } = estimate?.interval ?? {};
    expect([low < truth, truth < high, others]).toEqual([true, true, []]);
    // Two samples of 1,000 rows, each with a standard error of 1 / √2000. The validation rows' variance counts 1.75 times.
    expect(high - low).toBeCloseTo(2 * 1.645 * Math.sqrt(2.75 / 2000), 1);
  });
});
