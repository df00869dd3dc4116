import { z } from "zod";
import { whole } from "../core/setting-types.js";

const amount = (usual: number) => z.number().min(0).default(usual);

const budget = (usual: number) => z.number().positive().default(usual);

/** The constants of the search, under `search:` in config.yaml. docs/search.md says what each does. */
export const searchSettingsSchema = z
  .strictObject({
    starts: whole(1, 10).default(3),
    scouting: z.strictObject({ share: z.number().min(0).max(1).default(0.5), fits: amount(20) }).prefault({}),
    children: whole(1, 20).default(3),
    exploration: amount(Math.SQRT2),
    lastExploration: amount(0.5),
    budgets: z
      .strictObject({
        features: budget(3),
        pruning: budget(1),
        parameters: budget(1),
        "model swap": budget(3),
        ensembling: budget(1),
      })
      .prefault({}),
    variants: whole(1, 50).default(4),
    patience: whole(1, 1000).default(6),
    epsilon: amount(0.0005),
    handBack: z.strictObject({ after: whole(1, 1000).default(6), times: amount(4) }).prefault({}),
    sigmas: amount(2),
    retestSigmas: amount(1),
    retestSeeds: whole(1, 10).default(3),
    confirmSigmas: amount(1.645),
    nearSigmas: amount(0.5),
    combined: whole(2, 10).default(3),
    rewards: z.strictObject({ broken: z.number().default(-1), kept: amount(1), blend: amount(2) }).prefault({}),
    hopeless: z.strictObject({ draft: amount(0.15), improve: amount(0.02) }).prefault({}),
    ablationFolds: whole(1, 50).default(3),
    screening: amount(3.5),
    moves: z
      .strictObject({
        numbers: whole(2, 200).default(32),
        madeNumbers: whole(0, 200).default(8),
        keys: whole(1, 50).default(12),
        negligible: amount(0.001),
        thinnedFrom: whole(2, 20_000).default(12),
        behind: amount(0.12),
      })
      .prefault({}),
    neighbours: z
      .strictObject({
        reaches: z.array(whole(1, 1000)).default([1, 3, 8, 24]),
        values: whole(0, 100).default(10),
        keys: whole(0, 20).default(3),
      })
      .prefault({}),
    slowdown: amount(10),
    leastSeconds: amount(15),
    repairs: whole(0, 10).default(3),
    bagSeeds: whole(2, 10).default(3),
    bagAfter: z.number().min(0).max(1).default(0.7),
    toolCalls: whole(0, 20).default(2),
    memoryTokens: whole(100, 100_000).default(600),
  })
  .prefault({});
export type SearchSettings = z.output<typeof searchSettingsSchema>;
