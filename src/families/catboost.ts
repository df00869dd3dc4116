import { z } from "zod";
import type { Shape } from "../competition/shape.js";
import { variant } from "../solution/variants.js";
import { defineFamily, type Preset } from "./family.js";
import {
  boostingCost,
  boostingEffort,
  boostingParams,
  boostingTraits,
  boostingVariants,
  objective,
} from "./shared/boosting.js";
import { deeper, fewerColumns, penaltyVariants, real, whole } from "./shared/params.js";

function usualDepth({ isSmall, hasClasses }: Shape): number {
  if (isSmall) return 5;
  return hasClasses ? 6 : 7;
}

function presets(shape: Shape): Preset[] {
  if (shape.isRanking) {
    const params = { learningRate: 0.06, depth: 6, columnShare: 0.5, l2: 10 };
    return [{ name: "catboost", place: { order: 30, share: 1.5 }, features: "best", params }];
  }
  const depth = usualDepth(shape);
  const params = { ...objective(shape), learningRate: 0.04, depth, rowShare: 0.9, columnShare: 1, l2: 3 };
  return [
    { name: "catboost", params },
    { name: "catboost_crossed", params: { ...params, combinations: 3, oneHot: 3 } },
    { name: "catboost_deep", params: { ...params, depth: depth + 2, columnShare: 0.5, oneHot: 32 } },
  ];
}

export const catboost = defineFamily({
  ...boostingTraits,
  name: "catboost",
  description: "CatBoost.",
  params: {
    ...boostingParams,
    depth: z.int().min(1).max(12).default(6),
    randomStrength: z.number().min(0).default(0.8),
    combinations: z.int().min(1).max(4).default(1).describe("The most categories crossed in one statistic"),
    oneHot: z
      .int()
      .min(2)
      .max(255)
      .optional()
      .describe("A category with more levels than this, or 16, gets statistics"),
  },
  features: "categorical",
  effort: boostingEffort({ reach: () => 2.4, takesLargeSteps: true }),
  cost: ({ rounds }, size) => 1.5 * boostingCost(rounds, size),
  presets,
  space: { depth: whole(3, 8), l2: real(0.5, 30, true), randomStrength: real(0, 3), columnShare: real(0.3, 1) },
  variants: (own, shape) => [
    ...boostingVariants(own, shape),
    own.combinations === 1 && variant("Pairs of categories matter.", { combinations: 2 }, 2),
    fewerColumns(own),
    deeper(own.depth + 2),
    ...penaltyVariants(own),
  ],
});
