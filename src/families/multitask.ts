import { z } from "zod";
import { outcomePositions } from "../solution/operators/history-features.js";
import { defineFamily } from "./family.js";
import { deepTraits } from "./shared/deep.js";

const MOST_OUTCOMES = 6;

export const multitask = defineFamily({
  ...deepTraits,
  name: "multitask",
  description: "DeepFM that also learns other outcomes of the training rows. It needs PyTorch.",
  params: {
    ...deepTraits.params,
    outcomes: z.array(z.string()).min(1),
    outcomeWeight: z.number().positive().default(0.5),
  },
  lower: (params, inputs) => ({ ...params, outcomes: outcomePositions(params.outcomes, inputs) }),
  suits: (shape) => deepTraits.suits(shape) && shape.outcomes.length > 0,
  presets: ({ isRanking, outcomes }) =>
    isRanking
      ? [
          {
            name: "multitask",
            place: { order: 50, share: 1.5 },
            params: { outcomes: outcomes.slice(0, MOST_OUTCOMES) },
          },
        ]
      : [],
});
