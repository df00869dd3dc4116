import { z } from "zod";
import { defineFamily } from "./family.js";
import { gatheringCost, latestCells, localTraits } from "./shared/forecasting.js";

const CONTEXTS = [128, 256, 512, 1024];
/** Loading the weights; then for each series, and for each step that it reads or writes. */
const SECONDS = { loading: 3, series: 6e-3, step: 1.8e-4 };

export const chronos = defineFamily({
  ...localTraits,
  name: "chronos",
  description: "Chronos-2, a pretrained transformer that reads each series' past. It needs `install deep`.",
  params: { contextSteps: z.int().min(8).max(8192).default(512).describe("How much of the past it reads") },
  needs: "chronos",
  checkpoints: ["config.json", "model.safetensors"].map((file) => ({
    repository: "amazon/chronos-2",
    folder: "chronos-2",
    file,
  })),
  effort: {
    param: "contextSteps",
    levels: CONTEXTS,
    fewest: () => Math.min(...CONTEXTS),
    spend: (contextSteps) => ({ contextSteps }),
  },
  cost({ contextSteps }, size) {
    const steps = latestCells(size, contextSteps) + size.predictedRows / 2;
    // The last fold forecasts twice: its backtest, and test.
    const passes = 1.5 * size.targets;
    return (
      SECONDS.loading +
      gatheringCost(size) +
      passes * ((size.forecast?.series ?? 1) * SECONDS.series + steps * SECONDS.step)
    );
  },
  presets: () => [{ name: "chronos", place: { order: 5, share: 60 }, params: {} }],
});
