import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { parseMetric } from "../../src/competition/metrics.js";
import { csv } from "../support/competitions.js";
import { pair, typed } from "../support/tables.js";

const TARGETS = {
  pair: (row: number) => row % 2,
  kinds: (row: number) => row % 4,
  codes: (row: number) => 100 + 7 * (row % 15),
  amount: (row: number) => ((row * 37) % 59) + 0.25,
};
const page = (text: string, overview = "") =>
  `# Task\n\n${overview}\n\n## Evaluation\n\n${text}\n\n## Data\n\nTwo files.`;

function read(target: keyof typeof TARGETS, description: string, shown?: number, more = {}) {
  const sample =
    shown === undefined ? {} : { "sample_submission.csv": csv(range(20).map((row) => ({ id: 61 + row, y: shown }))) };
  return typed({ ...pair({ y: TARGETS[target], ...more }), "description.md": description, ...sample });
}

describe("the metric", () => {
  it.each([
    ["pair", page("Prediction accuracy is measured by the area under the ROC curve."), "auc"],
    ["pair", page("We care about the accuracy of forecasts. Entries are scored by log loss."), "logloss"],
    ["pair", page("Entries are scored by F1.", "Last year's contest was scored by AUC."), "f1"],
    ["pair", page("Accuracy is not used. Entries are ranked by MCC."), "mcc"],
    ["pair", page("We don't score by AUC, but by the Brier score."), "brier"],
    ["pair", page("Metric: Categorization Accuracy\n\nAccuracy is not used: the score is the log loss."), "logloss"],
    ["pair", page("Entries are scored by average precision."), "average_precision"],
    ["pair", page("The score is the area under the precision-recall curve."), "average_precision"],
    ["pair", page("Scored by F1, the weighted average of precision and recall."), "f1"],
    ["kinds", page("Metric: F-Score (Macro)"), "f1_macro"],
    ["kinds", page("Metric: F-Score (Micro)\n\nSubmissions are scored by the F1 score."), "f1_micro"],
    ["kinds", page("Metric: Cohen Kappa Score\n\nEntries are scored by quadratic weighted kappa."), "qwk"],
    ["pair", page("Entries are evaluated on AUC, which does not require a threshold."), "auc"],
    ["pair", page("Scored by log loss. Do not round the probabilities or log loss will be infinite."), "logloss"],
    ["pair", page("We do not use accuracy but F1."), "f1"],
    ["pair", "Last year was scored by F1.\n## Evaluation\nSince the classes are not balanced we use AUC.", "auc"],
    ["amount", page("Scored by MAE. MAE is not dominated by outliers. All rows are equally weighted."), "mae"],
    ["kinds", page("Accuracy."), "accuracy"],
    [
      "amount",
      page("Metric: Root Mean Squared Error\n\nThe score is the RMSE between the logarithms of the prices."),
      "rmsle",
    ],
    ["amount", page("Submissions are evaluated on the Pearson correlation coefficient."), "pearson"],
    ["amount", page("Scored by Spearman's rank correlation."), "spearman"],
  ] as const)("%#: is known", async (target, description, metric) => {
    const { task, warnings } = await read(target, description);
    expect([task.metric.name, warnings]).toEqual([metric, []]);
  });

  it.each([
    [
      "amount",
      page("Metric: Mean Absolute Error\n\nEntries are scored by RMSE."),
      undefined,
      "rmse",
      /but also "metric: mean absolute/,
    ],
    ["pair", page("Entries are scored by AUC and F1."), undefined, "auc", /names two/],
    ["pair", page("Entries are scored by F1."), 0.5, "f1", /the sample shows probabilities/],
    ["pair", page("We want to improve the accuracy of diagnoses."), 0.5, "auc", /the sample shows probabilities/],
    ["pair", page("Accuracy is not used."), 0, "auc", /accuracy is denied/],
    [
      "pair",
      page("Better accuracy of care is our aim. Entries are scored by the concordance index."),
      0,
      "auc",
      /"concordance index", which Foldwise does not support/,
    ],
    [
      "pair",
      page("Entries are scored by the Zeta gain index. Give the probability of a claim."),
      0,
      "auc",
      /"zeta gain index", which/,
    ],
    ["pair", page("Entries are scored by the F2 score."), 0, "f1", /"f2 score", which/],
    ["amount", page("Entries are scored by the pinball loss."), 0, "mae", /"pinball loss", but gives no/],
    ["amount", page("Entries are scored by MAE. Holidays are weighted five times."), 0, "mae", /pass --weight/],
    ["codes", "Classify each part by its fault code.", 100, "accuracy", /it asks to classify/],
  ] as const)("%#: is a guess, with the reason", async (target, description, shown, metric, reason) => {
    const { task, findings, warnings } = await read(target, description, shown);
    expect([task.metric.name, findings.metric.isGuess]).toEqual([metric, true]);
    expect(warnings).toEqual([expect.stringMatching(reason)]);
  });

  it.each([
    [page("The score is the weighted RMSE, where a row counts as much as its `exposure`."), "exposure"],
    [page("Entries are scored by RMSE. Rows are weighted by the exposure column."), "exposure"],
    [page("Entries are scored by RMSE, weighted by the inverse of `exposure`."), undefined],
    [page("Entries are scored by weighted MAE, with weights of 1/`exposure`."), undefined],
    [page("Entries are scored by weighted MAE.", "The `exposure` column holds the sample weights."), "exposure"],
    [page("Entries are scored by MAE.", "`exposure` is the volume-Weighted price."), undefined],
    ["Predict the weight of a fish from its `exposure`. Entries are scored by RMSE.", undefined],
    [page("Entries are scored by the weighted RMSE of `y`."), undefined],
  ])("%#: is weighed by the column that the description names", async (description, expected) => {
    const { weight, findings } = await read("amount", description, undefined, {
      exposure: (row: number) => 1 + (row % 4),
    });
    expect([weight, findings.metric.isGuess]).toEqual([
      expected,
      expected === undefined && description.includes("weighted"),
    ]);
  });

  it("is named by a flag in any of its wordings", () => {
    const names = [
      "F-Score (Macro)",
      "f1_micro",
      "micro F1",
      "PR AUC",
      "brier_score",
      "pearsonr",
      "Spearman correlation",
    ];
    expect(names.map((name) => parseMetric(name).name)).toEqual([
      "f1_macro",
      "f1_micro",
      "f1_micro",
      "average_precision",
      "brier",
      "pearson",
      "spearman",
    ]);
  });

  it("is not log loss when the sample wants two numbers for an amount", async () => {
    const sample = csv(range(20).map((row) => ({ id: 61 + row, first: 0, second: 1 })));
    await expect(typed({ ...pair({ y: TARGETS.amount }), "sample_submission.csv": sample })).rejects.toThrow(
      /wants 2 predictions for each row/,
    );
  });
});
