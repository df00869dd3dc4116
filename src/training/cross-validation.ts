import { range, sumBy } from "es-toolkit/math";
import { at, mean, sortBy } from "../core/lists.js";
import type { Measure, Outcome, StageName } from "../execution/events.js";
import type { JobOptions } from "../execution/job-queue.js";
import { JobFailure } from "../execution/jobs.js";
import type { Fit } from "../execution/scheduler.js";
import type { CheckedNode } from "../solution/check.js";
import { familyName, type Graph, isModel, upstream } from "../solution/graph.js";
import { GraphError, LeakError } from "../solution/operator.js";
import { endOf, modelOf } from "../solution/patches.js";
import type { FitContext } from "./context.js";

export interface Checks {
  /** Asked after each of the first two folds, which then run one at a time. */
  isHopeless?: ((foldLosses: readonly number[]) => boolean) | undefined;
  /** Asked after the first fold, which then runs alone. */
  addsNothing?: ((nodes: readonly CheckedNode[]) => Promise<boolean>) | undefined;
  /** Why a score cannot be believed. Such a model is recorded as a leak, and never ranked. */
  doubt?: (measure: Measure, graph: Graph) => Promise<string | undefined>;
}

export interface Evaluation extends Checks {
  /** Ends in a model or a seed bag, whose id names it in the ledger. */
  graph: Graph;
  stage: StageName;
}

const RACED_FOLDS = 2;
/** A raced model goes on before those that began meanwhile, or their folds would use up its time. */
const HEAD_START = 0.25;
const MOST_IMPORTANCES = 60;

const secondsOf = (fits: readonly Fit[]): number => sumBy(fits, ({ fitSeconds }) => fitSeconds);
const testSecondsOf = (fits: readonly Fit[]): number => sumBy(fits, ({ testSeconds = 0 }) => testSeconds);

function meanImportance(fits: readonly Fit[]): Record<string, number> {
  const shares = Object.keys(at(fits, 0).importance).map(
    (name) => [name, mean(fits.map(({ importance }) => importance[name] ?? 0))] as const,
  );
  return Object.fromEntries(sortBy(shares, ([, share]) => -share).slice(0, MOST_IMPORTANCES));
}

function causeOf(error: JobFailure | GraphError): string {
  if (error instanceof JobFailure) return error.cause;
  return error instanceof LeakError ? "leak" : "invalid";
}

/** Fits a model on every fold and scores it. A failure is an outcome, never an exception. */
export async function crossValidate(context: FitContext, evaluation: Evaluation, grant: JobOptions): Promise<Outcome> {
  const { ledger, scheduler } = context;
  const { graph, stage } = evaluation;
  const { id } = endOf(graph);
  const known = ledger.scoredModels().find((model) => model.id === id);
  if (known) return known;
  const fits: Fit[] = [];
  const options = { priority: grant.priority, deadline: grant.deadline };
  const outcome = await measure(context, evaluation, options, fits).catch((error: unknown): Outcome => {
    if (!(error instanceof JobFailure || error instanceof GraphError)) throw error;
    return { status: "failed", cause: causeOf(error), message: error.message, seconds: secondsOf(fits) };
  });
  if (!scheduler.isStopped)
    ledger.record({ type: "model_finished", id, stage, family: familyName(modelOf(graph)), outcome });
  return outcome;
}

/** One fold of a model, or of each seed of a bag. It adds to `fits`, and calls off a hopeless overrun. */
async function fitFold(
  { scheduler, dataset, budget }: FitContext,
  models: readonly CheckedNode[][],
  fold: string,
  options: JobOptions,
  fits: Fit[],
): Promise<Fit> {
  const wasCached = models.some((model) => scheduler.finishedFit(model, fold));
  const seeds = await Promise.all(models.map((model) => scheduler.fit(model, { fold, part: fold }, options)));
  const loss = mean(seeds.map((seed) => seed.loss ?? 0));
  const fit = { ...at(seeds, 0), loss, fitSeconds: secondsOf(seeds), testSeconds: testSecondsOf(seeds) };
  fits.push(fit);
  const left = dataset.folds.length - fits.length;
  const foldSeconds = (secondsOf(fits) - testSecondsOf(fits)) / fits.length;
  // Folds under way are counted as nearly done.
  const ahead = Math.floor(left / budget.workers - 0.5) * foldSeconds;
  if (!wasCached && ahead > Math.max(0, options.deadline - budget.now()))
    throw new JobFailure(
      "timeout",
      `There was no time for its other ${left} folds, at ${foldSeconds.toFixed(1)} s each.`,
    );
  return fit;
}

async function measure(
  context: FitContext,
  { graph, stage, isHopeless, addsNothing, doubt }: Evaluation,
  options: JobOptions,
  fits: Fit[],
): Promise<Outcome> {
  const { scheduler, ledger, dataset, budget } = context;
  if (scheduler.isStopped) throw new JobFailure("cancelled", "The run has ended.");
  const nodes = scheduler.check(graph, "predictions");
  const { id, key } = at(nodes, nodes.length - 1);
  ledger.addNodes(graph);
  ledger.record({ type: "model_started", id, stage });
  await scheduler.prepare(nodes, options);

  const count = dataset.folds.length;
  const withdrawal = new AbortController();
  const models = nodes.filter(isModel).map((model) => upstream(nodes, model.id));
  const folds: Fit[] = [];
  const addFold = async (index: number) => {
    const priority = options.priority - (fits.length > 0 ? HEAD_START : 0);
    const own = { ...options, priority, signal: withdrawal.signal };
    folds[index] = await fitFold(context, models, String(index), own, fits);
  };
  const losses = () => folds.map(({ loss }) => loss ?? 0);
  const pruned = (): Outcome => ({ status: "pruned", foldLosses: losses(), seconds: secondsOf(fits) });
  if (addsNothing) {
    await addFold(0);
    if (await addsNothing(nodes)) return pruned();
  }
  while (isHopeless && folds.length < Math.min(RACED_FOLDS, count - 1)) {
    await addFold(folds.length);
    if (isHopeless(losses())) return pruned();
  }
  const rest = range(folds.length, count);
  // The fold that predicts all of test is the longest, so it starts first.
  await Promise.all((dataset.predictsTestOnce ? rest.reverse() : rest).map(addFold)).finally(() => withdrawal.abort());

  const scored = await scheduler.judge(
    "score",
    nodes,
    {},
    budget.urgently(ledger.scoredModels().length > 0 ? "scoring" : "delivery"),
  );
  const objection = await doubt?.(scored, graph);
  if (objection) throw new LeakError(objection);
  return {
    status: "scored",
    key,
    ...scored,
    foldLosses: losses(),
    rounds: folds.flatMap(({ rounds }) => rounds ?? []),
    importance: meanImportance(folds),
    seconds: secondsOf(fits),
    ...(dataset.predictsTestOnce && { testSeconds: testSecondsOf(fits) }),
  };
}
