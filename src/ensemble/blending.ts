import { partition, uniq } from "es-toolkit/array";
import { sumBy } from "es-toolkit/math";
import { at, sortBy } from "../core/lists.js";
import type { Measure } from "../execution/events.js";
import type { JobOptions } from "../execution/job-queue.js";
import { JobFailure } from "../execution/jobs.js";
import type { Ledger, ScoredModel } from "../execution/ledger.js";
import { type Graph, isStored, node, upstream } from "../solution/graph.js";
import { endOf } from "../solution/patches.js";
import { BASELINE_ID } from "../training/baseline.js";
import type { FitContext } from "../training/context.js";
import { bestOfEachFamily, contenders } from "../training/leaderboard.js";
import { METHODS, pickBest } from "./pick.js";

export interface Ensemble {
  /** One of `METHODS`. */
  method: string;
  /** The whole solution, down to the submit node. */
  graph: Graph;
  /** Each member's weight; null where a stacker has no one figure for it. */
  members: Record<string, number | null>;
  measure: Measure;
}

/** Trials of one study are much alike, so each stage gets only so many places before the rest go by loss. */
const POOL = { size: 26, places: { improve: 6, tune: 4, train: 16 } };
const SMALLEST_WEIGHT = 0.015;
const ENSEMBLE = "ensemble";
const MOST_VOTERS = 4;
/** A stacker fits each output on every member's, which grows with their square. */
const MOST_STACKED_OUTPUTS = 20;
const MOST_STACKED = 40;
const METRICS_OF_ORDER = ["auc", "average_precision", "gini", "ranking"];
/** An untuned model with this many times the best one's loss would make their mean worse, not safer. */
const TOO_FAR_BEHIND = 1.1;

const byLoss = (models: readonly ScoredModel[]): ScoredModel[] => sortBy(models, ({ loss }) => loss);

const storedIds = (ledger: Ledger): Set<string> =>
  new Set(ledger.nodes().flatMap((each) => (isStored(each) ? each.id : [])));

function combined({ ledger }: FitContext, type: string, members: readonly string[], params = {}): Graph {
  return upstream([...ledger.nodes(), node(ENSEMBLE, type, members, params)], ENSEMBLE);
}

const withSubmit = ({ shape }: FitContext, graph: Graph): Graph => [
  ...graph,
  node("submit", shape.isRanking ? "submit.rank" : "submit.table", [endOf(graph).id]),
];

export function singleModel(context: FitContext, { id, score, loss, foldScores }: ScoredModel): Ensemble {
  const graph = withSubmit(context, context.ledger.graphOf(id));
  return { method: METHODS.single, graph, members: { [id]: 1 }, measure: { score, loss, foldScores } };
}

export function bestSingleModel(context: FitContext, ranked = contenders(context)): Ensemble | undefined {
  const models = ranked.map((model) => ({ model, method: METHODS.single, measure: model }));
  const best = pickBest(context, models);
  return best && singleModel(context, best.model);
}

/** The user's own models are always in it, and so are stored ones, which cost nothing to keep. */
function pool({ ledger }: FitContext, all: readonly ScoredModel[]): string[] {
  const given = new Set([...storedIds(ledger), ...ledger.current("own_work_measured").map(({ id }) => id)]);
  const [own, ranked] = partition(all, ({ id }) => given.has(id));
  const placed = Object.entries(POOL.places).flatMap(([stage, most]) =>
    byLoss(ranked.filter((model) => model.stage === stage)).slice(0, most),
  );
  return [...uniq([...bestOfEachFamily(ranked), ...placed, ...byLoss(ranked)]).slice(0, POOL.size), ...own].map(
    ({ id }) => id,
  );
}

