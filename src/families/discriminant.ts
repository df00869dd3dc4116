import { z } from "zod";
import { outputsPerTarget, type Shape } from "../competition/shape.js";
import { defineFamily } from "./family.js";
import { bins, real } from "./shared/params.js";

/** From here on, a tree for each class in every round is what boosting spends its time on. */
const MANY_CLASSES = 12;
const SECONDS = { target: 0.005, cell: 2e-7, product: 2e-10, output: 3e-8 };

const hasManyClasses = (shape: Shape): boolean => outputsPerTarget(shape) >= MANY_CLASSES;

export const discriminant = defineFamily({
  name: "discriminant",
  description: "Linear discriminant analysis, whose cost hardly grows with the number of classes.",
  params: {
    shrinkage: z.number().gt(0).max(1).default(0.02).describe("How far the covariance is pulled to its diagonal"),
    bins,
  },
  suits: ({ hasClasses, isRanking }) => hasClasses && !isRanking,
  isRandom: false,
  mostCells: 15e6,
  cost: (_, { rows, columns, targets, outputs, predictedRows }) =>
    (rows + predictedRows) * (columns * SECONDS.cell + outputs * SECONDS.output) +
    targets * (SECONDS.target + (rows + columns) * columns ** 2 * SECONDS.product),
  presets: (shape) =>
    hasManyClasses(shape)
      ? [{ name: "discriminant", place: { order: 5, share: 0.5, isRequired: true }, params: { bins: 16 } }]
      : [],
  baseline: () => ({ params: {}, quick: { maxRows: 10_000 } }),
  space: { shrinkage: real(0.001, 0.9, true) },
});
