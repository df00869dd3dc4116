import { defineFamily } from "./family.js";
import { lightgbmTraits, randomSplitParams } from "./shared/lightgbm.js";

export const boostedLinear = defineFamily({
  ...lightgbmTraits,
  name: "boosted_linear",
  description: "LightGBM that starts from a linear model's predictions, and learns what that one misses.",
  features: "base",
  mostCells: 10e6,
  presets: (shape) => (shape.isRanking ? [] : [{ name: "boosted_linear", params: randomSplitParams(shape) }]),
});
