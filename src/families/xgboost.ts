import { z } from "zod";
import type { Shape } from "../competition/shape.js";
import { defineFamily } from "./family.js";
import {
  boostingCost,
  boostingEffort,
  boostingParams,
  boostingSpace,
  boostingTraits,
  boostingVariants,
  objective,
} from "./shared/boosting.js";
import { deeper, fewerColumns, penaltyVariants, real, whole } from "./shared/params.js";

function usualDepth({ isSmall, hasClasses }: Shape): number {
  if (isSmall) return 4;
  return hasClasses ? 6 : 8;
}

export const xgboost = defineFamily({
  ...boostingTraits,
  name: "xgboost",
  description: "XGBoost.",
  params: {
    ...boostingParams,
    depth: z.int().min(1).max(16).default(6),
    minChildWeight: z.number().min(0).default(1),
  },
  effort: boostingEffort({ reach: () => 0.75 }),
  cost: ({ rounds }, size) => 1.5 * boostingCost(rounds, size),
  presets(shape) {
    const params = {
      ...objective(shape),
      learningRate: 0.03,
      depth: usualDepth(shape),
      rowShare: 0.75,
      columnShare: 0.5,
      minChildWeight: shape.hasClasses ? 1 : 3,
      categories: "codes",
    };
    return shape.isRanking ? [] : [{ name: "xgboost", params }];
  },
  space: { ...boostingSpace, depth: whole(2, 10), minChildWeight: real(0.2, 40, true) },
  variants: (own, shape) => [
    ...boostingVariants(own, shape),
    fewerColumns(own),
    deeper(own.depth + 2),
    ...penaltyVariants(own),
  ],
});
