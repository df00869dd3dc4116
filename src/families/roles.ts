import { baselineRows, type FitSize, fitSize } from "../budget/sizing.js";
import { outputsPerTarget, type Shape } from "../competition/shape.js";
import { at, sortBy } from "../core/lists.js";
import type { Params } from "../solution/graph.js";
import { code } from "./code.js";
import type { Family } from "./family.js";
import { FAMILIES } from "./index.js";
import { script } from "./script.js";

export interface Configured {
  family: Family;
  params: Params;
}

/** The share of the run's core time that one fit of the baseline may take, were it never to stop early. */
const BASELINE_SHARE = 0.2;
/** A very short run still gets the usual baseline. */
const LEAST_CORE_SECONDS = 60;
/** What the folds of the quick baseline may take together, where the first submission is due in a few seconds. */
const QUICK_SECONDS = 1;
/** A sample with fewer rows of each class than this teaches little of it. */
const ROWS_PER_CLASS = 20;

const costOf = ({ family, params }: Configured, size: FitSize): number =>
  family.cost(params, { ...size, rows: Math.min(size.rows, Number(params.maxRows ?? Infinity)) });

/** The first that takes no longer than `seconds`, or else the cheapest. */
function firstAffordable(choices: readonly Configured[], size: FitSize, seconds: number): Configured {
  const cost = (choice: Configured) => costOf(choice, size);
  return choices.find((choice) => cost(choice) <= seconds) ?? at(sortBy(choices, cost), 0);
}

function baselines(shape: Shape) {
  return FAMILIES.flatMap((family) =>
    family.baseline && family.suits(shape) ? [{ family, ...family.baseline(shape) }] : [],
  );
}

/** The model that judges feature ideas, and against which the run's gains are told. */
export function baselineModel(shape: Shape, coreSeconds: number): Configured {
  const rows = Math.max(baselineRows(shape, coreSeconds), ROWS_PER_CLASS * outputsPerTarget(shape));
  const choices = baselines(shape).map(({ family, params }) => {
    // Only a family with rounds is slow enough to need a sample on account of its outputs.
    const most = family.effort ? rows : Math.max(rows, baselineRows({ ...shape, outputs: 1 }, coreSeconds));
    return { family, params: { ...params, maxRows: most < shape.rows ? Math.round(most) : null } };
  });
  const size = { ...fitSize(shape), predictedRows: 0 };
  return firstAffordable(choices, size, BASELINE_SHARE * Math.max(LEAST_CORE_SECONDS, coreSeconds));
}

/** A crude model that puts a submission on disk before the baseline could. */
export function quickBaselineModel(shape: Shape, folds: number): Configured {
  const choices = baselines(shape).map(({ family, params, quick }) => ({ family, params: { ...params, ...quick } }));
  return firstAffordable(choices, { ...fitSize(shape), predictedRows: 0 }, QUICK_SECONDS / folds);
}

export function driftModel(): Configured {
  return at(
    FAMILIES.flatMap((family) => (family.driftParams ? [{ family, params: family.driftParams }] : [])),
    0,
  );
}

export const yardsticksFor = (shape: Shape): (Configured & { name: string })[] =>
  FAMILIES.flatMap((family) =>
    family.yardsticks && family.suits(shape) ? family.yardsticks(shape).map((preset) => ({ ...preset, family })) : [],
  );

/** The type of a model that is Python on the usual features. */
export const CODE_MODEL = code.type;
/** The type of a model that is a whole solution on the table's own columns. */
export const SCRIPT_MODEL = script.type;
