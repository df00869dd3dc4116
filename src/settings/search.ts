import { z } from "zod";
import { whole } from "../core/setting-types.js";

const amount = (usual: number) => z.number().min(0).default(usual);

const budget = (usual: number) => z.number().positive().default(usual);

/** The constants of the search, under `search:` in config.yaml. docs/search.md has those without a comment here. */
export const searchSettingsSchema = z
  .strictObject({
    /** Families that start a branch. */
    starts: whole(1, 10).default(3),
    /** For this share of the time, nodes that could be fitted this often in the time left go first. */
    scouting: z.strictObject({ share: z.number().min(0).max(1).default(0.5), fits: amount(20) }).prefault({}),
    /** Of a node, before its kept children get their turn. */
    children: whole(1, 20).default(3),
    /** UCT's constant at the start, and at the clock's end. */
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
    /** For each target of the ablation. */
    variants: whole(1, 50).default(4),
    patience: whole(1, 1000).default(6),
    epsilon: amount(0.0005),
    /** From this many moves with no gain, tuning gets this many times their time. */
    handBack: z.strictObject({ after: whole(1, 1000).default(6), times: amount(4) }).prefault({}),
    sigmas: amount(2),
    /** The gain that earns a retest, its seeds, and the gain that it must then show. */
    retestSigmas: amount(1),
    retestSeeds: whole(1, 10).default(3),
    confirmSigmas: amount(1.645),
    /** The gain that makes a near miss, and how many are tried together. */
    nearSigmas: amount(0.5),
    combined: whole(2, 10).default(3),
    /** What a candidate earns its node. */
    rewards: z.strictObject({ broken: z.number().default(-1), kept: amount(1), blend: amount(2) }).prefault({}),
    /** How far behind a candidate may be after two folds. */
    hopeless: z.strictObject({ draft: amount(0.15), improve: amount(0.02) }).prefault({}),
    /** The most folds on which the baseline is fitted without an input. */
    ablationFolds: whole(1, 50).default(3),
    /** The F statistic that a new column must reach on the residuals. */
    screening: amount(3.5),
    moves: z
      .strictObject({
        /** The leading columns that new features are made from, and how many of the numbers may be made ones. */
        numbers: whole(2, 200).default(32),
        madeNumbers: whole(0, 200).default(8),
        keys: whole(1, 50).default(12),
        /** The share of the loss under which a node is idle. */
        negligible: amount(0.001),
        /** The fewest columns of which the weakest are dropped. */
        thinnedFrom: whole(2, 20_000).default(12),
        /** How far behind a family may be and still be drafted. */
        behind: amount(0.12),
      })
      .prefault({}),
    /** The steps in time, numbers and categories that moves on neighbouring rows try. */
    neighbours: z
      .strictObject({
        reaches: z.array(whole(1, 1000)).default([1, 3, 8, 24]),
        values: whole(0, 100).default(10),
        keys: whole(0, 20).default(3),
      })
      .prefault({}),
    slowdown: amount(10),
    leastSeconds: amount(15),
    /** The scripts that an LLM writes anew before it improves on the best. */
    drafts: whole(0, 20).default(2),
    repairs: whole(0, 10).default(3),
    /** The seeds of a bag, and the share of the search's time before which bags wait. */
    bagSeeds: whole(2, 10).default(3),
    bagAfter: z.number().min(0).max(1).default(0.7),
    toolCalls: whole(0, 20).default(2),
    memoryTokens: whole(100, 100_000).default(800),
  })
  .prefault({});
export type SearchSettings = z.output<typeof searchSettingsSchema>;
