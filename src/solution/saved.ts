import { readFileSync } from "node:fs";
import { z } from "zod";
import { FoldwiseError, messageOf } from "../core/errors.js";
import { nodeSchema } from "./graph.js";

/** solution.json. `copies` holds the fold models of each model that are averaged; a hand-written file needs none. */
export const savedSolution = z.object({
  formatVersion: z.literal(1).default(1),
  nodes: z.array(nodeSchema).min(1),
  copies: z
    .record(z.string(), z.array(z.object({ fold: z.string(), part: z.string(), share: z.number() })))
    .default({}),
});

/** A file that the user may have edited, so a fault in it is named. */
export function readSolution(file: string): z.output<typeof savedSolution> {
  try {
    return savedSolution.parse(JSON.parse(readFileSync(file, "utf8")));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error).replace(/\s+/g, " ") : messageOf(error);
    throw new FoldwiseError("GRAPH_INVALID", {
      problem: `${file} is not a solution: ${cause}.`,
      remedy: "Pass --from with a run's solution.json, or a copy of one.",
    });
  }
}
