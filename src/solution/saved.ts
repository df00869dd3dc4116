import { z } from "zod";
import { nodeSchema } from "./graph.js";

/** solution.json. `copies` says, for each model, which fits are averaged; a hand-written file needs none. */
export const savedSolution = z.object({
  formatVersion: z.literal(1).default(1),
  nodes: z.array(nodeSchema).min(1),
  copies: z
    .record(z.string(), z.array(z.object({ fold: z.string(), part: z.string(), share: z.number() })))
    .default({}),
});
