import { z } from "zod";
import { outputsPerTarget, type Shape } from "../competition/shape.js";
import { defineFamily } from "./family.js";

const VIEWS = [1, 2, 4, 8];
/** Seconds of one view: loading the weights, then for each row, each cell and each pair of a row and a training row. */
const SECONDS = { loading: 0.5, row: 5e-4, cell: 9e-5, pair: 4e-7 };
/** What it was trained on. More classes would each take a pass of their own. */
const MOST = { rows: 60_000, columns: 500, classes: 10 };

const fits = (shape: Shape): boolean =>
  shape.rows <= MOST.rows && shape.columns <= MOST.columns && outputsPerTarget(shape) <= MOST.classes;

export const tabicl = defineFamily({
  name: "tabicl",
  description: "TabICL, a pretrained transformer that reads the training rows as it predicts. It needs `install deep`.",
  params: { views: z.int().min(1).max(32).default(1).describe("Orders and scalings of the columns to average over") },
  needs: "deep",
  // One kind of target is enough for a run, but a table may mix them.
  checkpoints: ["classifier", "regressor"].map((kind) => ({
    repository: "jingang/TabICL",
    file: `tabicl-${kind}-v2-20260212.ckpt`,
  })),
  features: "base",
  usesWeights: false,
  effort: { param: "views", levels: VIEWS, fewest: () => 1, spend: (views) => ({ views }) },
  cost: ({ views }, { rows, columns, targets, predictedRows }) =>
    targets *
    (SECONDS.loading + views * (rows + predictedRows) * (SECONDS.row + columns * SECONDS.cell + rows * SECONDS.pair)),
  presets: (shape) =>
    fits(shape) && !shape.isRanking && !shape.forecast
      ? [{ name: "tabicl", place: { order: 60, share: 40 }, params: { logTarget: shape.isSkewed } }]
      : [],
});
