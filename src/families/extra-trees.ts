import { defineFamily } from "./family.js";
import { forest, forestLeaf } from "./shared/forest.js";

export const extraTrees = defineFamily({
  ...forest,
  name: "extra_trees",
  description: "scikit-learn's extremely randomised trees.",
  presets(shape) {
    const params = { minLeaf: forestLeaf(shape), columnShare: 0.4, logTarget: shape.isSkewed };
    return shape.isRanking ? [] : [{ name: "extra_trees", order: 50, share: 0.7, isRequired: true, params }];
  },
  warmUps(shape) {
    const params = { minLeaf: forestLeaf(shape), columnShare: 0.5, logTarget: shape.isSkewed };
    return shape.isRanking ? [] : [{ name: "extra_trees_raw", order: 1, share: 0.4, params }];
  },
});
