import { percent } from "../core/format.js";
import type { JobResult } from "../execution/jobs.js";
import type { Difference } from "../execution/search-step.js";
import { type Graph, node, upstream } from "../solution/graph.js";
import { endOf } from "../solution/patches.js";
import type { FitContext } from "./context.js";

export type Comparison = JobResult<"compare">;

/** In standard errors of the difference between the two gains. */
const FLATTERY_SIGMAS = 3;

export const differenceText = ({ gain, sigma }: Difference): string => `${percent(gain, 2)} ± ${percent(sigma, 2)}`;

/** Row by row: a candidate against its parent, and a blend with it against that blend without. */
export function compare(
  { scheduler, budget }: FitContext,
  candidate: Graph,
  parent: Graph,
  blend: Graph = parent,
): Promise<Comparison> {
  const roles = { candidate: endOf(candidate).id, parent: endOf(parent).id, blend: endOf(blend).id };
  const all = upstream(
    [...candidate, ...parent, ...blend, node("compared", "ensemble.blend", Object.values(roles))],
    "compared",
  );
  return scheduler.job("compare", scheduler.check(all, "predictions"), roles, budget.urgently("scoring"));
}

/** Whether an LLM has had a script's output, and so may know some rows' labels. */
export const hasSeenRows = ({ ledger }: Pick<FitContext, "ledger">): boolean => ledger.all("rows_shown").length > 0;

/** Why a gain is put down to the rows that its author has seen, if it is. */
export function flattery({ shown, aside }: Pick<Comparison, "shown" | "aside">): string | undefined {
  const excess = shown.gain - aside.own.gain;
  if (!(shown.gain > 0 && excess > FLATTERY_SIGMAS * Math.hypot(shown.sigma, aside.own.sigma))) return undefined;
  return `It gains ${differenceText(shown)} on the rows that you were shown, but ${differenceText(aside.own)} on those kept aside. It has learned single rows, not a pattern.`;
}

/** Why an LLM's model cannot be believed beside a rival, going by the rows that it never saw. */
export async function doubtOfSeenRows(context: FitContext, graph: Graph, rival: string | undefined) {
  if (!hasSeenRows(context) || rival === undefined) return undefined;
  return flattery(await compare(context, graph, context.ledger.graphOf(rival)));
}
