import { screen } from "../../modelling/ideas/screening.js";
import type { Modeller } from "../../modelling/modeller.js";
import { at, firstOfEach, sortBy, unique } from "../../run/lists.js";
import { DATA, type GraphNode } from "../../solution/graph.js";
import { endOf, modelOf, type Patch } from "../../solution/patches.js";
import type { Position } from "../search.js";

export interface Available {
  name: string;
  kind: string;
  from: string;
  distinct: number;
}

export const add = (...nodes: GraphNode[]): Patch[] => nodes.map((added) => ({ op: "add_node", node: added }));
export const sourcesOf = (columns: readonly { from: string }[]): string[] => unique(columns.map(({ from }) => from));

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
  modeller: Modeller,
  position: Position,
  items: readonly Item[],
  /** The node that gives a column for each item, after any that only feed it. */
  make: (items: readonly Item[]) => GraphNode | GraphNode[],
  most: number,
): Promise<Item[]> {
  if (items.length === 0) return [];
  const nodes = [make(items)].flat();
  const features = [...position.graph, ...nodes.slice(0, -1)];
  const gains = await screen(modeller.bench, features, endOf(nodes), position.parent.id, position.deadline);
  const best = Math.max(modeller.bench.settings.search.screening, ...gains.map((gain) => gain / 3));
  return sortBy(
    [...items.entries()].filter(([index]) => (gains[index] ?? 0) >= best),
    ([index]) => -at(gains, index),
  )
    .slice(0, most)
    .map(([, item]) => item);
}

export const freshId = ({ graph }: Position, name: string): string =>
  graph.some(({ id }) => id === name) ? `${name}_${graph.length + 100}` : name;
