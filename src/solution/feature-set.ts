import { uniq } from "es-toolkit/array";
import { DATA, type Graph, type GraphNode, node, upstream } from "./graph.js";

/** Feature nodes, and which of them a model is given. The others only feed those. */
export interface FeatureSet {
  nodes: Graph;
  outputs: readonly string[];
}

export interface FeatureSets {
  /** The columns as they came, with dates and structured strings taken apart. */
  base: FeatureSet;
  /** With every idea that helped. */
  best: FeatureSet;
  /** With codes as categories and no target encoding, for a model that does its own. */
  categorical: FeatureSet;
  /** With crosses and n-gram bags, for linear models. */
  wide: FeatureSet;
}

export function joined(...sets: readonly FeatureSet[]): FeatureSet {
  const nodes = new Map(sets.flatMap((set) => set.nodes).map((each) => [each.id, each]));
  return { nodes: [...nodes.values()], outputs: uniq(sets.flatMap(({ outputs }) => outputs)) };
}

export const setOf = (...nodes: GraphNode[]): FeatureSet => ({ nodes, outputs: nodes.map(({ id }) => id) });

/** The graph of one model on some features. */
export function modelOn(features: FeatureSet, id: string, type: string, params: Record<string, unknown>): Graph {
  return upstream([DATA, ...features.nodes, node(id, type, features.outputs, params)], id);
}

/** The features that a model in the ledger was given. */
export function featuresOf(nodes: Graph, model: GraphNode): FeatureSet {
  return { nodes: upstream(nodes, ...model.inputs), outputs: model.inputs };
}
