import { sortBy } from "../../core/lists.js";
import type { MoveClass } from "../../execution/search-step.js";
import { featureMoves } from "../../search/moves/features.js";
import { bagMoves, swapMoves } from "../../search/moves/models.js";
import { parameterMoves } from "../../search/moves/parameters.js";
import { pruningMoves } from "../../search/moves/pruning.js";
import { transferMoves } from "../../search/moves/transfer.js";
import type { Explorer, Move, Position } from "../../search/search.js";
import { modelOf } from "../../solution/patches.js";
import type { Modeller } from "../modeller.js";

const MOVES: Record<MoveClass, (modeller: Modeller, position: Position) => AsyncGenerator<Move>> = {
  features: featureMoves,
  pruning: pruningMoves,
  parameters: parameterMoves,
  "model swap": swapMoves,
  ensembling: bagMoves,
};

/** Gains that are each too small to show may show together. */
function combination({ tree, parent }: Position, most: number): Move | undefined {
  const misses = tree
    .nearMisses(parent)
    .filter(({ hypothesis }) => !hypothesis.startsWith("Together"))
    .slice(0, most);
  if (misses.length < 2) return undefined;
  return {
    hypothesis: `Together these may clear the bar: ${misses.map(({ hypothesis }) => hypothesis).join(" ")}`,
    patches: misses.flatMap(({ patches }) => patches),
  };
}

export function builtInExplorer(modeller: Modeller): Explorer {
  // Kept between iterations, since screening a node's residuals is not free.
  const begun = new Map<string, AsyncGenerator<Move>>();
  const claimed = new Set<string>();
  const claim = (position: Position, move: Move | undefined): move is Move => {
    const name = JSON.stringify([position.parent.id, move?.patches]);
    const isRefuted = position.tree
      .pathTo(position.parent)
      .some((step) =>
        position.tree
          .childrenOf(step.id)
          .some((child) => child.verdict === "rejected" && child.hypothesis === move?.hypothesis),
      );
    if (!move || isRefuted || claimed.has(name) || !position.isNew(move.patches)) return false;
    claimed.add(name);
    return true;
  };
  return {
    author: "built-in",
    async propose(position) {
      // A move from the bag's own parent tests the same idea at a fraction of the cost.
      if (position.parent.verdict === "bagged") return undefined;
      const together = combination(position, modeller.context.settings.search.combined);
      const proven = [...transferMoves(modeller, position), together].find((move) => claim(position, move));
      if (proven) return proven;
      const classes = position.classes.filter((name) => position.rules.classes.includes(name));
      // A bag is wasted when its model is then improved on, so it waits for the other moves or for the clock.
      const isEarly = position.progress < modeller.context.settings.search.bagAfter;
      for (const moveClass of sortBy(classes, (name) => Number(isEarly && name === "ensembling"))) {
        const name = JSON.stringify([position.parent.id, moveClass, moveClass === "parameters" && position.target]);
        const moves = begun.get(name) ?? MOVES[moveClass](modeller, position);
        begun.set(name, moves);
        for (let next = await moves.next(); !next.done; next = await moves.next())
          if (claim(position, next.value)) return next.value;
      }
      return undefined;
    },
    async repair({ graph }, broken, { cause }, attempt) {
      if (cause !== "memory") return undefined;
      const maxRows = Math.ceil(modeller.context.shape.rows / 2 ** attempt);
      return {
        ...broken,
        patches: [
          { op: "replace_params", id: modelOf(graph).id, params: { maxRows } },
          ...broken.patches.slice(attempt > 1 ? 1 : 0),
        ],
      };
    },
  };
}
