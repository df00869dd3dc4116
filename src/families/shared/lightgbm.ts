import { clamp } from "es-toolkit/math";
import { z } from "zod";
import type { FitSize } from "../../budget/sizing.js";
import type { Shape } from "../../competition/shape.js";
import type { Params } from "../../solution/graph.js";
import { variant } from "../../solution/variants.js";
import {
  boostingCost,
  boostingEffort,
  boostingParams,
  boostingSpace,
  boostingTraits,
  boostingVariants,
  objective,
} from "./boosting.js";
import { fewerColumns, penaltyVariants, smallerLeaves, whole } from "./params.js";

const params = {
  ...boostingParams,
  leaves: z.int().min(2).max(4096).default(31),
  minLeaf: z.int().min(1).default(20),
  maxBins: z.int().min(3).max(4095).default(255),
  extraTrees: z.boolean().default(false),
  pathSmoothing: z.number().min(0).optional().describe("Pulls a small leaf toward its parent, as so many rows would"),
  linearLeaves: z.boolean().optional(),
  splitLevels: z
    .int()
    .min(1)
    .optional()
    .describe(
      "The most levels of a category that one split may set apart. Setting it also triples the penalty on such splits",
    ),
};
type LightGbm = z.output<z.ZodObject<typeof params>>;

const BASELINE_LEAVES = 24;

/** Random splits need more rounds, and larger trees fewer. */
function reach({ extraTrees, leaves = BASELINE_LEAVES }: Params): number {
  return (extraTrees ? 1.6 : 0.9) * (BASELINE_LEAVES / Number(leaves)) ** 0.35;
}

/** What LightGBM's objectives share. */
export const lightgbmTraits = {
  ...boostingTraits,
  params,
  effort: boostingEffort({ reach }),
  cost: ({ rounds }: LightGbm, size: FitSize) => boostingCost(rounds, size),
  space: {
    ...boostingSpace,
    leaves: whole(4, 160, true),
    minLeaf: whole(2, 100, true),
    extraTrees: { choices: [false, true] },
  },
  variants: (own: LightGbm, shape: Shape) => [
    ...boostingVariants(own, shape),
    fewerColumns(own),
    variant("Random split points change how smooth the fit is.", { extraTrees: !own.extraTrees }, 1.5),
    variant("Larger trees reach deeper interactions.", { leaves: Math.round(2.5 * own.leaves) }, 1.6),
    variant("Smaller trees overfit less.", { leaves: Math.round(0.4 * own.leaves) }),
    own.maxBins === 255 && variant("Finer bins separate close values.", { maxBins: 1023 }, 1.5),
    smallerLeaves(own),
    ...penaltyVariants(own),
  ],
};

export const rankingParams = (shape: Shape): Params => ({
  learningRate: 0.04,
  leaves: shape.isSmall ? 8 : 31,
  minLeaf: clamp(Math.round(shape.rows / 500), 2, 100),
  columnShare: 0.4,
  l2: 10,
});

/** LightGBM's own limit of 32 lets it learn a category of many levels by heart. */
export const SPLIT_LEVELS = 4;

/** No leaf need hold more than an eightieth of the rows. */
export const minLeaf = ({ rows }: Shape, usual: number): number => clamp(Math.round(rows / 80), 2, usual);

export const randomSplitParams = (shape: Shape): Params => ({
  ...objective(shape),
  learningRate: 0.03,
  leaves: shape.isSmall ? 16 : 48,
  minLeaf: minLeaf(shape, 5),
  rowShare: 0.9,
  columnShare: 0.5,
  extraTrees: true,
  splitLevels: SPLIT_LEVELS,
});
