import { z } from "zod";
import { type FitSize, plainEffort } from "../../budget/sizing.js";
import type { Shape } from "../../competition/shape.js";
import { fewerColumns, moreRounds, portion, real, smallerLeaves, whole } from "./params.js";

const params = {
  rounds: z.int().min(1).default(200).describe("Trees"),
  minLeaf: z.int().min(1).default(1),
  columnShare: portion.default(0.4),
};
type Forest = z.output<z.ZodObject<typeof params>>;

/** Seconds of one tree: its own, and those for each cell, each row's class and each predicted row. */
const TREE = { own: 1e-3, cell: 5e-8, output: 2e-8, predictedRow: 1e-7 };

/** What the two kinds of forest share. */
export const forest = {
  params,
  // The folds' forests are averaged, so a test row meets several times this many trees.
  effort: plainEffort({ param: "rounds", fewest: 24, most: 160, probe: [1, 4] }),
  cost({ rounds }: Forest, { rows, columns, targets, outputs, predictedRows }: FitSize): number {
    const tree = TREE.own + rows * columns * TREE.cell + predictedRows * TREE.predictedRow;
    return rounds * (targets * tree + outputs * (rows + predictedRows) * TREE.output);
  },
  space: { minLeaf: whole(1, 30, true), columnShare: real(0.1, 1) },
  variants: (own: Forest) => [moreRounds(own), fewerColumns(own), smallerLeaves(own)],
};

/** Leaves that grow with the data keep a forest's size, and its time, in bounds. */
export const forestLeaf = (shape: Shape): number =>
  Math.ceil((shape.rows * Math.sqrt(shape.outputs)) / 6000) + (shape.hasClasses ? 1 : 0);
