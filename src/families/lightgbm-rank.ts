import { defineFamily } from "./family.js";
import { lightgbmTraits, rankingParams } from "./shared/lightgbm.js";

export const lightgbmRank = defineFamily({
  ...lightgbmTraits,
  name: "lightgbm_rank",
  description: "LightGBM's LambdaRank, on the order within each group.",
  suits: ({ isRanking }) => isRanking,
  presets: (shape) => [
    { name: "lightgbm_rank", place: { order: 28, share: 1.5, isRequired: true }, params: rankingParams(shape) },
  ],
});
