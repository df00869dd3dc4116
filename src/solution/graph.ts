import { z } from "zod";

export const nodeSchema = z.object({
  id: z.string().min(1),
  type: z.string(),
  params: z.record(z.string(), z.unknown()).default({}),
  inputs: z.array(z.string()).default([]),
});
export type GraphNode = z.infer<typeof nodeSchema>;
export type Params = GraphNode["params"];
/** A solution, or the part of one that ends in a model. */
export type Graph = readonly GraphNode[];

export const DATA: GraphNode = { id: "data", type: "data.table", params: {}, inputs: [] };

export function node(
  id: string,
  type: string,
  inputs: readonly string[],
  params: Record<string, unknown> = {},
): GraphNode {
  return { id, type, params, inputs: [...inputs] };
}

/** The nodes that `id` depends on, each after its own inputs, ending with that node. */
export function upstream<Node extends GraphNode>(nodes: Iterable<Node>, ...ids: string[]): Node[] {
  const byId = new Map([...nodes].map((each) => [each.id, each]));
  const visited = new Set<string>();
  const ordered: Node[] = [];
  const visit = (id: string): void => {
    const found = byId.get(id);
    if (!found || visited.has(id)) return;
    visited.add(id);
    found.inputs.forEach(visit);
    ordered.push(found);
  };
  ids.forEach(visit);
  return ordered;
}

/** Those of `nodes` that the graph does not have yet. */
export const missingFrom = (graph: Graph, nodes: Graph): GraphNode[] =>
  nodes.filter(({ id }) => !graph.some((own) => own.id === id));

export const familyName = ({ type }: Pick<GraphNode, "type">): string => type.slice(type.indexOf(".") + 1);
export const isModel = ({ type }: Pick<GraphNode, "type">): boolean => type.startsWith("model.");

/** Predictions that were made elsewhere. They can be blended, but not fitted, so they are of no family. */
export const STORED = "model.stored";
export const isStored = ({ type }: Pick<GraphNode, "type">): boolean => type === STORED;
