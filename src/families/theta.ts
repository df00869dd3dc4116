import { z } from "zod";
import { defineFamily } from "./family.js";
import { gatheringCost, latestCells, localTraits } from "./shared/forecasting.js";
import { real } from "./shared/params.js";

const SECONDS_PER_CELL = 4e-7;

export const theta = defineFamily({
  ...localTraits,
  name: "theta",
  description: "The Theta method: each series is adjusted for its season, smoothed, and given half of its trend.",
  params: {
    trendShare: z.number().min(0).max(1).default(0.5),
    seasonRate: z.number().min(0).max(0.9).default(0.15).describe("How much less each season counts than the next"),
  },
  cost: (_, size) => gatheringCost(size) + size.targets * latestCells(size, 200) * SECONDS_PER_CELL,
  presets: () => [
    { name: "theta", place: { order: 1, share: 1, isRequired: true }, params: {} },
    { name: "theta_whole_trend", place: { order: 6, share: 1 }, params: { trendShare: 1 } },
  ],
  space: { trendShare: real(0, 1), seasonRate: real(0, 0.6) },
});
