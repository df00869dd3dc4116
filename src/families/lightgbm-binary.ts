import { defineFamily } from "./family.js";
import { lightgbmTraits, rankingParams } from "./shared/lightgbm.js";

export const lightgbmBinary = defineFamily({
  ...lightgbmTraits,
  name: "lightgbm_binary",
  description: "LightGBM on each row's own label, in a ranking.",
  presets: (shape) =>
    shape.isRanking && shape.hasClasses
      ? [{ name: "lightgbm_binary", place: { order: 20, share: 1.5, isRequired: true }, params: rankingParams(shape) }]
      : [],
});
