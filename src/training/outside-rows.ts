import { sortBy } from "../core/lists.js";
import type { Outcome, OutsideUse, Scored } from "../execution/events.js";
import { JobFailure } from "../execution/jobs.js";
import type { Graph, Params } from "../solution/graph.js";
import { endOf } from "../solution/patches.js";
import { compare } from "./comparison.js";
import type { FitContext } from "./context.js";

/** What every model is to do with the rows of `--extra-train`. */
export function outsideParams({ ledger }: Pick<FitContext, "ledger">): Params {
  const use = ledger.current("outside_rows_measured").at(-1)?.use ?? "plain";
  return use === "plain" ? {} : { outsideRows: use };
}

/** Fits the baseline with the outside rows marked, and without them, and records the best of the three. */
export async function measureOutsideRows(
  context: FitContext,
  plain: Graph,
  scored: Scored,
  fit: (graph: Graph) => Promise<Outcome | undefined>,
): Promise<Scored> {
  const { ledger } = context;
  const model = endOf(plain);
  const idOf = (use: OutsideUse) => (use === "plain" ? model.id : `${model.id}_outside_${use}`);
  const attempt = async (use: "flagged" | "unused") => {
    const graph = [...plain.slice(0, -1), { ...model, id: idOf(use), params: { ...model.params, outsideRows: use } }];
    const outcome = await fit(graph);
    if (outcome?.status !== "scored") return [];
    const gain = (await compare(context, graph, plain).catch(JobFailure.ignore))?.own ?? null;
    return [{ use, score: outcome.score, loss: outcome.loss, gain }];
  };
  if (ledger.current("outside_rows_measured").length === 0) {
    const others = await Promise.all([attempt("flagged"), attempt("unused")]);
    const trials = [{ use: "plain" as const, score: scored.score, loss: scored.loss, gain: null }, ...others.flat()];
    const use = sortBy(trials, ({ loss }) => loss)[0]?.use ?? "plain";
    if (!context.scheduler.isStopped) ledger.record({ type: "outside_rows_measured", trials, use });
  }
  const chosen = idOf(ledger.current("outside_rows_measured").at(-1)?.use ?? "plain");
  return ledger.scoredModels().find(({ id }) => id === chosen) ?? scored;
}
