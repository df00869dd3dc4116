import type { Modeller } from "../../modelling/modeller.js";
import { suitsBins } from "../../modelling/portfolio.js";
import { isBoosted } from "../../modelling/sizing.js";
import { CATALOGUE } from "../../solution/catalogue.js";
import type { GraphNode } from "../../solution/graph.js";
import { modelOf } from "../../solution/patches.js";
import type { Move, Position } from "../search.js";

type Params = Record<string, unknown>;
/** A hypothesis, the params that it changes, and what it does to the cost of a fit. */
type Variant = [hypothesis: string, params: Params, cost?: number];

const paramsOf = ({ type, params }: GraphNode): Params => CATALOGUE.get(type)?.params.parse(params) ?? params;

function scaled(own: Params, name: string, factor: number, hypothesis: string, cost = 1): Variant[] {
  if (typeof own[name] !== "number") return [];
  const value = own[name] * factor;
  return [
    [
      hypothesis,
      {
        [name]:
          Number.isInteger(own[name]) && name !== "l2" && !name.endsWith("Share")
            ? Math.round(value)
            : Number(value.toPrecision(3)),
      },
      cost,
    ],
  ];
}

function featureVariants(own: Params): Variant[] {
  return [
    ...scaled(own, "smoothing", 4, "Rare levels need stronger smoothing."),
    ...scaled(own, "smoothing", 0.25, "The means are smoothed too much."),
    ...scaled(own, "components", 2, "More components keep more of the signal.", 1.5),
  ];
}

function modelVariants(model: GraphNode, own: Params, { bench }: Modeller): Variant[] {
  const { shape } = bench;
  const rounds = Number(own.rounds);
  const slower = { learningRate: Number((Number(own.learningRate) / 2).toPrecision(2)), rounds: 2 * rounds };
  const only = (condition: boolean, ...variant: Variant): Variant[] => (condition ? [variant] : []);
  return [
    ...only(
      own.maxRows !== null,
      "The rows left out of its sample hold more to learn.",
      { maxRows: null },
      shape.rows / Number(own.maxRows),
    ),
    ...only(isBoosted(model) && Number(own.learningRate) > 0.03, "Smaller steps overshoot less.", slower, 2),
    ...only(!isBoosted(model) && rounds < 250, "It was cut short by the clock.", { rounds: 3 * rounds }, 3),
    ...only(
      Number(own.centres) < Math.min(5000, shape.rows),
      "More centres bring the fit nearer the exact one.",
      { centres: 2 * Number(own.centres) },
      4,
    ),
    ...only(
      model.type === "model.catboost" && own.combinations === 1,
      "Pairs of categories matter.",
      { combinations: 2 },
      2,
    ),
    ...only(shape.isSkewed, "The other scale of the target suits this model better.", { logTarget: !own.logTarget }),
    ...only(isBoosted(model) && !shape.hasClasses, "Outlying labels should count for a different amount.", {
      loss: own.loss === "huber" ? "l2" : "huber",
    }),
    ...only(
      model.type === "model.linear" && !own.bins && suitsBins(shape),
      "Each number acts along a curve, not a line.",
      { bins: 16 },
      2,
    ),
    ...scaled(own, "columnShare", 0.5, "Fewer columns to a split make the trees differ more."),
    ...only(
      typeof own.extraTrees === "boolean",
      "Random split points change how smooth the fit is.",
      { extraTrees: !own.extraTrees },
      1.5,
    ),
    ...scaled(own, "leaves", 2.5, "Larger trees reach deeper interactions.", 1.6),
    ...scaled(own, "leaves", 0.4, "Smaller trees overfit less."),
    ...only(
      typeof own.depth === "number",
      "More depth reaches deeper interactions.",
      { depth: Number(own.depth) + (isBoosted(model) ? 2 : 1) },
      2,
    ),
    ...only(own.maxBins === 255, "Finer bins separate close values.", { maxBins: 1023 }, 1.5),
    ...scaled(own, "minLeaf", 0.3, "Smaller leaves fit sharper detail.", 1.3),
    ...scaled(own, "l2", 4, "It needs a stronger penalty."),
    ...scaled(own, "l2", 0.25, "It is penalised too much."),
    ...scaled(own, "bandwidth", 0.3, "A narrower kernel fits sharper detail."),
    ...scaled(own, "factors", 2, "More factors hold more kinds of taste.", 2),
  ];
}

/** One change at a time to the target node's params, then to the model's. */
export async function* parameterMoves(modeller: Modeller, { graph, target, seconds }: Position): AsyncGenerator<Move> {
  const model = modelOf(graph);
  const aimed = graph
    .filter((each) => each.id === target && each !== model)
    .flatMap((each) => featureVariants(paramsOf(each)).map((variant) => ({ id: each.id, variant })));
  const own = modelVariants(model, paramsOf(model), modeller);
  for (const { id, variant } of [...aimed, ...own.map((each) => ({ id: model.id, variant: each }))]) {
    const [hypothesis, params, cost = 1] = variant;
    if (cost * seconds.parent < seconds.most) yield { hypothesis, patches: [{ op: "replace_params", id, params }] };
  }
}
