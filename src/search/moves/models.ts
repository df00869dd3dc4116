import { bestOfEachFamily } from "../../modelling/blending.js";
import type { Modeller } from "../../modelling/modeller.js";
import { suitsBins } from "../../modelling/portfolio.js";
import { sortBy } from "../../run/lists.js";
import { missingFrom, node } from "../../solution/graph.js";
import { endOf, modelOf } from "../../solution/patches.js";
import type { Move, Position } from "../search.js";
import { add } from "./screened.js";

/** Their fields are chosen for them, so other models' features would not do. */
export const PARTICULAR = ["model.fm", "model.deepfm", "model.multitask", "model.linear"];

/** Drafts that are unlikely to lead, but likely to err where the leaders do not. */
function* contrasts({ bench, lab }: Modeller, { graph, seconds }: Position): Generator<Move> {
  const { ledger, shape, competition, settings } = bench;
  const plain = ledger.scoredModels().find(({ id }) => id === "baseline")?.loss ?? Infinity;
  if (competition.task.group || plain > (1 + settings.search.moves.behind) * (lab.reference?.loss ?? 0)) return;
  const { base } = lab.sets;

  const bins = suitsBins(shape);
  const variants: [family: string, hypothesis: string, params: Record<string, unknown> | false][] = [
    [
      "mlp",
      "A network on the plain columns finds interactions of its own.",
      bins ? { bins: 16, seed: 1 } : { seed: 1 },
    ],
    ["kernel", "A kernel on the plain columns, in bins, measures likeness differently.", bins && { bins: 12 }],
    [
      "lightgbm",
      "Trees with a line in each leaf follow trends that steps cannot.",
      {
        linearLeaves: true,
        leaves: 15,
        minLeaf: 40,
        columnShare: 0.6,
        learningRate: 0.06,
        rounds: 600,
        pathSmoothing: 0,
      },
    ],
  ];
  const trained = bestOfEachFamily(
    sortBy(ledger.scoredModels(), ({ loss }) => loss).filter(({ stage }) => stage === "train"),
  );
  for (const [family, hypothesis, params] of variants) {
    const model = trained.find((each) => each.family === family);
    if (!params || !model || model.seconds > seconds.most) continue;
    const own = modelOf(ledger.graphOf(model.id));
    const draft = node("draft", own.type, base.outputs, { ...own.params, ...params });
    yield { hypothesis, patches: add(...missingFrom(graph, base.nodes), draft) };
  }
}

/** Drafts: the contrasts, then each other family's best settings on this graph's features. */
export async function* swapMoves(modeller: Modeller, position: Position): AsyncGenerator<Move> {
  yield* contrasts(modeller, position);
  const [{ bench, lab }, { graph, parent, seconds }] = [modeller, position];
  const model = modelOf(graph);
  const ranked = sortBy(bench.ledger.scoredModels(), ({ loss }) => loss);
  const own = ranked.find(({ id }) => id === parent.id)?.loss ?? 0;
  // What helps the quick model reaches the leaders as a transfer.
  for (const rival of PARTICULAR.includes(model.type) || lab.isYardstick(model) ? [] : bestOfEachFamily(ranked)) {
    const theirs = modelOf(bench.ledger.graphOf(rival.id));
    const isUseless =
      theirs.type === model.type || PARTICULAR.includes(theirs.type) || theirs.inputs.join() === model.inputs.join();
    // A family that is far behind on other features will not catch up on these.
    const isBehind = rival.loss > (1 + bench.settings.search.moves.behind) * own;
    if (isUseless || isBehind || rival.seconds > seconds.most) continue;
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
