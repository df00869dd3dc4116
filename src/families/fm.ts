import { z } from "zod";
import { plainEffort } from "../budget/sizing.js";
import { outputsPerTarget } from "../competition/shape.js";
import { outcomePositions } from "../solution/operators/history-features.js";
import { defineFamily } from "./family.js";
import { moreFactors, moreRounds, whole } from "./shared/params.js";

/** For the user, the item and one attribute. */
const SECONDS_PER_ROW_AND_FACTOR = 6e-8;

export const fm = defineFamily({
  name: "fm",
  description: "A Bayesian factorisation machine, with every column a field.",
  params: {
    rounds: z.int().min(1).default(100).describe("Sweeps of the sampler"),
    factors: z.int().min(1).max(128).default(8),
    outcome: z.string().nullable().default(null).describe("A train-only column to learn in place of the label"),
  },
  lower: (params, inputs) => ({
    ...params,
    outcome: params.outcome === null ? null : outcomePositions([params.outcome], inputs)[0],
  }),
  suits: (shape) => outputsPerTarget(shape) === 1,
  // Every field enters every interaction, so it gets few.
  features: { attributes: 1 },
  sharesFeatures: false,
  effort: plainEffort({ param: "rounds", fewest: 30, most: 300, probe: [1, 3] }),
  cost: ({ rounds, factors }, { rows, targets }) => targets * rounds * factors * rows * SECONDS_PER_ROW_AND_FACTOR,
  presets({ isRanking, outcomes }) {
    if (!isRanking) return [];
    return [
      { name: "fm", place: { order: 10, share: 1.5, isRequired: true }, params: {} },
      ...outcomes
        .slice(0, 1)
        .map((outcome) => ({ name: "fm_outcome", place: { order: 24, share: 1.5 }, params: { outcome } })),
    ];
  },
  space: { factors: whole(2, 20, true) },
  variants: (own) => [moreRounds(own), moreFactors(own)],
});
