import { asLoss } from "../competition/metrics.js";
import type { Measure } from "../execution/events.js";
import { PRIORITY } from "../execution/job-queue.js";
import { JobFailure } from "../execution/jobs.js";
import type { ScoredModel } from "../execution/ledger.js";
import { at, firstOfEach, sortBy, sum, unique } from "../run/lists.js";
import { type Graph, node, upstream } from "../solution/graph.js";
import { contenders, type Workbench } from "./workbench.js";

export interface Ensemble {
  /** "single model", "greedy blend", "vote", "rank average" or "stack". */
  method: string;
  /** The whole solution, down to the submit node. */
  graph: Graph;
  /** Each member's weight; null where a stacker has no one figure for it. */
  members: Record<string, number | null>;
  measure: Measure;
}

const POOL_SIZE = 26;
const SMALLEST_WEIGHT = 0.015;
const ENSEMBLE = "ensemble";
const GREEDY = "greedy blend";
/** How much lower than the greedy blend's loss another ensemble's must be. */
const CLEAR_LEAD = 0.0025;

export const bestOfEachFamily = (ranked: readonly ScoredModel[]): ScoredModel[] =>
  firstOfEach(ranked, ({ family }) => family);

function combined(bench: Workbench, type: string, members: readonly string[], params = {}): Graph {
  return upstream([...bench.ledger.nodes(), node(ENSEMBLE, type, members, params)], ENSEMBLE);
}

const withSubmit = ({ competition }: Workbench, graph: Graph): Graph => [
  ...graph,
  node("submit", competition.task.group ? "submit.rank" : "submit.table", [at(graph, graph.length - 1).id]),
];

export function singleModel(bench: Workbench, model: ScoredModel): Ensemble {
  const { score, loss, foldScores } = model;
  const graph = withSubmit(bench, bench.ledger.graphOf(model.id));
  return { method: "single model", graph, members: { [model.id]: 1 }, measure: { score, loss, foldScores } };
}

/** Trials of one study are much alike, so they may not crowd out the other models. */
function pool(ranked: readonly ScoredModel[]): string[] {
  const byLoss = sortBy(ranked, ({ loss }) => loss);
  const ofStage = (stage: string, most: number) => byLoss.filter((model) => model.stage === stage).slice(0, most);
  const models = [
    ...bestOfEachFamily(ranked),
    ...ofStage("improve", 6),
    ...ofStage("tune", 4),
    ...ofStage("train", 14),
    ...byLoss,
  ];
  return unique(models.map(({ id }) => id)).slice(0, POOL_SIZE);
}

export async function greedyBlend(bench: Workbench, deadline: number): Promise<Ensemble> {
  const { scheduler } = bench;
  const ranked = contenders(bench);
  if (ranked.length === 1) return singleModel(bench, at(ranked, 0));
  const ids = pool(ranked);
  const nodes = scheduler.check(combined(bench, "ensemble.blend", ids), "predictions");
  const { weights, ...measure } = await scheduler.judge("weigh", nodes, { priority: PRIORITY.urgent, deadline });
  const chosen = ids
    .map((id, index) => ({ id, weight: at(weights, index) }))
    .filter(({ weight }) => weight >= SMALLEST_WEIGHT);
  const total = sum(chosen.map(({ weight }) => weight));
  const members = Object.fromEntries(
    sortBy(chosen, ({ weight }) => -weight).map(({ id, weight }) => [id, Number((weight / total).toFixed(4))]),
  );
  const graph = withSubmit(
    bench,
    combined(bench, "ensemble.blend", Object.keys(members), { weights: Object.values(members) }),
  );
  return { method: GREEDY, graph, members, measure };
}

async function measured(
  bench: Workbench,
  method: string,
  type: string,
  models: readonly ScoredModel[],
  deadline: number,
): Promise<Ensemble> {
  const ids = models.map(({ id }) => id);
  const graph = combined(bench, type, ids);
  const measure = await bench.scheduler.judge("score", bench.scheduler.check(graph, "predictions"), {
    priority: PRIORITY.urgent,
    deadline,
  });
  return {
    method,
    graph: withSubmit(bench, graph),
    members: Object.fromEntries(ids.map((id) => [id, method === "stack" ? null : 1 / ids.length])),
    measure,
  };
}

export const vote = (bench: Workbench, models: readonly ScoredModel[], deadline: number): Promise<Ensemble> =>
  measured(bench, "vote", "ensemble.blend", models, deadline);

/** Greedy blending, voting and stacking, each measured on out-of-fold predictions; the best comes first. */
export async function compareEnsembles(bench: Workbench, deadline: number): Promise<Ensemble[]> {
  const { metric } = bench.competition.task;
  const families = bestOfEachFamily(contenders(bench));
  const rivals =
    families.length > 1
      ? [vote(bench, families.slice(0, 4), deadline), measured(bench, "stack", "ensemble.stack", families, deadline)]
      : [];
  if (
    families.length > 1 &&
    ["auc", "average_precision", "gini", "ranking"].includes(metric.family) &&
    bench.shape.outputs === 1
  ) {
    rivals.push(measured(bench, "rank average", "ensemble.rank_average", families.slice(0, 4), deadline));
  }
  const settled = await Promise.allSettled([greedyBlend(bench, deadline), ...rivals]);
  const found = settled.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []));

  for (const each of settled) if (each.status === "rejected" && !(each.reason instanceof JobFailure)) throw each.reason;
  if (metric.isExternal)
    return sortBy([...found, singleModel(bench, at(contenders(bench), 0))], ({ measure }) =>
      asLoss(metric, measure.score),
    );

  // A win on the metric alone is often luck, so it counts only when the smooth loss does not contradict it.
  const lowest = Math.min(...found.map(({ measure }) => measure.loss));
  const byScore = sortBy(found, ({ measure }) => asLoss(metric, measure.score));
  // The others' members are picked on the very rows that measure them, which the greedy blend's weights are not.
  const greedy = found.find(({ method }) => method === GREEDY)?.measure.loss ?? Infinity;
  const isDoubtful = ({ method, measure }: Ensemble) =>
    measure.loss > lowest * 1.003 || (method !== GREEDY && measure.loss > greedy * (1 - CLEAR_LEAD));
  return sortBy(byScore, (ensemble) => Number(isDoubtful(ensemble)));
}
