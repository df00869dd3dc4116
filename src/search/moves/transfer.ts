import { uniq, uniqBy } from "es-toolkit/array";
import { at, listed, sortBy } from "../../core/lists.js";
import { familyOf } from "../../families/index.js";
import { type Graph, missingFrom, upstream } from "../../solution/graph.js";
import { modelOf, type Patch } from "../../solution/patches.js";
import type { SearchParts } from "../parts.js";
import type { Move, Position } from "../search.js";
import { add } from "./screened.js";

function changedInputs(before: Graph, after: Graph): { gained: string[]; lost: string[] } {
  const [old, now] = [modelOf(before).inputs, modelOf(after).inputs];
  return { gained: now.filter((id) => !old.includes(id)), lost: old.filter((id) => !now.includes(id)) };
}

/** The patches that do to `graph`'s features what took `before` to `after`, and the inputs that this changes. */
export function carried(before: Graph, after: Graph, graph: Graph): { patches: Patch[]; changed: string[] } {
  const [{ gained, lost }, model] = [changedInputs(before, after), modelOf(graph)];
  const inputs = uniq([...model.inputs.filter((id) => !lost.includes(id)), ...gained]);
  const added = add(...missingFrom(graph, upstream(after, ...gained)));
  return { patches: [...added, { op: "rewire", id: model.id, inputs }], changed: [...gained, ...lost] };
}

/** The features that other branches have gained by, those of the greatest gain first. */
export function transferMoves({ context: { ledger } }: SearchParts, { tree, parent, graph }: Position): Move[] {
  if (!familyOf(modelOf(graph)).sharesFeatures) return [];
  const home = at(tree.pathTo(parent), 0);
  const losses = new Map(ledger.scoredModels().map(({ id, loss }) => [id, loss]));
  const lossOf = (id: string) => losses.get(id) ?? Number.NaN;
  const finds = tree.steps
    .filter(({ verdict, moveClass }) => verdict === "accepted" && moveClass === "features")
    .map((step) => ({ step, root: at(tree.pathTo(step), 0) }))
    .filter(({ step, root }) => root.id !== home.id && lossOf(step.id) < lossOf(root.id));
  const ranked = sortBy(finds, ({ step, root }) => lossOf(step.id) / lossOf(root.id));
  // A branch's best holds what its other gains found.
  return uniqBy(ranked, ({ root }) => root.id).map(({ step, root }) => {
    const { patches, changed } = carried(ledger.graphOf(root.id), ledger.graphOf(step.id), graph);
    return { hypothesis: `The change of ${listed(changed, 3)} that helped ${root.id} helps here too.`, patches };
  });
}
