import { screenOf } from "../../modelling/ideas/screening.js";
import type { Modeller } from "../../modelling/modeller.js";
import { firstOfEach, sortBy } from "../../run/lists.js";
import { DATA, type GraphNode } from "../../solution/graph.js";
import { modelOf, type Patch } from "../../solution/patches.js";
import type { Position } from "../search.js";

export interface Available {
  name: string;
  kind: string;
  from: string;
  distinct: number;
}

export const add = (...nodes: GraphNode[]): Patch[] => nodes.map((added) => ({ op: "add_node", node: added }));

/** The label-free columns of a graph, those of the target node and those that its model leans on first. */
export function available({ bench, lab }: Modeller, { graph, parent, target }: Position): Available[] {
  const importance = {
    ...lab.reference?.importance,
    ...bench.ledger.scoredModels().find(({ id }) => id === parent.id)?.importance,
  };
  const counted = new Map(lab.base.columns.map(({ name, distinct }) => [name, distinct]));
  const { inputs } = modelOf(graph);
  const columns = bench.scheduler
    .check(graph, "predictions")
    .filter(({ id, perFold, type }) => inputs.includes(id) && !perFold && type !== "features.svd")
    .flatMap(({ id, type, columns: made }) =>
      made.map(({ name, kind }) => ({
        name,
        kind,
        owner: id,
        from: type === "features.columns" ? DATA.id : id,
        distinct: counted.get(name) ?? Infinity,
      })),
    );
  const once = firstOfEach(columns, ({ name }) => name);
  return sortBy(once, ({ name, owner }) => -(importance[name] ?? 0) - (owner === target ? 0.01 : 0));
}

/** The items whose columns explain the most of what the parent gets wrong. */
export async function telling<Item>(
  { bench }: Modeller,
  { graph, parent, deadline }: Position,
  items: readonly Item[],
  /** The node that gives a column for each item, after any that only feed it. */
  make: (items: readonly Item[]) => GraphNode | GraphNode[],
  most: number,
): Promise<Item[]> {
  const ranked = await screenOf(bench, graph, parent.id, deadline)(items, make);
  const bar = Math.max(bench.settings.search.screening, (ranked[0]?.gain ?? 0) / 3);
  return ranked
    .filter(({ gain }) => gain >= bar)
    .slice(0, most)
    .map(({ item }) => item);
}

export const freshId = ({ graph }: Position, name: string): string =>
  graph.some(({ id }) => id === name) ? `${name}_${graph.length + 100}` : name;
