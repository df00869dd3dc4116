import type { Shape } from "../competition/shape.js";
import { defineFamily, type Preset } from "./family.js";
import { objective } from "./shared/boosting.js";
import { networkEffort, networkParams, networkTraits } from "./shared/network.js";

const USUAL = {
  rounds: 150,
  members: 1,
  width: 80,
  depth: 3,
  l2: 0.015,
  dropout: 0,
  selection: 2,
  bins: 32,
  isAveraged: false,
};

function presets(shape: Shape): Preset[] {
  const smooth = { ...objective(shape), ...(shape.rows < 20_000 ? { members: 2, width: 56 } : { batch: 256 }) };
  const noisy = {
    ...objective(shape),
    members: 2,
    width: 64,
    depth: 2,
    step: 0.04,
    l2: 0.1,
    dropout: 0.15,
    selection: 10,
    bins: 8,
    isAveraged: true,
  };
  const waves = { ...smooth, embedding: "waves", mostValues: 12, l2: 0.03, selection: 4 };
  return [
    { name: "realmlp", params: { ...smooth, dropout: 0.03 } },
    { name: "realmlp_waves", params: waves },
    { name: "realmlp_sharp", params: { ...waves, frequency: 1.5 } },
    {
      name: "realmlp_smooth_features",
      features: "best",
      params: { ...smooth, dropout: 0.03, bins: 16, l2: 0.03, selection: 4 },
    },
    { name: "realmlp_tight", params: { ...noisy, inputDropout: 0.15 } },
    { name: "realmlp_features", features: "best", params: { ...noisy, l2: 0.05 } },
  ];
}

export const realmlp = defineFamily({
  ...networkTraits,
  name: "realmlp",
  description: "Networks after RealMLP, with embeddings of numbers and categories.",
  params: networkParams(USUAL),
  effort: networkEffort(USUAL),
  presets: (shape) => (shape.isRanking ? [] : presets(shape)),
});
