import { uniqBy } from "es-toolkit/array";
import { sortBy } from "../../core/lists.js";
import { screenOf } from "../../features/ideas/screening.js";
import { DATA, type GraphNode } from "../../solution/graph.js";
import { modelOf, type Patch } from "../../solution/patches.js";
import type { SearchParts } from "../parts.js";
import type { Position } from "../search.js";

export interface Available {
  name: string;
  kind: string;
  from: string;
  distinct: number;
}

export const add = (...nodes: GraphNode[]): Patch[] => nodes.map((added) => ({ op: "add_node", node: added }));

/** The label-free columns of a graph, those of the target node and those that its model leans on first. */
export function available(
  { context, baseline, features }: SearchParts,
  { graph, parent, target }: Position,
): Available[] {
  const importance = {
    ...baseline.scored?.importance,
    ...context.ledger.scoredModels().find(({ id }) => id === parent.id)?.importance,
  };
  const counted = new Map(features.base.columns.map(({ name, distinct }) => [name, distinct]));
  const { inputs } = modelOf(graph);
  const columns = context.scheduler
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
  const once = uniqBy(columns, ({ name }) => name);
  return sortBy(once, ({ name, owner }) => -(importance[name] ?? 0) - (owner === target ? 0.01 : 0));
}

/** The items whose columns explain the most of what the parent gets wrong. */
export async function telling<Item>(
  { context }: SearchParts,
  { graph, parent }: Position,
  items: readonly Item[],
  /** The node that gives a column for each item, after any that only feed it. */
  make: (items: readonly Item[]) => GraphNode | GraphNode[],
  most: number,
): Promise<Item[]> {
  const ranked = await screenOf(context, graph, parent.id, context.budget.during("search"))(items, make);
  const bar = Math.max(context.settings.search.screening, (ranked[0]?.gain ?? 0) / 3);
  return ranked
    .filter(({ gain }) => gain >= bar)
    .slice(0, most)
    .map(({ item }) => item);
}

export const freshId = ({ graph }: Position, name: string): string =>
  graph.some(({ id }) => id === name) ? `${name}_${graph.length + 100}` : name;
