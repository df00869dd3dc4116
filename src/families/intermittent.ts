import { z } from "zod";
import { defineFamily } from "./family.js";
import { gatheringCost, localTraits } from "./shared/forecasting.js";
import { real } from "./shared/params.js";

/** The share of zeros from which demand counts as intermittent. */
const MANY_ZEROS = 0.1;

export const intermittent = defineFamily({
  ...localTraits,
  name: "intermittent",
  description: "For demand that is often 0: the smoothed chance of any, times its smoothed size.",
  params: {
    rate: z.number().gt(0).lt(1).default(0.05),
    median: z.boolean().default(false).describe("Answer 0 wherever that is the likelier, as an absolute error rewards"),
  },
  cost: (_, size) => 2 * gatheringCost(size),
  presets: ({ forecast, isAbsolute }) =>
    (forecast?.zeroShare ?? 0) < MANY_ZEROS
      ? []
      : [{ name: "intermittent", place: { order: 1, share: 1, isRequired: true }, params: { median: isAbsolute } }],
  space: { rate: real(0.01, 0.3, true) },
});
