import type { Shape } from "../competition/shape.js";
import { defineFamily, type Preset } from "./family.js";
import { objective } from "./shared/boosting.js";
import { networkEffort, networkParams, networkTraits } from "./shared/network.js";

const USUAL = {
  rounds: 60,
  members: 6,
  width: 48,
  depth: 2,
  l2: 0.025,
  dropout: 0.12,
  selection: 4,
  bins: 8,
  isAveraged: true,
};

function presets(shape: Shape): Preset[] {
  return [
    { name: "tabm", params: objective(shape) },
    {
      name: "tabm_fine",
      params: {
        ...objective(shape),
        members: 4,
        width: 64,
        bins: 24,
        mostValues: 10,
        selection: 2,
        l2: 0.015,
        dropout: 0.05,
      },
    },
  ];
}

export const tabm = defineFamily({
  ...networkTraits,
  name: "tabm",
  description: "Networks after TabM, whose members share their layers.",
  params: networkParams(USUAL),
  effort: networkEffort(USUAL),
  presets: (shape) => (shape.isRanking ? [] : presets(shape)),
});
