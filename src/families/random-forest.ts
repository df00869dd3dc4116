import { defineFamily } from "./family.js";
import { forest, forestLeaf } from "./shared/forest.js";

export const randomForest = defineFamily({
  ...forest,
  name: "random_forest",
  description: "scikit-learn's random forest.",
  presets(shape) {
    const params = { minLeaf: forestLeaf(shape) + 1, columnShare: 0.25, logTarget: shape.isSkewed };
    return shape.isRanking ? [] : [{ name: "random_forest", params }];
  },
});
