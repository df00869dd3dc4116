import type { Space, Span } from "../execution/jobs.js";

const real = (low: number, high: number, log = false): Span => ({ low, high, log, integer: false });
const whole = (low: number, high: number, log = false): Span => ({ low, high, log, integer: true });

const sampling = { rowShare: real(0.5, 1), columnShare: real(0.15, 1), l2: real(0.01, 30, true) };
const categories = { choices: ["native", "codes"] };
const lightgbm = {
  ...sampling,
  leaves: whole(4, 160, true),
  minLeaf: whole(2, 100, true),
  extraTrees: { choices: [false, true] },
  categories,
};
const forest = { minLeaf: whole(1, 30, true), columnShare: real(0.1, 1) };

/** Learning rate and rounds are left to the clock. */
export const SEARCH_SPACES: Readonly<Record<string, Space>> = {
  lightgbm,
  lightgbm_binary: lightgbm,
  lightgbm_rank: lightgbm,
  fm: { factors: whole(2, 20, true) },
  xgboost: { ...sampling, depth: whole(2, 10), minChildWeight: real(0.2, 40, true), categories },
  catboost: { depth: whole(3, 8), l2: real(0.5, 30, true), randomStrength: real(0, 3), columnShare: real(0.3, 1) },
  linear: { l2: real(0.05, 300, true), numberWeight: real(0.02, 1.5, true) },
  kernel: { bandwidth: real(0.3, 10, true), passes: whole(0, 3) },
  mlp: { l2: real(0.3, 100, true), step: real(0.0007, 0.01, true), depth: whole(1, 3) },
  extra_trees: forest,
  random_forest: forest,
};

export function isInside(space: Space, params: Record<string, unknown>): boolean {
  return Object.entries(space).every(([name, span]) => {
    const value = params[name];
    return "choices" in span
      ? span.choices.some((choice) => choice === value)
      : typeof value === "number" && value >= span.low && value <= span.high;
  });
}
