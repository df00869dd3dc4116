import { z } from "zod";
import { type FitSize, plainEffort } from "../../budget/sizing.js";
import { outputsPerTarget, type Shape } from "../../competition/shape.js";
import { moreFactors, moreRounds, penaltyVariants } from "./params.js";

const params = {
  rounds: z.int().min(1).default(20).describe("The most epochs"),
  factors: z.int().min(1).max(256).default(16),
  width: z.int().min(1).max(1024).default(64),
  l2: z.number().min(0).default(2),
};
type Deep = z.output<z.ZodObject<typeof params>>;

const SECONDS_PER_ROW_AND_FACTOR = 3e-7;

/** What the networks over a ranking's fields share. */
export const deepTraits = {
  params,
  needs: "torch" as const,
  suits: (shape: Shape) => outputsPerTarget(shape) === 1,
  features: { attributes: 6 },
  sharesFeatures: false,
  effort: plainEffort({ param: "rounds", fewest: 6, most: 40, probe: [1, 3] }),
  cost: ({ rounds, factors }: Deep, { rows, targets }: FitSize) =>
    targets * rounds * factors * rows * SECONDS_PER_ROW_AND_FACTOR,
  variants: (own: Deep) => [moreRounds(own), ...penaltyVariants(own), moreFactors(own)],
};
