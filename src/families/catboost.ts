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

function preset(shape: Shape): Preset {
  const common = { name: "catboost", order: 30 };
  if (shape.isRanking)
    return {
      ...common,
      share: 1.5,
      features: "best",
      params: { learningRate: 0.06, depth: 6, columnShare: 0.5, l2: 10 },
    };
  return {
    ...common,
    share: 3,
    shortShare: shape.outputs === 1 ? 3 : undefined,
    isRequired: true,
    params: { ...objective(shape), learningRate: 0.04, depth: usualDepth(shape), rowShare: 0.9, columnShare: 1, l2: 3 },
  };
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
  },
  features: "categorical",
  effort: boostingEffort({ reach: () => 3, takesLargeSteps: true }),
  cost: ({ rounds }, size) => 1.5 * boostingCost(rounds, size),
  presets: (shape) => [preset(shape)],
  space: { depth: whole(3, 8), l2: real(0.5, 30, true), randomStrength: real(0, 3), columnShare: real(0.3, 1) },
  variants: (own, shape) => [
    ...boostingVariants(own, shape),
    own.combinations === 1 && variant("Pairs of categories matter.", { combinations: 2 }, 2),
    fewerColumns(own),
    deeper(own.depth + 2),
    ...penaltyVariants(own),
  ],
});
