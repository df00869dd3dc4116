import { defineFamily } from "./family.js";
import { forest, forestLeaf } from "./shared/forest.js";

export const extraTrees = defineFamily({
  ...forest,
  name: "extra_trees",
  description: "scikit-learn's extremely randomised trees.",
  presets(shape) {
    if (shape.isRanking) return [];
    const params = { minLeaf: forestLeaf(shape), columnShare: 0.4, logTarget: shape.isSkewed };
    const sharper = { ...params, minLeaf: Math.ceil(params.minLeaf / 2), columnShare: 0.7 };
    return [
      { name: "extra_trees", params },
      { name: "extra_trees_plain", features: "base", params: sharper },
    ];
  },
});
