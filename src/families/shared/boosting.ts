import { clamp } from "es-toolkit/math";
import { z } from "zod";
import type { Effort, FitSize } from "../../budget/sizing.js";
import type { Shape } from "../../competition/shape.js";
import type { Params } from "../../solution/graph.js";
import { rounded, type Variant, variant } from "../../solution/variants.js";
import { portion, real } from "./params.js";

export const boostingParams = {
  rounds: z.int().min(1).default(1000).describe("The most; a fold stops early on its validation rows"),
  learningRate: portion.default(0.05),
  loss: z.enum(["l2", "l1", "huber"]).default("l2").describe("For a numeric target"),
  rowShare: portion.default(0.8),
  columnShare: portion.default(0.8),
  l2: z.number().min(0).default(1),
  categories: z.enum(["native", "codes"]).default("native"),
};
type Boosted = z.output<z.ZodObject<typeof boostingParams>>;

export const boostingTraits = {
  startingParams: { learningRate: 0.03 },
  plainParams: { categories: "codes", loss: "l2" },
};

export const boostingSpace = {
  rowShare: real(0.5, 1),
  columnShare: real(0.15, 1),
  l2: real(0.01, 30, true),
  categories: { choices: ["native", "codes"] },
};

export const objective = (shape: Shape): Params => ({
  loss: shape.isAbsolute ? "huber" : "l2",
  logTarget: shape.isSkewed,
});

/** Seconds of one histogram tree: its own, and those for each column, row, cell and predicted row. */
const TREE = { own: 3e-4, column: 1e-5, row: 1e-7, cell: 3e-9, predictedRow: 6e-8 };
const BINNING_SECONDS_PER_CELL = 1e-7;

/** Every round grows a tree for each output, and every target bins the columns anew. */
export function boostingCost(rounds: number, { rows, columns, targets, outputs, predictedRows }: FitSize): number {
  const growing = TREE.own + columns * TREE.column + rows * (TREE.row + columns * TREE.cell);
  const binning = targets * rows * columns * BINNING_SECONDS_PER_CELL;
  return binning + rounds * outputs * (growing + predictedRows * TREE.predictedRow);
}

const FASTEST_RATE = 0.3;
/** Above this, stopping short with smaller steps costs less than arriving with larger ones. */
const BRISK_RATE = 0.1;
/** Smaller steps seldom change which of two trials is the better. */
const TRIAL_RATE = 0.06;
const MOST_ROUNDS = 8000;
/** The distance of a typical table, for when the baseline cannot tell. */
const USUAL_DISTANCE = 15;

interface Stepping {
  /** How much further than the baseline it usually has to go. */
  reach(params: Params): number;
  /** Whether large steps cost it little. */
  takesLargeSteps?: boolean;
}

/** Fewer rounds are made up for by a higher learning rate, since their product is what a table needs. */
export function boostingEffort({ reach, takesLargeSteps }: Stepping): Effort {
  const rateOf = (params: Params) => boostingParams.learningRate.parse(params.learningRate);
  return {
    param: "rounds",
    probe: [2, 18],
    fewest: (params, distance = USUAL_DISTANCE) => clamp((distance * reach(params)) / FASTEST_RATE / 2, 30, 150),
    spend(rounds, params, distance = USUAL_DISTANCE) {
      const [wanted, needed] = [rateOf(params), (1.25 * distance * reach(params)) / rounds];
      const rate = takesLargeSteps ? needed : Math.min(needed, Math.sqrt(BRISK_RATE * needed));
      return {
        learningRate: rounded(clamp(rate, wanted, Math.max(wanted, FASTEST_RATE)), 2),
        // Most folds stop early, so the limit may stand a little above what there is time for.
        rounds: Math.min(MOST_ROUNDS, Math.round(rounds * 1.15)),
      };
    },
    distance(params, rounds) {
      const wasCutOff = rounds > 0.85 * Number(params.rounds);
      return Math.max(10, rounds) * rateOf(params) * (wasCutOff ? 2 : 1);
    },
    hasten(params, haste) {
      const times = Math.max(haste, TRIAL_RATE / rateOf(params));
      return {
        learningRate: Math.min(FASTEST_RATE, rateOf(params) * times),
        rounds: Math.ceil((1.2 * Number(params.rounds)) / times),
      };
    },
  };
}

export function boostingVariants({ learningRate, rounds, loss }: Boosted, shape: Shape): (Variant | false)[] {
  return [
    learningRate > 0.03 &&
      variant("Smaller steps overshoot less.", { learningRate: rounded(learningRate / 2, 2), rounds: 2 * rounds }, 2),
    !shape.hasClasses &&
      variant("Outlying labels should count for a different amount.", { loss: loss === "huber" ? "l2" : "huber" }),
  ];
}
