import type { Params } from "./graph.js";

/** A change of params that the search may try. */
export interface Variant {
  hypothesis: string;
  params: Params;
  /** What it multiplies the cost of a fit by. */
  cost: number;
}

export const variant = (hypothesis: string, params: Params, cost = 1): Variant => ({ hypothesis, params, cost });

/** With no more digits than a person would type. */
export const rounded = (value: number, digits = 3): number => Number(value.toPrecision(digits));
