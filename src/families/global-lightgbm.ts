import { z } from "zod";
import { defineFamily } from "./family.js";
import { gatheringCost, localTraits } from "./shared/forecasting.js";
import { portion, real, whole } from "./shared/params.js";

const SAMPLES = [15_000, 30_000, 60_000, 120_000, 250_000, 500_000, 1_000_000];
/** For each sample: to describe it, and in each round. Then for each predicted row in each round. */
const SECONDS = { sample: 8e-6, sampleRound: 1.2e-7, predictedRound: 6e-8, round: 1e-3 };

export const globalLightgbm = defineFamily({
  ...localTraits,
  name: "global_lightgbm",
  description:
    "One LightGBM for all series. It corrects a plain forecast of each, in that series' scale, from its latest values, its seasons and the columns that are known in advance.",
  params: {
    samples: z.int().min(100).default(60_000).describe("How many past forecasts it learns from"),
    identities: z.boolean().default(false).describe("Also tell it a row's series and its place in the calendar"),
    rounds: z.int().min(1).default(200),
    learningRate: portion.default(0.1),
    leaves: z.int().min(2).max(1024).default(48),
    columnShare: portion.default(0.4),
    extraTrees: z.boolean().default(false),
  },
  features: "series and known",
  isRandom: true,
  isRefitted: true,
  effort: { param: "samples", levels: SAMPLES, fewest: () => Math.min(...SAMPLES), spend: (samples) => ({ samples }) },
  cost({ samples, rounds }, size) {
    const used = Math.min(samples, size.rows * (size.forecast?.horizon ?? 1));
    const round = SECONDS.round + used * SECONDS.sampleRound + size.predictedRows * SECONDS.predictedRound;
    return 4 * gatheringCost(size) + size.targets * (used * SECONDS.sample + rounds * round);
  },
  presets: () => [
    { name: "global_lightgbm", place: { order: 3, share: 12, isRequired: true }, params: { identities: true } },
    { name: "global_lightgbm_logs", place: { order: 4, share: 12 }, params: { logTarget: true, extraTrees: true } },
  ],
  space: {
    leaves: whole(8, 128, true),
    columnShare: real(0.15, 0.8),
    learningRate: real(0.04, 0.2, true),
    extraTrees: { choices: [false, true] },
    identities: { choices: [false, true] },
    logTarget: { choices: [false, true] },
  },
});
