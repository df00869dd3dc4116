import { at, sortBy } from "../../core/lists.js";
import type { JobOptions } from "../../execution/job-queue.js";
import { JobFailure } from "../../execution/jobs.js";
import { DATA, type Graph, type GraphNode, upstream } from "../../solution/graph.js";
import { GraphError } from "../../solution/operator.js";
import { endOf } from "../../solution/patches.js";
import type { FitContext } from "../../training/context.js";

/** Ranks items by how much of a model's errors their columns explain, without those that luck would. `make` gives a label-free column for each. */
export type Screen = <Item>(
  items: readonly Item[],
  make: (items: readonly Item[]) => GraphNode | GraphNode[],
) => Promise<{ item: Item; gain: number }[]>;

/** The screen against `model`'s errors. It ranks nothing when the gains cannot be had. */
export function screenOf(context: FitContext, features: Graph, model: string, options: JobOptions): Screen {
  return async (items, make) => {
    if (items.length === 0) return [];
    const gains = await gainsOf(context, [...features, ...[make(items)].flat()], model, options);
    return sortBy(
      gains.flatMap((gain, index) => (gain > 0 ? { item: at(items, index), gain } : [])),
      ({ gain }) => -gain,
    );
  };
}

/** For each column of the last node. */
async function gainsOf(
  { scheduler, ledger }: FitContext,
  nodes: Graph,
  model: string,
  options: JobOptions,
): Promise<number[]> {
  try {
    const fitted = scheduler.check(ledger.graphOf(model), "predictions");
    const made = scheduler.check(upstream([DATA, ...nodes], endOf(nodes).id), "features");
    return (await scheduler.job("screen", [...fitted, ...made], { model }, options)).gains;
  } catch (error) {
    if (error instanceof JobFailure || error instanceof GraphError) return [];
    throw error;
  }
}
