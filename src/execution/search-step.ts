import { z } from "zod";
import { patchSchema } from "../solution/patches.js";

export const MOVE_CLASSES = ["features", "pruning", "parameters", "model swap", "ensembling"] as const;
export type MoveClass = (typeof MOVE_CLASSES)[number];

/** A fall in the smooth loss and its standard error, both as shares of the loss before. */
export const differenceSchema = z.object({ gain: z.number(), sigma: z.number() });
export type Difference = z.infer<typeof differenceSchema>;

/** One iteration of the search, and one node of its tree. */
export const stepSchema = z.object({
  /** The id of its model in the ledger. */
  id: z.string(),
  parent: z.string().nullable(),
  author: z.enum(["built-in", "llm", "user"]),
  /** A "start" is a model from before the search. */
  action: z.enum(["start", "draft", "improve", "debug"]),
  moveClass: z.enum(MOVE_CLASSES).nullable(),
  /** The node of the graph that it aimed at. */
  target: z.string().nullable(),
  hypothesis: z.string(),
  patches: z.array(patchSchema),
  /** The cache key of what it made, by which a repeat is known. */
  key: z.string().nullable(),
  diff: z.array(z.string()),
  /** "bagged" and "drafted", which is left to the blend, are kept without a test; "reverted" is broken beyond its repairs. */
  verdict: z.enum(["start", "accepted", "bagged", "drafted", "rejected", "reverted", "out of time"]),
  reason: z.string(),
  score: z.number().nullable(),
  own: differenceSchema.nullable(),
  blend: differenceSchema.nullable(),
  /** What went wrong before each repair. */
  repairs: z.array(z.string()),
  tokens: z.number(),
  seconds: z.number(),
});
export type Step = z.infer<typeof stepSchema>;

export const isKept = ({ verdict }: Step): boolean => ["start", "accepted", "bagged", "drafted"].includes(verdict);
export const wasTested = ({ verdict }: Step): boolean => verdict === "accepted" || verdict === "rejected";
