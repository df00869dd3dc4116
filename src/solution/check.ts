import { createHash } from "node:crypto";
import { uniq } from "es-toolkit/array";
import { z } from "zod";
import { at, listed, tally } from "../core/lists.js";
import { type Graph, type GraphNode, upstream } from "./graph.js";
import {
  type Catalogue,
  type EdgeType,
  type FeatureKind,
  GraphError,
  type Inputs,
  LeakError,
  type Operator,
} from "./operator.js";

/** Whose rows a value draws on, from the narrowest to the widest use of labels. */
const TIME_SCOPES = ["same-row", "all-rows", "earlier-rows", "other-folds"] as const;

export interface Lineage {
  /** Columns of the competition's own table. */
  sources: string[];
  readsLabel: boolean;
  timeScope: (typeof TIME_SCOPES)[number];
}

export interface FeatureColumn extends Lineage {
  name: string;
  kind: FeatureKind;
}

/** What a graph is checked against. */
export interface Source {
  columns: readonly { name: string; kind: FeatureKind }[];
  /** Columns that test lacks, each with the reason that it may not be used. */
  forbidden: ReadonlyMap<string, string>;
  targets: readonly string[];
  outputs: number;
  outcomes: Inputs["outcomes"];
  time: Inputs["time"];
  /** With a time split and no test set, rows are counted anew in each fold, since later ones will not be at hand. */
  countsEarlierRows?: boolean;
  /** Changes whenever the tables, the task, the folds or the seed do. */
  fingerprint: string;
}

export interface CheckedNode extends GraphNode {
  /** Its name in the node cache: a hash of the data, its type, its params and all that feeds it. */
  key: string;
  readsLabel: boolean;
  perFold: boolean;
  columns: FeatureColumn[];
}

/** Checks a graph before any compute and orders it, with its one terminal last. */
export function checkGraph(graph: Graph, source: Source, terminal: EdgeType, catalogue: Catalogue): CheckedNode[] {
  const [repeated] = tally(graph.map(({ id }) => id)).filter(([, count]) => count > 1);
  if (repeated) throw new GraphError(`Two nodes have the id "${repeated[0]}".`);
  const byId = new Map(graph.map((node) => [node.id, node]));
  for (const node of graph) checkEdges(node, byId, catalogue);

  const ordered = upstream(graph, ...byId.keys());
  const positions = new Map(ordered.map(({ id }, position) => [id, position]));
  const looped = ordered.find((node, position) => node.inputs.some((input) => (positions.get(input) ?? 0) >= position));
  if (looped) throw new GraphError(`The graph has a cycle through "${looped.id}".`);

  const used = new Set(graph.flatMap(({ inputs }) => inputs));
  const ends = graph.filter(({ id }) => !used.has(id));
  if (ends.length !== 1) {
    throw new GraphError(
      `Every node must lead to one terminal, but the graph ends at ${listed(ends.map(({ id }) => id)) || "nothing"}.`,
    );
  }
  const end = at(ends, 0);
  if (operatorOf(end, catalogue).output !== terminal)
    throw new GraphError(
      `The graph must end in ${terminal}, but "${end.id}" gives ${operatorOf(end, catalogue).output}.`,
    );

  const checked = new Map<string, CheckedNode>();
  for (const node of upstream(graph, end.id)) {
    const inputs = node.inputs.flatMap((id) => checked.get(id) ?? []);
    try {
      checked.set(node.id, checkNode(node, operatorOf(node, catalogue), inputs, source));
    } catch (error) {
      if (error instanceof GraphError) error.message = `In "${node.id}" (${node.type}): ${error.message}`;
      throw error;
    }
  }
  return [...checked.values()];
}

function operatorOf(node: GraphNode, catalogue: Catalogue): Operator {
  const operator = catalogue.get(node.type);
  if (operator) return operator;
  throw new GraphError(
    `"${node.id}" has the unknown type "${node.type}". The types are: ${[...catalogue.keys()].join(", ")}.`,
  );
}

function checkEdges(node: GraphNode, byId: ReadonlyMap<string, GraphNode>, catalogue: Catalogue): void {
  const { accepts, arity } = operatorOf(node, catalogue);
  if (node.inputs.length < arity[0] || node.inputs.length > arity[1]) {
    throw new GraphError(
      `"${node.id}" has ${node.inputs.length} inputs, but ${node.type} takes ${arity[0] === arity[1] ? "" : "at least "}${arity[0]}.`,
    );
  }
  for (const id of node.inputs) {
    const input = byId.get(id);
    if (!input) throw new GraphError(`"${node.id}" takes "${id}", which is not in the graph.`);
    const { output } = operatorOf(input, catalogue);
    if (!accepts.includes(output))
      throw new GraphError(`"${node.id}" takes ${accepts.join(" or ")}, but "${id}" gives ${output}.`);
  }
  const unseeded = (id: string) =>
    JSON.stringify({ ...byId.get(id), id: "", params: { ...byId.get(id)?.params, seed: undefined } });
  if (node.type === "ensemble.seed_bag" && uniq(node.inputs.map(unseeded)).length > 1) {
    throw new GraphError(`The inputs of "${node.id}" differ by more than their seeds. Use ensemble.blend.`);
  }
  const { weights } = node.params;
  if (Array.isArray(weights) && weights.length !== node.inputs.length) {
    throw new GraphError(`"${node.id}" has ${weights.length} weights for ${node.inputs.length} inputs.`);
  }
}

