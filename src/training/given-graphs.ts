import { statSync } from "node:fs";
import { join } from "node:path";
import { FoldwiseError } from "../core/errors.js";
import { figure } from "../core/format.js";
import { FILES } from "../core/run-folder.js";
import type { Outcome } from "../execution/events.js";
import { DATA, type Graph, isModel, upstream } from "../solution/graph.js";
import { GraphError } from "../solution/operator.js";
import { readSolution } from "../solution/saved.js";
import type { Context } from "./context.js";
import { crossValidate } from "./cross-validation.js";

const STATED_BASELINE = "stated_baseline";

/** The user's graph under ids that none of the run's own can clash with. */
function renamed(graph: Graph, rename: (id: string) => string): Graph {
  const sources = new Set(graph.filter(({ type }) => type === DATA.type).map(({ id }) => id));
  const idOf = (id: string) => (sources.has(id) ? DATA.id : rename(id));
  return graph.map((node) => ({ ...node, id: idOf(node.id), inputs: node.inputs.map(idOf) }));
}

/** Throws the user's error for a graph of theirs that cannot run. */
function requireRunnable({ scheduler }: Context, graph: Graph, origin: string): void {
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
export function reproduceBaseline(context: Context): Promise<Outcome | undefined> {
  const { settings, ledger, budget } = context;
  if (!settings.baseline || ledger.current("baseline_reproduced").length > 0) return Promise.resolve(undefined);
  const { graph, score, tolerance = Math.abs(score ?? 0) / 100 } = settings.baseline;
  requireRunnable(context, graph, "The task's baseline");
  const [model, ...others] = graph.filter(isModel);
  if (!model || others.length > 0)
    throw new FoldwiseError("GRAPH_INVALID", {
      problem: "The task's baseline must hold exactly one model.",
      remedy: "Keep the one whose score is known.",
    });
  const own = renamed(upstream(graph, model.id), (id) => (id === model.id ? STATED_BASELINE : `stated_${id}_features`));
  return crossValidate(context, { graph: own, stage: "load" }, budget.urgently()).then((outcome) => {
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

/** Fits the models of `--from`. They join the pool, and the search starts from them too. Gives their ids. */
export function fitStartingPoint(context: Context): Promise<string[]> {
  const { settings, scheduler, ledger, budget } = context;
  if (settings.from === undefined) return Promise.resolve([]);
  const file = statSync(settings.from, { throwIfNoEntry: false })?.isDirectory()
    ? join(settings.from, FILES.solution)
    : settings.from;
  const { nodes } = readSolution(file);
  requireRunnable(context, nodes, file);
  const graph = renamed(nodes, (id) => `from_${id}`);
  const inBags = new Set(graph.filter(({ type }) => type === "ensemble.seed_bag").flatMap(({ inputs }) => inputs));
  const ends = graph.filter((node) => node.type === "ensemble.seed_bag" || (isModel(node) && !inBags.has(node.id)));
  return Promise.all(
    ends.map(async ({ id }) => {
      const outcome = await budget.agenda.add({
        phase: "given",
        leastSeconds: 0,
        run: (grant) => crossValidate(context, { graph: upstream(graph, id), stage: "train" }, grant),
      });
      if (outcome?.status === "failed" && !scheduler.isStopped)
        ledger.warn(`${id.slice("from_".length)} of ${file} could not be fitted. ${outcome.message}`);
      return id;
    }),
  );
}
