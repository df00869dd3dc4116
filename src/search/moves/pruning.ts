import { percent } from "../../core/format.js";
import { sortBy } from "../../core/lists.js";
import type { SearchParts } from "../parts.js";
import type { Move, Position } from "../search.js";

/** Takes out what the ablation, or the model's own importances, show to be idle or harmful. */
export async function* pruningMoves(
  { context, baseline }: SearchParts,
  { graph, parent, evidence }: Position,
): AsyncGenerator<Move> {
  const { negligible, thinnedFrom } = context.settings.search.moves;
  const idle = sortBy(
    evidence.filter(({ share }) => share < negligible),
    ({ share }) => share,
  );
  if (idle.length > 1)
    yield {
      hypothesis: "The nodes that contribute nothing only add noise.",
      patches: idle.map(({ node }) => ({ op: "remove_node", id: node })),
    };
  for (const { node, share } of idle.filter((each) => each.share < 0)) {
    yield {
      hypothesis: `${node} does harm: the baseline's loss is ${percent(-share, 2)} lower without it.`,
      patches: [{ op: "remove_node", id: node }],
    };
  }

  const own = context.ledger.scoredModels().find(({ id }) => id === parent.id)?.importance ?? {};
  const importance = Object.keys(own).length > 0 ? own : (baseline.scored?.importance ?? {});
  for (const { id, type, params } of graph) {
    const columns = type === "features.columns" ? (params.columns as string[]) : [];
    if (columns.length < thinnedFrom) continue;
    const strongest = new Set(
      sortBy(columns, (name) => -(importance[name] ?? 0)).slice(0, Math.ceil(0.65 * columns.length)),
    );
    yield {
      hypothesis: "The weakest third of the columns only adds noise.",
      patches: [{ op: "replace_params", id, params: { columns: columns.filter((name) => strongest.has(name)) } }],
    };
  }
}
