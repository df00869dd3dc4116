import { range } from "es-toolkit/math";
import { z } from "zod";
import { at, listed } from "../core/lists.js";
import { DATA, type Graph, type GraphNode, isModel, node, nodeSchema, upstream } from "./graph.js";
import { GraphError } from "./operator.js";

const id = z.string().min(1);

/** The typed edits of a graph that ends in one model. */
export const patchSchema = z.discriminatedUnion("op", [
  /** The given params replace those of the same name. */
  z.object({ op: z.literal("replace_params"), id, params: z.record(z.string(), z.unknown()) }),
  /** Features go to the model, unless they only feed a later node. A model takes the old one's place. */
  z.object({ op: z.literal("add_node"), node: nodeSchema }),
  z.object({ op: z.literal("remove_node"), id }),
  z.object({ op: z.literal("rewire"), id, inputs: z.array(id) }),
  /** The model under several seeds, and their mean, in one step. */
  z.object({ op: z.literal("bag_node"), seeds: z.int().min(2).max(10) }),
  /** A whole solution on the table's own columns, in place of the graph. */
  z.object({ op: z.literal("write_script"), type: id, code: z.string().min(1) }),
  z.object({
    op: z.literal("register_feature"),
    name: id,
    code: z.string(),
    columns: z.array(z.string()),
    outputs: z.record(z.string(), z.enum(["number", "category"])),
    readsLabel: z.boolean().default(false),
  }),
]);
export type Patch = z.infer<typeof patchSchema>;

export const endOf = (graph: Graph): GraphNode => at(graph, graph.length - 1);

/** The model of a graph; of a seed bag, its first. */
export function modelOf(graph: Graph): GraphNode {
  const model = graph.find(isModel);
  if (!model) throw new GraphError("The graph has no model.");
  return model;
}

/** Only a script takes the table itself. */
export const isScript = (graph: Graph): boolean => modelOf(graph).inputs.includes(DATA.id);

function existing(graph: Graph, wanted: string): GraphNode {
  const found = graph.find((each) => each.id === wanted);
  if (found) return found;
  throw new GraphError(
    `There is no node "${wanted}". The nodes are: ${listed(
      graph.map((each) => each.id),
      30,
    )}.`,
  );
}

const changed = (graph: Graph, target: GraphNode, change: Partial<GraphNode>): Graph =>
  graph.map((each) => (each === target ? { ...each, ...change } : each));

function withNode(graph: Graph, added: GraphNode, fresh: Set<string>): Graph {
  const model = modelOf(graph);
  if (graph.some((each) => each.id === added.id)) throw new GraphError(`The id "${added.id}" is taken.`);
  if (isModel(added))
    return [
      ...graph.filter((each) => each !== model),
      { ...added, inputs: added.inputs.length > 0 ? added.inputs : model.inputs },
    ];
  if (!added.type.startsWith("features."))
    throw new GraphError(`Only features and models can be added, not ${added.type}.`);
  fresh.add(added.id);
  const inputs = [...model.inputs.filter((input) => !(fresh.has(input) && added.inputs.includes(input))), added.id];
  return [
    { ...added, inputs: added.inputs.length > 0 ? added.inputs : [DATA.id] },
    ...changed(graph, model, { inputs }),
  ];
}

function withoutNode(graph: Graph, removed: GraphNode): Graph {
  if (isModel(removed) || removed.id === DATA.id)
    throw new GraphError(`"${removed.id}" cannot be removed. To change the model, add another.`);
  // A feature cannot outlive its input, but the model just does without it.
  const gone = new Set(
    graph.filter((each) => !isModel(each) && upstream(graph, each.id).includes(removed)).map((each) => each.id),
  );
  return graph
    .filter((each) => !gone.has(each.id))
    .map((each) => ({ ...each, inputs: each.inputs.filter((input) => !gone.has(input)) }));
}

function applyOne(graph: Graph, patch: Exclude<Patch, { op: "bag_node" }>, fresh: Set<string>): Graph {
  switch (patch.op) {
    case "replace_params":
      return changed(graph, existing(graph, patch.id), {
        params: { ...existing(graph, patch.id).params, ...patch.params },
      });
    case "add_node":
      return withNode(graph, patch.node, fresh);
    case "remove_node":
      return withoutNode(graph, existing(graph, patch.id));
    case "rewire":
      return changed(graph, existing(graph, patch.id), { inputs: patch.inputs });
    case "write_script":
      return [DATA, node("written", patch.type, [DATA.id], { code: patch.code })];
    case "register_feature": {
      const { name, outputs, op: _, ...params } = patch;
      const declared = Object.entries(outputs).map(([column, kind]) => ({ name: column, kind }));
      return withNode(graph, node(name, "features.code", [DATA.id], { ...params, outputs: declared }), fresh);
    }
  }
}

/** A new graph, in order and with nothing that does not lead to its end. A bag is undone before any other edit. */
export function applyPatches(graph: Graph, patches: readonly Patch[]): Graph {
  const fresh = new Set<string>();
  let edited: Graph = upstream(graph, modelOf(graph).id);
  for (const patch of patches) if (patch.op !== "bag_node") edited = applyOne(edited, patch, fresh);
  const model = modelOf(edited);
  for (const input of edited.flatMap(({ inputs }) => inputs)) existing(edited, input);
  const ordered = upstream(edited, model.id);

  const seeds = patches.findLast((patch) => patch.op === "bag_node")?.seeds;
  if (seeds === undefined) return ordered;
  const copies = range(seeds - 1).map((copy) => ({
    ...model,
    id: `${model.id}_seed_${copy + 2}`,
    params: { ...model.params, seed: Number(model.params.seed ?? 0) + 101 * (copy + 1) },
  }));
  return [
    ...ordered,
    ...copies,
    node(
      `${model.id}_bag`,
      "ensemble.seed_bag",
      [model, ...copies].map((each) => each.id),
    ),
  ];
}

const brief = (value: unknown): string => JSON.stringify(value)?.replace(/^(.{300}).+$/s, "$1…") ?? "default";

/** What changed, a line for each node or param, in the manner of a diff. */
export function diffOf(before: Graph, after: Graph): string[] {
  const [old, now] = [new Map(before.map((each) => [each.id, each])), new Set(after.map((each) => each.id))];
  const edits = after.flatMap((each) => {
    const was = old.get(each.id);
    if (!was) return [`+ ${each.id} ${each.type} ${brief(each.params)}`];
    const params = Object.entries(each.params).filter(
      ([name, value]) => JSON.stringify(was.params[name]) !== JSON.stringify(value),
    );
    return [
      ...params.map(([name, value]) => `~ ${each.id}.${name}: ${brief(was.params[name])} → ${brief(value)}`),
      ...(was.inputs.join() === each.inputs.join() ? [] : [`~ ${each.id} takes ${each.inputs.join(", ")}`]),
    ];
  });
  return [...before.filter((each) => !now.has(each.id)).map((each) => `- ${each.id} ${each.type}`), ...edits];
}
