import { z } from "zod";
import { defineFamily } from "./family.js";
import { cycle, gatheringCost, latestCells, localTraits } from "./shared/forecasting.js";

const SECONDS = { cell: 1.5e-6, predictedRow: 1.5e-6 };
/** The longer season is tried where the history holds so many of it. */
const FEWEST_SEASONS = 3;

export const ets = defineFamily({
  ...localTraits,
  name: "ets",
  description: "Exponential smoothing of each series' level, damped trend and season, averaged over its settings.",
  params: {
    temperature: z.number().positive().default(2).describe("Above 1, settings that fit less well count for more"),
    cycle,
  },
  cost: (own, size) =>
    gatheringCost(size) +
    size.targets *
      (latestCells(size, Math.max(150, 6 * (size.forecast?.seasons[own.cycle] ?? 1))) * SECONDS.cell +
        size.predictedRows * SECONDS.predictedRow),
  presets({ forecast }) {
    const hasLonger = FEWEST_SEASONS * (forecast?.seasons[1] ?? Infinity) <= (forecast?.steps ?? 0);
    return [
      { name: "ets", place: { order: 2, share: 2, isRequired: true }, params: {} },
      ...(hasLonger ? [{ name: "ets_long_season", place: { order: 7, share: 2 }, params: { cycle: 1 } }] : []),
    ];
  },
});
