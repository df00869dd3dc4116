import type { Modeller } from "../../modelling/modeller.js";
import { at, listed, sortBy, unique } from "../../run/lists.js";
import { type Graph, upstream } from "../../solution/graph.js";
import { modelOf, type Patch } from "../../solution/patches.js";
import type { Move, Position } from "../search.js";
import { PARTICULAR } from "./models.js";

/** The patches that do to `graph`'s features what took `before` to `after`. */
export function carried(before: Graph, after: Graph, graph: Graph): Patch[] {
  const [old, now, model] = [modelOf(before).inputs, modelOf(after).inputs, modelOf(graph)];
  const gained = now.filter((id) => !old.includes(id));
  const inputs = unique([...model.inputs.filter((id) => now.includes(id) || !old.includes(id)), ...gained]);
  const missing = upstream(after, ...gained).filter(({ id }) => !graph.some((own) => own.id === id));
  return [...missing.map((node): Patch => ({ op: "add_node", node })), { op: "rewire", id: model.id, inputs }];
}

/** The features that other branches have gained by, those of the greatest gain first. */
export function transferMoves({ bench: { ledger } }: Modeller, { tree, parent, graph }: Position): Move[] {
  if (PARTICULAR.includes(modelOf(graph).type)) return [];
  const home = at(tree.pathTo(parent), 0);
  const lossOf = (id: string) => ledger.scoredModels().find((model) => model.id === id)?.loss ?? Number.NaN;
  const finds = tree.steps
    .filter(({ verdict, moveClass }) => verdict === "accepted" && moveClass === "features")
    .map((step) => ({ step, root: at(tree.pathTo(step), 0) }))
    .filter(({ step, root }) => root.id !== home.id && lossOf(step.id) < lossOf(root.id));
  const ranked = sortBy(finds, ({ step, root }) => lossOf(step.id) / lossOf(root.id));
  // A branch's best holds what its other gains found.
  return ranked
    .filter((find) => ranked.find(({ root }) => root.id === find.root.id) === find)
    .map(({ step, root }) => {
      const [before, after] = [ledger.graphOf(root.id), ledger.graphOf(step.id)];
      const [old, now] = [modelOf(before).inputs, modelOf(after).inputs];
      const changed = [...now.filter((id) => !old.includes(id)), ...old.filter((id) => !now.includes(id))];
      return {
        hypothesis: `The change of ${listed(changed, 3)} that helped ${root.id} helps here too.`,
        patches: carried(before, after, graph),
      };
    });
}
