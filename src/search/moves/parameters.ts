import type { Shape } from "../../competition/shape.js";
import { CATALOGUE, familyOf } from "../../families/index.js";
import type { GraphNode, Params } from "../../solution/graph.js";
import { modelOf } from "../../solution/patches.js";
import { rounded, type Variant, variant } from "../../solution/variants.js";
import type { SearchParts } from "../parts.js";
import type { Move, Position } from "../search.js";

const paramsOf = ({ type, params }: GraphNode): Params => CATALOGUE.get(type)?.params.parse(params) ?? params;

function featureVariants(feature: GraphNode): (Variant | false)[] {
  const { smoothing, components } = paramsOf(feature);
  const isSmoothed = typeof smoothing === "number";
  return [
    isSmoothed && variant("Rare levels need stronger smoothing.", { smoothing: rounded(4 * smoothing) }),
    isSmoothed && variant("The means are smoothed too much.", { smoothing: rounded(smoothing / 4) }),
    typeof components === "number" &&
      variant("More components keep more of the signal.", { components: 2 * components }, 1.5),
  ];
}

/** Those that any model has, then its family's own. */
function modelVariants(model: GraphNode, shape: Shape): (Variant | false)[] {
  const { maxRows, logTarget } = paramsOf(model);
  return [
    typeof maxRows === "number" &&
      variant("The rows left out of its sample hold more to learn.", { maxRows: null }, shape.rows / maxRows),
    shape.isSkewed && variant("The other scale of the target suits this model better.", { logTarget: !logTarget }),
    ...(familyOf(model).variants?.(model.params, shape) ?? []),
  ];
}

/** One change at a time to the target node's params, then to the model's. */
export async function* parameterMoves(
  { context }: SearchParts,
  { graph, target, seconds }: Position,
): AsyncGenerator<Move> {
  const model = modelOf(graph);
  for (const node of [...graph.filter((each) => each.id === target && each !== model), model]) {
    const variants = node === model ? modelVariants(model, context.shape) : featureVariants(node);
    for (const { hypothesis, params, cost } of variants.filter((each) => each !== false))
      if (cost * seconds.parent < seconds.most)
        yield { hypothesis, patches: [{ op: "replace_params", id: node.id, params }] };
  }
}
