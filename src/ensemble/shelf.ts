import { uniqBy } from "es-toolkit/array";
import { FILES } from "../core/run-folder.js";
import type { ScoredModel } from "../execution/ledger.js";
import { node, upstream } from "../solution/graph.js";
import type { Context } from "../training/context.js";
import type { Solution } from "./publisher.js";
import { withoutRefit } from "./refit.js";

/** About 200 MB. */
const MOST_VALUES = 50_000_000;

/** An id may come from an author, and must not name another folder. */
export const shelfName = (id: string): string => id.replace(/[^\w.-]+/g, "_");

/** Keeps models' predictions for a later `blend`: the solution's members, and as many others as there is room for. */
export async function shelve(
  context: Context,
  ranked: readonly ScoredModel[],
  { ensemble, foldModels }: Solution,
): Promise<void> {
  const {
    scheduler,
    ledger,
    folder,
    shape,
    budget,
    competition: { rows },
  } = context;
  const room = Math.floor(MOST_VALUES / ((shape.rows + shape.testRows) * shape.outputs));
  const ids = uniqBy([...Object.keys(ensemble.members), ...ranked.slice(0, room).map(({ id }) => id)], shelfName);
  const graph = upstream([...ledger.nodes(), node("", "ensemble.blend", ids)], "");
  const input = {
    folder: folder.path(FILES.shelf),
    names: ids.map(shelfName),
    ownRows: rows.train - rows.outside,
    foldModels: { ...withoutRefit(context, { graph }), ...foldModels },
  };
  await scheduler.job("shelve", scheduler.check(graph, "predictions"), input, budget.urgently("trust"));
}
