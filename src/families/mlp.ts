import { z } from "zod";
import { plainEffort } from "../budget/sizing.js";
import { variant } from "../solution/variants.js";
import { defineFamily } from "./family.js";
import { bins, deeper, moreRounds, penaltyVariants, portion, real, suitsBins, whole } from "./shared/params.js";

const SECONDS = { epoch: 0.01, weight: 3e-10, predictedWeight: 1e-10 };

export const mlp = defineFamily({
  name: "mlp",
  description: "A multi-layer perceptron.",
  params: {
    rounds: z.int().min(1).default(40).describe("Epochs"),
    width: z.int().min(2).max(2048).default(128),
    depth: z.int().min(1).max(6).default(2),
    step: portion.default(0.003),
    l2: z.number().min(0).default(10),
    stopsEarly: z.boolean().optional().describe("Once a fold's validation loss has clearly turned"),
    bins,
  },
  mostCells: 15e6,
  effort: plainEffort({ param: "rounds", fewest: 8, most: 60, probe: [1, 3] }),
  cost({ rounds, width, depth }, { rows, columns, targets, outputs, predictedRows }) {
    const weights = width * (targets * (columns + width * (depth - 1)) + outputs);
    const epoch = targets * SECONDS.epoch + rows * weights * SECONDS.weight;
    return rounds * epoch + predictedRows * weights * SECONDS.predictedWeight;
  },
  presets(shape) {
    const params = {
      logTarget: shape.isSkewed,
      l2: shape.hasClasses ? 25 : 5,
      stopsEarly: true,
      ...(suitsBins(shape) && { bins: 16 }),
    };
    return shape.isRanking ? [] : [{ name: "mlp", params }];
  },
  space: { l2: real(0.3, 100, true), step: real(0.0007, 0.01, true), depth: whole(1, 3) },
  variants: (own) => [moreRounds(own), deeper(own.depth + 1), ...penaltyVariants(own)],
  contrast: (shape) =>
    variant("A network on the plain columns finds interactions of its own.", {
      ...(suitsBins(shape) && { bins: 16 }),
      seed: 1,
    }),
});
