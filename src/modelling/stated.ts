import type { Outcome } from "../execution/events.js";
import { PRIORITY } from "../execution/job-queue.js";
import { figure } from "../reporting/format.js";
import { FoldwiseError } from "../run/errors.js";
import { DATA, type Graph, isModel, upstream } from "../solution/graph.js";
import { GraphError } from "../solution/operator.js";
import type { Workbench } from "./workbench.js";

export const STATED_BASELINE = "stated_baseline";

/** The user's graph under ids that none of the run's own can clash with. */
export function renamed(graph: Graph, rename: (id: string) => string): Graph {
  const sources = new Set(graph.filter(({ type }) => type === DATA.type).map(({ id }) => id));
  const idOf = (id: string) => (sources.has(id) ? DATA.id : rename(id));
  return graph.map((node) => ({ ...node, id: idOf(node.id), inputs: node.inputs.map(idOf) }));
}

/** Throws the user's error for a graph of theirs that cannot run. */
export function requireRunnable({ scheduler }: Workbench, graph: Graph, origin: string): void {
  try {
    scheduler.check(graph, graph.some(({ type }) => type.startsWith("submit.")) ? "submission" : "predictions");
  } catch (error) {
    if (!(error instanceof GraphError)) throw error;
    throw new FoldwiseError("GRAPH_INVALID", {
      problem: `${origin} cannot run. ${error.message}`,
      remedy: "docs/operators.md lists the operators and their params.",
    });
  }
}

/** Fits the task's own baseline before anything else, and says so if it does not reach its stated score. */
export function reproduceBaseline(bench: Workbench): Promise<Outcome | undefined> {
  const { settings, scheduler, ledger, clock } = bench;
  if (!settings.baseline) return Promise.resolve(undefined);
  const { graph, score, tolerance = Math.abs(score ?? 0) / 100 } = settings.baseline;
  requireRunnable(bench, graph, "The task's baseline");
  const [model, ...others] = graph.filter(isModel);
  if (!model || others.length > 0)
    throw new FoldwiseError("GRAPH_INVALID", {
      problem: "The task's baseline must hold exactly one model.",
      remedy: "Keep the one whose score is known.",
    });
  const own = renamed(upstream(graph, model.id), (id) => (id === model.id ? STATED_BASELINE : `stated_${id}_features`));
  return scheduler
    .evaluate({ graph: own, stage: "load", priority: PRIORITY.urgent, deadline: clock.end })
    .then((outcome) => {
      if (outcome.status === "failed") ledger.warn(`The task's baseline could not be reproduced. ${outcome.message}`);
      if (outcome.status !== "scored") return outcome;
      ledger.record({ type: "baseline_reproduced", score: outcome.score, stated: score ?? null });
      if (score !== undefined && Math.abs(outcome.score - score) > tolerance) {
        ledger.warn(
          `The task's baseline scores ${figure(outcome.score)} here, not its stated ${figure(score)}. The folds or the metric may differ from those behind that figure.`,
        );
      }
      return outcome;
    });
}
