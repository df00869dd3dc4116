import { clamp } from "es-toolkit/math";
import { z } from "zod";
import type { Effort, FitSize } from "../../budget/sizing.js";
import { variant } from "../../solution/variants.js";
import { deeper, penaltyVariants, portion, real, whole } from "./params.js";

const BATCH = 128;
const dropout = z.number().min(0).max(0.9);

interface Defaults {
  rounds: number;
  members: number;
  width: number;
  depth: number;
  l2: number;
  dropout: number;
  selection: number;
  bins: number;
  isAveraged: boolean;
}

export const networkParams = (usual: Defaults) => ({
  rounds: z.int().min(1).default(usual.rounds).describe("The most epochs"),
  members: z.int().min(1).max(64).default(usual.members).describe("Trained in one pass, and averaged"),
  width: z.int().min(2).max(2048).default(usual.width),
  depth: z.int().min(1).max(8).default(usual.depth),
  batch: z.int().min(8).max(8192).default(BATCH),
  step: portion.default(0.1),
  l2: z.number().min(0).max(1).default(usual.l2).describe("Weight decay"),
  dropout: dropout.default(usual.dropout),
  inputDropout: dropout.default(0),
  selection: z.number().min(0).default(usual.selection).describe("How fast it learns to mute a column"),
  embedding: z.enum(["bins", "waves"]).default("bins").describe("Of numbers: piecewise linear, or periodic"),
  bins: z.int().min(2).max(128).default(usual.bins),
  frequency: z.number().positive().optional().describe("The spread of the first periodic frequencies, or 0.2"),
  mostValues: z.int().min(0).max(64).default(0).describe("A number with no more values is read as a category too"),
  isAveraged: z.boolean().default(usual.isAveraged).describe("Average the weights, in place of lowering the step"),
  loss: z.enum(["l2", "huber"]).default("l2").describe("For a numeric target"),
});
export type Network = z.output<z.ZodObject<ReturnType<typeof networkParams>>>;

/** Seconds of one row in one member, for each weight, unit and input; and of one step. */
const SECONDS = { weight: 9e-11, unit: 5e-9, input: 8e-9, step: 4e-4, encodedCell: 2e-7 };
const INPUTS_PER_COLUMN = 4;
const FEWEST_STEPS = 16;
/** A prediction is a third of a step's work, in double precision. */
const PREDICTION = 0.7;

function cost({ rounds, members, width, depth, batch }: Network, size: FitSize): number {
  const { rows, columns, targets, outputs, predictedRows } = size;
  const inputs = INPUTS_PER_COLUMN * columns;
  const weights = width * (inputs + width * (depth - 1) + outputs / targets);
  const row = members * (weights * SECONDS.weight + width * depth * SECONDS.unit + inputs * SECONDS.input);
  const epoch = rows * row + Math.max(FEWEST_STEPS, rows / batch) * SECONDS.step;
  const encoding = (rows + predictedRows) * columns * SECONDS.encodedCell;
  return encoding + targets * (rounds * epoch + PREDICTION * predictedRows * row);
}

const FEWEST_EPOCHS = 3;
const MOST = { growth: 4, members: 64 };

/** Time for more epochs than can help goes to more members. */
export function networkEffort({ rounds: most, members: usual }: Defaults): Effort {
  return {
    param: "rounds",
    probe: [1, 3],
    // Fewer would get smaller batches.
    probedRows: ({ batch = BATCH }) => FEWEST_STEPS * Number(batch),
    fewest: () => FEWEST_EPOCHS,
    spend(rounds, { members = usual }) {
      const growth = clamp(Math.floor(rounds / most), 1, MOST.growth);
      return { rounds: Math.min(rounds, most), members: Math.min(MOST.members, growth * Number(members)) };
    },
  };
}

/** What the networks on plain tables share. */
export const networkTraits = {
  features: "base" as const,
  mostCells: 15e6,
  cost,
  space: {
    step: real(0.03, 0.25, true),
    l2: real(0.003, 0.3, true),
    dropout: real(0, 0.35),
    selection: real(0.5, 15, true),
    bins: whole(4, 48, true),
  },
  variants: (own: Network) => [
    variant("Wider layers hold more detail.", { width: 2 * own.width }, 2.5),
    deeper(own.depth + 1),
    ...penaltyVariants(own),
  ],
};