export async function greedyBlend(
  context: FitContext,
  options: JobOptions,
  ranked = contenders(context),
): Promise<Ensemble> {
  const { scheduler, shape } = context;
  if (ranked.length === 1) return singleModel(context, at(ranked, 0));
  const [ids, stored] = [pool(context, ranked), storedIds(context.ledger)];
  const mixing = shape.hasClasses && !shape.isRanking ? { logOdds: true } : {};
  const nodes = scheduler.check(combined(context, "ensemble.blend", ids, mixing), "predictions");
  // Each idea was judged on the same small model.
  const judges = new Set(
    ranked.flatMap(({ id, stage }) => (stage === "feature_engineering" || id === BASELINE_ID ? id : [])),
  );
  const twins = ids.flatMap((id, index) => (judges.has(id) ? index : []));
  const { weights, ...measure } = await scheduler.judge("weigh", nodes, { twins }, options);
  const chosen = ids
    .map((id, index) => ({ id, weight: at(weights, index) }))
    .filter(({ id, weight }) => (stored.has(id) ? weight > 0 : weight >= SMALLEST_WEIGHT));
  const only = chosen.length === 1 && ranked.find(({ id }) => id === chosen[0]?.id);
  if (only) return singleModel(context, only);
  const total = sumBy(chosen, ({ weight }) => weight);
  const members = Object.fromEntries(
    sortBy(chosen, ({ weight }) => -weight).map(({ id, weight }) => [id, Number((weight / total).toFixed(4))]),
  );
  const blend = combined(context, "ensemble.blend", Object.keys(members), {
    weights: Object.values(members),
    ...mixing,
  });
  return { method: METHODS.greedy, graph: withSubmit(context, blend), members, measure };
}

/** An ensemble whose members are settled, and that has only to be measured. */
interface Rival {
  method: string;
  type: string;
  models: readonly ScoredModel[];
}

/** The best untuned model of each family: the ensemble that owes least to choices made on the validation rows. */
function untuned(context: FitContext, ranked: readonly ScoredModel[]): ScoredModel[] {
  const stored = storedIds(context.ledger);
  const best = bestOfEachFamily(
    byLoss(ranked.filter(({ id, stage }) => !stored.has(id) && (stage === "train" || stage === "load"))),
  );
  return best.filter(({ loss }) => loss < TOO_FAR_BEHIND * at(best, 0).loss).slice(0, MOST_VOTERS);
}

function rivalsOf(context: FitContext, ranked: readonly ScoredModel[]): Rival[] {
  const { shape, competition } = context;
  const leaders = bestOfEachFamily(ranked);
  const voters = leaders.slice(0, MOST_VOTERS);
  const isOrder = shape.outputs === 1 && METRICS_OF_ORDER.includes(competition.task.metric.family);
  // One intercept cannot suit series of every size.
  const isStacked = shape.outputs <= MOST_STACKED_OUTPUTS && !shape.forecast;
  const rivals: Rival[] = [
    { method: METHODS.vote, type: "ensemble.blend", models: voters },
    { method: METHODS.stack, type: "ensemble.stack", models: isStacked ? leaders.slice(0, MOST_STACKED) : [] },
    { method: METHODS.rankAverage, type: "ensemble.rank_average", models: isOrder ? voters : [] },
    { method: METHODS.safer, type: "ensemble.blend", models: untuned(context, ranked) },
  ];
  return rivals.filter(({ models }) => models.length > 1);
}

async function measured(context: FitContext, { method, type, models }: Rival, options: JobOptions): Promise<Ensemble> {
  const { scheduler } = context;
  const ids = models.map(({ id }) => id);
  const graph = combined(context, type, ids);
  const measure = await scheduler.judge("score", scheduler.check(graph, "predictions"), {}, options);
  const weight = method === METHODS.stack ? null : 1 / ids.length;
  return {
    method,
    graph: withSubmit(context, graph),
    members: Object.fromEntries(ids.map((id) => [id, weight])),
    measure,
  };
}

/** The best single model, and each way of combining models that could be measured in time. */
export async function measureEnsembles(
  context: FitContext,
  options: JobOptions,
  ranked = contenders(context),
): Promise<Ensemble[]> {
  const single = bestSingleModel(context, ranked);
  if (!single) return [];
  const blends = ranked.length > 1 ? [greedyBlend(context, options, ranked)] : [];
  // Among too many to stack, those that the greedy blend takes are the ones that differ usefully.
  const greedy = bestOfEachFamily(ranked).length > MOST_STACKED ? await blends[0]?.catch(JobFailure.ignore) : undefined;
  const preferred = sortBy(ranked, ({ id }) => -(greedy?.members[id] ?? 0));
  const rivals = rivalsOf(context, preferred).map((rival) => measured(context, rival, options));
  const settled = await Promise.allSettled([...blends, ...rivals]);
  for (const each of settled) if (each.status === "rejected" && !(each.reason instanceof JobFailure)) throw each.reason;
  return [...settled.flatMap((each) => (each.status === "fulfilled" ? [each.value] : [])), single];
}
