import { PRIORITY } from "../execution/job-queue.js";
import { type Copies, type Copy, JobFailure } from "../execution/jobs.js";
import type { ScoredModel } from "../execution/ledger.js";
import { at, firstOfEach, mean, range, sum } from "../run/lists.js";
import { isModel, upstream } from "../solution/graph.js";
import type { Ensemble } from "./blending.js";
import type { Workbench } from "./workbench.js";

const ALL_ROWS = "all";
/** A refit that was worth its time is worth a moment more to check. */
const CHECK_SECONDS = 10;

/** Below this, a lone fold has seen all but a sliver of the rows, and a refit's time is better spent on the fit. */
const LEAST_GROWTH = 1.07;

/** The members to refit, with a seed bag as its several models. */
function membersOf(bench: Workbench, ensemble: Ensemble): ScoredModel[] {
  if (!isForecast(bench) && bench.dataset.folds.length === 1 && growth(bench) < LEAST_GROWTH) return [];
  const scored = bench.ledger.scoredModels();
  const models = Object.keys(ensemble.members).flatMap((id) => {
    const member = scored.find((model) => model.id === id);
    const seeds = upstream(ensemble.graph, id).filter(isModel);
    return member ? seeds.map((seed) => ({ ...member, id: seed.id, seconds: member.seconds / seeds.length })) : [];
  });
  return firstOfEach(models, ({ id }) => id);
}

const isForecast = ({ competition }: Workbench): boolean => competition.validation.kind === "time";

/** How much more a fit on all rows sees than a fold did. */
const growth = ({ dataset, shape }: Workbench): number =>
  shape.rows / mean(dataset.folds.map(({ train }) => train.length));

const refitSeconds = (bench: Workbench, model: ScoredModel): number =>
  (1.1 * growth(bench) * model.seconds) / bench.dataset.folds.length;

/** Wall time to refit every member. */
export function refitTime(bench: Workbench, ensemble: Ensemble): number {
  const costs = membersOf(bench, ensemble).map((model) => refitSeconds(bench, model));
  return Math.max(sum(costs) / bench.queue.slots, ...costs);
}

/** The fold models. In a forecast only the latest counts: the others never saw the recent rows. */
function foldCopies(bench: Workbench): Copy[] {
  const folds = range(bench.dataset.folds.length).slice(isForecast(bench) ? -1 : 0);
  return folds.map((fold) => ({ fold: String(fold), part: String(fold), share: 1 / folds.length }));
}

export function withoutRefit(bench: Workbench, ensemble: Ensemble): Copies {
  return Object.fromEntries(ensemble.graph.filter(isModel).map(({ id }) => [id, foldCopies(bench)]));
}

/** Refits the members on all rows, the weightiest first. One that misses the deadline, or strays, keeps its fold models. */
export async function refit(bench: Workbench, ensemble: Ensemble, deadline: number): Promise<Copies> {
  const { scheduler, clock, queue, dataset, ledger } = bench;
  const nodes = scheduler.check(ensemble.graph, "submission");
  const copies = withoutRefit(bench, ensemble);
  // The more fold models there are, the less one more fit adds to their mean.
  const share = isForecast(bench) ? 1 : dataset.folds.length > 5 ? 0.3 : dataset.folds.length > 1 ? 0.45 : 0.6;
  const refitOne = async (model: ScoredModel) => {
    await queue.turn(PRIORITY.urgent);

    const rounds = model.rounds.length > 0 ? Math.ceil(mean(model.rounds) * Math.sqrt(growth(bench))) : undefined;
    const part = rounds ? `${ALL_ROWS}-${rounds}` : ALL_ROWS;
    const own = upstream(nodes, model.id);
    if (!scheduler.finishedFit(own, part) && refitSeconds(bench, model) > 1.2 * clock.until(deadline)) return;
    const ofFolds = range(dataset.folds.length).map((fold) => scheduler.finishedFit(own, String(fold))?.smearing ?? []);
    const smearing = at(ofFolds, 0).map((_, target) => mean(ofFolds.map((factors) => factors[target] ?? 1)));
    await scheduler.fit(own, { fold: ALL_ROWS, part, rounds, smearing }, { priority: PRIORITY.urgent, deadline });
    const checkTerms = { priority: PRIORITY.urgent, deadline: Math.max(deadline, clock.now() + CHECK_SECONDS) };
    if (!(await scheduler.job("agree", own, { part }, checkTerms)).agrees) {
      const message = `Refitted on all rows, ${model.id} strays from its own fold models, so those are used in its place.`;
      return isForecast(bench) ? ledger.warn(`${message} They have not seen the latest rows.`) : ledger.notice(message);
    }
    const others = foldCopies(bench).map((copy) => ({ ...copy, share: copy.share * (1 - share) }));
    copies[model.id] = [...others.filter((copy) => copy.share > 0), { fold: ALL_ROWS, part, share }];
  };
  await Promise.all(
    membersOf(bench, ensemble).map((model) =>
      refitOne(model).catch((error: unknown) => {
        if (!(error instanceof JobFailure)) throw error;
      }),
    ),
  );
  return copies;
}