function byName(columns: readonly FeatureColumn[]): Map<string, FeatureColumn> {
  const [repeated] = tally(columns.map(({ name }) => name)).filter(([, count]) => count > 1);
  if (repeated) throw new GraphError(`The column name "${repeated[0]}" is already taken.`);
  return new Map(columns.map((column) => [column.name, column]));
}

/** An operator names a column for what it holds, so two nodes of one type that both give `count(a)` do not clash. */
function columnsOf(nodes: readonly CheckedNode[]): FeatureColumn[] {
  const isFreelyNamed = ({ type }: CheckedNode) => /^features\.(formula|code|extract)$/.test(type);
  const entries = nodes.flatMap((node) =>
    node.columns.map((column) => [`${isFreelyNamed(node) ? node.key : node.type} ${column.name}`, column] as const),
  );
  return [...new Map(entries).values()];
}

function checkNode(
  node: GraphNode,
  operator: Operator,
  inputNodes: readonly CheckedNode[],
  source: Source,
): CheckedNode {
  const parsed = operator.params.safeParse(node.params);
  if (!parsed.success) throw new GraphError(`Its params are wrong. ${z.prettifyError(parsed.error)}`);
  const available = byName(columnsOf(inputNodes));
  const inputs: Inputs = {
    kinds: new Map([...available].map(([name, { kind }]) => [name, kind])),
    targets: source.targets,
    outcomes: source.outcomes,
    time: source.time,
    forbidden: [...source.forbidden.keys()],
    outputs: source.outputs,
    use(name, ...kinds) {
      const column = available.get(name);
      const refusal = source.forbidden.get(name);
      if (!column && refusal) throw new LeakError(`"${name}" ${refusal}, so it cannot be an input.`);
      if (!column)
        throw new GraphError(`There is no column "${name}". The columns are: ${listed([...available.keys()], 30)}.`);
      if (kinds.length > 0 && !kinds.includes(column.kind))
        throw new GraphError(`"${name}" is ${column.kind}, but must be ${kinds.join(" or ")}.`);
      return name;
    },
  };

  const scope = operator.scopeOf?.(parsed.data as never) ?? operator.scope;
  const readsLabel = scope === "label-reading";
  const labelScope = source.time ? "earlier-rows" : "other-folds";
  const ownScope = ({ "row-local": "same-row", "label-free": "all-rows", "label-reading": labelScope } as const)[scope];
  const made = operator.columns?.(parsed.data as never, inputs) ?? [];
  const columns = made.map(({ name, kind, from }): FeatureColumn => {
    const parents = from.flatMap((each) => available.get(each) ?? []);
    if (parents.length === 0) throw new LeakError(`"${name}" has no lineage: name the columns that it is made from.`);
    const scopes = [ownScope, ...parents.map(({ timeScope }) => timeScope)];
    return {
      name,
      kind,
      sources: uniq(parents.flatMap(({ sources }) => sources)),
      readsLabel: readsLabel || parents.some((parent) => parent.readsLabel),
      timeScope: TIME_SCOPES.findLast((scope) => scopes.includes(scope)) ?? "same-row",
    };
  });
  byName(columns);

  const params = operator.lower?.(parsed.data as never, inputs) ?? parsed.data;
  const isRecounted = Boolean(source.countsEarlierRows && !readsLabel && operator.countsRows?.(parsed.data as never));
  const identity = [
    source.fingerprint,
    node.type,
    params,
    isRecounted ? "earlier-rows" : scope,
    inputNodes.map(({ key }) => key),
  ];
  return {
    ...node,
    params,
    key: createHash("sha256").update(JSON.stringify(identity)).digest("hex").slice(0, 20),
    readsLabel,
    perFold: readsLabel || isRecounted || inputNodes.some(({ perFold }) => perFold),
    columns: operator.output === "table" ? source.columns.map(ownColumn) : columns,
  };
}

const ownColumn = ({ name, kind }: Source["columns"][number]): FeatureColumn => ({
  name,
  kind,
  sources: [name],
  readsLabel: false,
  timeScope: "same-row",
});
