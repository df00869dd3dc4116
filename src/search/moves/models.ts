import { bestOfEachFamily } from "../../modelling/blending.js";
import type { Modeller } from "../../modelling/modeller.js";
import { sortBy } from "../../run/lists.js";
import { node } from "../../solution/graph.js";
import { endOf, modelOf } from "../../solution/patches.js";
import type { Move, Position } from "../search.js";

/** Their fields are chosen for them, so other models' features would not do. */
export const PARTICULAR = ["model.fm", "model.deepfm", "model.multitask", "model.linear"];
/** A family this far behind on other features will not catch up on these. */
const BEHIND = 1.12;

/** Drafts: each other family's best settings, on this graph's features. */
export async function* swapMoves({ bench }: Modeller, { graph, parent, seconds }: Position): AsyncGenerator<Move> {
  const model = modelOf(graph);
  const ranked = sortBy(bench.ledger.scoredModels(), ({ loss }) => loss);
  const own = ranked.find(({ id }) => id === parent.id)?.loss ?? 0;
  for (const rival of PARTICULAR.includes(model.type) ? [] : bestOfEachFamily(ranked)) {
    const theirs = modelOf(bench.ledger.graphOf(rival.id));
    const isUseless =
      theirs.type === model.type || PARTICULAR.includes(theirs.type) || theirs.inputs.join() === model.inputs.join();
    if (isUseless || rival.loss > BEHIND * own || rival.seconds > seconds.most) continue;
    yield {
      hypothesis: `${rival.family} has not seen these features, and errs differently.`,
      patches: [{ op: "add_node", node: node("draft", theirs.type, [], theirs.params) }],
    };
  }
}

export async function* bagMoves({ bench }: Modeller, { graph, seconds }: Position): AsyncGenerator<Move> {
  const seeds = bench.settings.search.bagSeeds;
  const isRandom = !["model.linear", "model.code"].includes(modelOf(graph).type);
  if (isRandom && endOf(graph) === modelOf(graph) && (seeds - 1) * seconds.parent < seconds.most) {
    yield { hypothesis: "The mean over seeds has less variance.", patches: [{ op: "bag_node", seeds }] };
  }
}
