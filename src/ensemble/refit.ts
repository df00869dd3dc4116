import { uniqBy } from "es-toolkit/array";
import { range, sum } from "es-toolkit/math";
import { MOST_REFITS } from "../budget/timetable.js";
import { mean } from "../core/lists.js";
import { type FoldModel, type FoldModels, JobFailure } from "../execution/jobs.js";
import type { ScoredModel } from "../execution/ledger.js";
import { ALL_ROWS, refitPart, SHARED } from "../execution/scheduler.js";
import { familyOf } from "../families/index.js";
import type { CheckedNode } from "../solution/check.js";
import { isModel, isStored, upstream } from "../solution/graph.js";
import { endOf } from "../solution/patches.js";
import type { FitContext } from "../training/context.js";
import type { Ensemble } from "./blending.js";

/** Below this, a lone fold has seen all but a sliver of the rows, and a refit's time is better spent on the fit. */
const LEAST_GROWTH = 1.07;
/** A refit runs more rounds than a fold did, too. */
const REFIT_MARGIN = 1.1;
/** One that is reckoned to take this many times what is left is still begun, since it does no early stopping. */
const HOPEFUL = 1.2;
/** A further refit adds little, and one that the deadline cuts off holds up the files. */
const CAUTIOUS = 0.7;
/** With less of the blend than this, a member's seed does not show in it. */
const REPEATED_WEIGHT = 0.08;

const isForecast = ({ competition }: FitContext): boolean => competition.validation.kind === "time";

/** How much more a fit on all rows sees than a fold did. */
const growth = ({ dataset, shape }: FitContext): number =>
  shape.rows / mean(dataset.folds.map(({ train }) => train.length));

function loneRefitWeight(foldModels: number): number {
  if (foldModels === 1) return 0.6;
  return foldModels <= 5 ? 0.45 : 0.3;
}

/** The refits' weight beside the fold models that predict test. It grows with their number, and falls with the folds'. */
export function refitWeight(foldModels: number, hasLatestRowsAlone: boolean, refits = 1): number {
  if (hasLatestRowsAlone) return 1;
  const lone = loneRefitWeight(foldModels);
  const grown = lone * Math.sqrt(refits);
  return grown / (grown + (1 - lone));
}

/** The members to refit, with a seed bag as its several models. */
function membersOf(context: FitContext, ensemble: Ensemble): ScoredModel[] {
  if (!isForecast(context) && context.dataset.folds.length === 1 && growth(context) < LEAST_GROWTH) return [];
  const scored = context.ledger.scoredModels();
  const models = Object.keys(ensemble.members).flatMap((id) => {
    const member = scored.find((model) => model.id === id);
    if (!member) return [];
    const seeds = upstream(ensemble.graph, id).filter((node) => isModel(node) && familyOf(node).isRefitted);
    const [seconds, testSeconds] = [member.seconds / seeds.length, (member.testSeconds ?? 0) / seeds.length];
    return seeds.map((seed) => ({ ...member, id: seed.id, seconds, testSeconds }));
  });
  return uniqBy(models, ({ id }) => id);
}

const refitSeconds = (context: FitContext, { seconds, testSeconds = 0 }: ScoredModel): number =>
  REFIT_MARGIN * ((growth(context) * (seconds - testSeconds)) / context.dataset.folds.length + testSeconds);

/** Wall time to refit every member. */
export function refitTime(context: FitContext, ensemble: Ensemble): number {
  const costs = membersOf(context, ensemble).map((model) => refitSeconds(context, model));
  return Math.max(sum(costs) / context.budget.workers, ...costs);
}

/** Those that predict test. In a forecast only the latest counts: the others never saw the recent rows. */
function testedFolds(context: FitContext): FoldModel[] {
  const { folds, predictsTestOnce } = context.dataset;
  const tested = range(folds.length).slice(isForecast(context) || predictsTestOnce ? -1 : 0);
  return tested.map((fold) => ({ fold: String(fold), part: String(fold), share: 1 / tested.length }));
}

const AS_STORED: FoldModel[] = [{ fold: ALL_ROWS, part: SHARED, share: 1 }];

export function withoutRefit(context: FitContext, { graph }: Pick<Ensemble, "graph">): FoldModels {
  return Object.fromEntries(
    graph.filter(isModel).map((model) => [model.id, isStored(model) ? AS_STORED : testedFolds(context)]),
  );
}

/** The refit's name in the cache; undefined when there is no time for it, or it strays from its fold models. */
async function refitMember(
  context: FitContext,
  nodes: CheckedNode[],
  model: ScoredModel,
  repeat: number,
): Promise<string | undefined> {
  const { scheduler, budget, ledger } = context;
  const part = refitPart({ rounds: Math.ceil(mean(model.rounds) * Math.sqrt(growth(context))), repeat });
  const options = await budget.turnToRefit(repeat);
  const isLate = refitSeconds(context, model) > (repeat ? CAUTIOUS : HOPEFUL) * (options.deadline - budget.now());
  if (isLate && !scheduler.finishedFit(nodes, part)) return undefined;
  await scheduler.refit(nodes, part, options);
  if ((await scheduler.job("agree", nodes, { part }, budget.urgently("trust"))).agrees) return part;
  if (repeat) return undefined;
  const message = `Refitted on all rows, ${model.id} strays from its own fold models, so those are used in its place.`;
  if (isForecast(context)) ledger.warn(`${message} They have not seen the latest rows.`);
  else ledger.notice(message);
  return undefined;
}

/**
 * Refits the members on all rows, the weightiest first, and then again under other seeds while there is time. One that
 * misses the deadline, or strays, keeps its fold models.
 */
export async function refit(context: FitContext, ensemble: Ensemble): Promise<FoldModels> {
  const nodes = context.scheduler.check(ensemble.graph, "submission");
  const folds = testedFolds(context);
  const foldModels = withoutRefit(context, ensemble);
  const refitOne = async (model: ScoredModel) => {
    const own = upstream(nodes, model.id);
    const { isRandom, isForecaster } = familyOf(endOf(own));
    // A stack has no one weight for a member, and few members.
    const isWeighty = ensemble.members[model.id] === null || (ensemble.members[model.id] ?? 0) >= REPEATED_WEIGHT;
    const isRepeated = isRandom && !isForecaster && isWeighty;
    const parts: string[] = [];
    for (const repeat of range(isRepeated ? MOST_REFITS : 1)) {
      const part = await refitMember(context, own, model, repeat).catch(JobFailure.ignore);
      if (!part) break;
      parts.push(part);
    }
    if (parts.length === 0) return;
    const share = refitWeight(folds.length, isForecast(context), parts.length);
    foldModels[model.id] = [
      ...(share < 1 ? folds.map((fold) => ({ ...fold, share: fold.share * (1 - share) })) : []),
      ...parts.map((part) => ({ fold: ALL_ROWS, part, share: share / parts.length })),
    ];
  };
  await Promise.all(membersOf(context, ensemble).map(refitOne));
  return foldModels;
}
