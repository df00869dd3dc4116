import { z } from "zod";
import { defineFamily } from "./family.js";
import { cycle, gatheringCost, localTraits } from "./shared/forecasting.js";

const RULES = ["seasonal_naive", "last_value", "recent_mean", "drift"] as const;

export const rule = defineFamily({
  ...localTraits,
  name: "rule",
  description: "A simple rule for a forecast: the last season, the last value, the recent mean, or a straight line.",
  params: { rule: z.enum(RULES).default("seasonal_naive"), cycle },
  cost: (_, size) => gatheringCost(size),
  yardsticks: ({ forecast }) => [
    ...RULES.slice(forecast?.seasons.length ? 0 : 1).map((name) => ({ name, params: { rule: name } })),
    ...(forecast?.seasons.length === 2 ? [{ name: "long_seasonal_naive", params: { cycle: 1 } }] : []),
  ],
});
