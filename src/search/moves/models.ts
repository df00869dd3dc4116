import { sortBy } from "../../core/lists.js";
import { familyOf } from "../../families/index.js";
import { missingFrom, node } from "../../solution/graph.js";
import { endOf, modelOf } from "../../solution/patches.js";
import { BASELINE_ID } from "../../training/baseline.js";
import { bestOfEachFamily } from "../../training/leaderboard.js";
import type { SearchParts } from "../parts.js";
import type { Move, Position } from "../search.js";
import { add } from "./screened.js";

/** Drafts on the plain columns, each of them a family's own idea of how to err where the leaders do not. */
function* contrasts({ context, baseline, features }: SearchParts, { graph, seconds }: Position): Generator<Move> {
  const { ledger, shape, settings } = context;
  const plain = ledger.scoredModels().find(({ id }) => id === BASELINE_ID)?.loss ?? Infinity;
  if (shape.isRanking || plain > (1 + settings.search.moves.behind) * (baseline.scored?.loss ?? 0)) return;
  const { base } = features.sets;
  const trained = sortBy(ledger.scoredModels(), ({ loss }) => loss).filter(({ stage }) => stage === "train");
  // The further a family is from the leader's, the more its errors differ.
  for (const model of bestOfEachFamily(trained).reverse()) {
    const own = modelOf(ledger.graphOf(model.id));
    const contrast = familyOf(own).contrast?.(shape);
    if (!contrast || model.seconds > seconds.most) continue;
    const draft = node("draft", own.type, base.outputs, { ...own.params, ...contrast.params });
    yield { hypothesis: contrast.hypothesis, patches: add(...missingFrom(graph, base.nodes), draft) };
  }
}

/** Drafts: the contrasts, then each other family's best settings on this graph's features. */
export async function* swapMoves(parts: SearchParts, position: Position): AsyncGenerator<Move> {
  yield* contrasts(parts, position);
  const [{ ledger, settings }, { graph, parent, seconds, rules }] = [parts.context, position];
  const model = modelOf(graph);
  if (!rules.lendsFeatures || !familyOf(model).sharesFeatures) return;
  const ranked = sortBy(ledger.scoredModels(), ({ loss }) => loss);
  const own = ranked.find(({ id }) => id === parent.id)?.loss ?? 0;
  for (const rival of bestOfEachFamily(ranked)) {
    const theirs = modelOf(ledger.graphOf(rival.id));
    const isUseless =
      theirs.type === model.type || !familyOf(theirs).sharesFeatures || theirs.inputs.join() === model.inputs.join();
    // A family that is far behind on other features will not catch up on these.
    const isBehind = rival.loss > (1 + settings.search.moves.behind) * own;
    if (isUseless || isBehind || rival.seconds > seconds.most) continue;
    yield {
      hypothesis: `${rival.family} has not seen these features, and errs differently.`,
      patches: [{ op: "add_node", node: node("draft", theirs.type, [], theirs.params) }],
    };
  }
}

export async function* bagMoves({ context }: SearchParts, { graph, seconds }: Position): AsyncGenerator<Move> {
  const seeds = context.settings.search.bagSeeds;
  const model = modelOf(graph);
  if (familyOf(model).isRandom && endOf(graph) === model && (seeds - 1) * seconds.parent < seconds.most)
    yield { hypothesis: "The mean over seeds has less variance.", patches: [{ op: "bag_node", seeds }] };
}
