import { clamp } from "es-toolkit/math";
import type { Shape } from "../competition/shape.js";
import type { Params } from "../solution/graph.js";
import { variant } from "../solution/variants.js";
import { defineFamily, type Preset } from "./family.js";
import { objective } from "./shared/boosting.js";
import { lightgbmTraits, minLeaf, randomSplitParams, rankingParams, SPLIT_LEVELS } from "./shared/lightgbm.js";

const QUICK = { rounds: 20, learningRate: 0.3, leaves: 12, maxRows: 4000, maxBins: 63 };
/** Binning takes most of so short a fit, so a wide table gets fewer rows and bins. */
const WIDE = { columns: 500, cells: 600_000, leastRows: 200, maxBins: 15 };

function quickParams({ columns }: Shape): Params {
  if (columns < WIDE.columns) return QUICK;
  return { ...QUICK, maxRows: Math.max(WIDE.leastRows, Math.round(WIDE.cells / columns)), maxBins: WIDE.maxBins };
}

function mainParams(shape: Shape): Params {
  const least = shape.hasClasses ? { leaves: 31, minLeaf: 20 } : { leaves: 63, minLeaf: 8 };
  return {
    ...objective(shape),
    learningRate: 0.025,
    leaves: shape.isSmall ? 8 : clamp(Math.round(Math.sqrt(shape.rows) / 7), least.leaves, 255),
    minLeaf: minLeaf(shape, clamp(Math.round(shape.rows / 5000), least.minLeaf, 200)),
    columnShare: 0.4,
    splitLevels: SPLIT_LEVELS,
    ...(!shape.isSmall && { pathSmoothing: 20 }),
  };
}

function presets(shape: Shape): Preset[] {
  if (shape.isRanking) {
    const pointwise = {
      name: "lightgbm",
      place: { order: 20, share: 1.5, isRequired: true },
      params: rankingParams(shape),
    };
    return shape.hasClasses ? [] : [pointwise];
  }
  const randomSplits = randomSplitParams(shape);
  const shallow = {
    loss: shape.isAbsolute ? "l1" : "l2",
    learningRate: 0.04,
    leaves: shape.isSmall ? 4 : 10,
    minLeaf: minLeaf(shape, 5),
    rowShare: 0.95,
    columnShare: 0.6,
    maxBins: 1023,
  };
  const main = mainParams(shape);
  const deep = { ...randomSplits, leaves: shape.isSmall ? 40 : 160, minLeaf: 3, columnShare: 0.7 };
  const plain = { ...main, columnShare: 0.7, minLeaf: minLeaf(shape, 10), leaves: shape.isSmall ? 16 : 63 };
  return [
    { name: "lightgbm", params: main },
    { name: "lightgbm_random_splits", params: randomSplits },
    { name: "lightgbm_deep", params: deep },
    { name: "lightgbm_coarse", params: { ...main, maxBins: 31, pathSmoothing: 0, columnShare: 0.25, l2: 5 } },
    { name: "lightgbm_plain", features: "base", params: { ...plain, pathSmoothing: 0 } },
    { name: "lightgbm_shallow", features: "base", params: shallow },
  ];
}

export const lightgbm = defineFamily({
  ...lightgbmTraits,
  name: "lightgbm",
  description: "LightGBM.",
  presets,
  baseline: (shape) => ({
    params: {
      ...objective(shape),
      rounds: 300,
      learningRate: shape.isSmall ? 0.1 : 0.15,
      leaves: shape.isSmall ? 8 : 24,
      minLeaf: clamp(Math.round(shape.rows / 100), 2, 20),
      rowShare: 1,
      columnShare: 0.5,
      l2: 3,
      splitLevels: SPLIT_LEVELS,
    },
    quick: quickParams(shape),
  }),
  driftParams: { rounds: 40, learningRate: 0.15, leaves: 12, minLeaf: 10, maxBins: 63, columnShare: 0.7 },
  contrast: () =>
    variant("Trees with a line in each leaf follow trends that steps cannot.", {
      linearLeaves: true,
      leaves: 15,
      minLeaf: 40,
      columnShare: 0.6,
      learningRate: 0.06,
      rounds: 600,
      pathSmoothing: 0,
    }),
});
