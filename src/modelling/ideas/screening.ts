import { PRIORITY } from "../../execution/job-queue.js";
import { JobFailure } from "../../execution/jobs.js";
import { at, sortBy } from "../../run/lists.js";
import { DATA, type Graph, type GraphNode, upstream } from "../../solution/graph.js";
import { GraphError } from "../../solution/operator.js";
import { endOf } from "../../solution/patches.js";
import type { Workbench } from "../workbench.js";

/** Ranks items by how much of a model's errors their columns explain. `make` gives a label-free column for each. */
export type Screen = <Item>(
  items: readonly Item[],
  make: (items: readonly Item[]) => GraphNode | GraphNode[],
) => Promise<{ item: Item; gain: number }[]>;

/** The screen against `model`'s errors. It ranks nothing when the gains cannot be had. */
export function screenOf(bench: Workbench, features: Graph, model: string, deadline: number): Screen {
  return async (items, make) => {
    if (items.length === 0) return [];
    const gains = await gainsOf(bench, [...features, ...[make(items)].flat()], model, deadline);
    return sortBy(
      gains.map((gain, index) => ({ item: at(items, index), gain })),
      ({ gain }) => -gain,
    );
  };
}

/** For each column of the last node. */
async function gainsOf(
  { scheduler, ledger }: Workbench,
  nodes: Graph,
  model: string,
  deadline: number,
): Promise<number[]> {
  try {
    const fitted = scheduler.check(ledger.graphOf(model), "predictions");
    const made = scheduler.check(upstream([DATA, ...nodes], endOf(nodes).id), "features");
    return (await scheduler.job("screen", [...fitted, ...made], { model }, { priority: PRIORITY.stage, deadline }))
      .gains;
  } catch (error) {
    if (error instanceof JobFailure || error instanceof GraphError) return [];
    throw error;
  }
}
