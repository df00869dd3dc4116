import { percent } from "../core/format.js";
import type { Graph } from "../solution/graph.js";

/** The share of the error that one proposal may remove before a leak is the likelier cause. */
const BELIEVABLE_GAIN = 0.5;

/** Whether a proposal could get at labels through other rows, or through their order. A row's own cells cannot. */
export function reachesOtherRows(nodes: Graph): boolean {
  return nodes.some(
    ({ type, params }) =>
      "code" in params ||
      type === "features.group_stats" ||
      (type === "features.formula" && /\bgroup[A-Z]/.test(String(params.expression))),
  );
}

/** Why a proposal's fall in error is too good to be true, if it is. */
export function disbelief(error: number, before: number): string | undefined {
  const gain = 1 - error / before;
  if (!(gain > BELIEVABLE_GAIN)) return undefined;
  return `It cuts the error by ${percent(gain)}, which is too good to be true: it probably reads the label through row order, an id or other rows. Drop it, or say it as a formula of the row's own columns.`;
}
