import { range } from "es-toolkit/math";
import { percent } from "../core/format.js";
import { JobFailure } from "../execution/jobs.js";
import type { Difference } from "../execution/search-step.js";
import type { SearchSettings } from "../settings/search.js";
import { type Graph, isModel, upstream } from "../solution/graph.js";
import type { Comparison } from "../training/comparison.js";
import type { Context } from "../training/context.js";

export interface Ruling {
  isAccepted: boolean;
  reason: string;
}

const sigmasOf = ({ gain, sigma }: Difference): number => (gain === 0 ? 0 : gain / sigma);
const told = (difference: Difference): string => `${percent(difference.gain, 2)} (${sigmasOf(difference).toFixed(1)}σ)`;
const accept = (reason: string): Ruling => ({ isAccepted: true, reason });
const reject = (reason: string): Ruling => ({ isAccepted: false, reason });

/** Undefined when the gain is worth a retest. */
export function firstRuling(
  { own, blend, skill }: Pick<Comparison, "own" | "blend" | "skill">,
  { sigmas, retestSigmas }: SearchSettings,
  isBlendOnly = false,
): Ruling | undefined {
  // Where there is nothing to learn, a model "gains" just by learning less.
  if (!(sigmasOf(skill) >= sigmas)) return reject("It is not clearly better than predicting the mean.");
  if (!isBlendOnly && sigmasOf(own) >= sigmas) return accept(`Its loss is lower than its parent's by ${told(own)}.`);
  if (sigmasOf(blend) >= sigmas) return accept(`It lowers the blend's loss by ${told(blend)}.`);
  if (isBlendOnly) return reject(`Its gain is ${told(blend)} on the blend.`);
  return sigmasOf(own) >= retestSigmas
    ? undefined
    : reject(`Its gain is ${told(own)} on its parent and ${told(blend)} on the blend.`);
}

/** Two splits of three improve by chance about half the time, so the pooled difference must hold as well. */
export function secondRuling(
  { gains, pooled }: { gains: number[]; pooled: Difference },
  { confirmSigmas }: SearchSettings,
): Ruling {
  const wins = gains.filter((gain) => gain > 0).length;
  const reason = `On fresh folds it won ${wins} of ${gains.length} times, and gained ${told(pooled)} pooled.`;
  return 2 * wins > gains.length && sigmasOf(pooled) >= confirmSigmas ? accept(reason) : reject(reason);
}

/** A gain that an author's look at the rows may explain must show on the rows that it never saw. */
export function asideRuling({ aside }: Pick<Comparison, "aside">): Ruling | undefined {
  if (aside.own.gain > 0 || aside.blend.gain > 0) return undefined;
  return reject(
    `On the rows kept aside, its gain is ${told(aside.own)} on its parent and ${told(aside.blend)} on the blend.`,
  );
}

/** Fits both graphs again, with new seeds on fresh folds. The parent's fits serve all its children. */
export async function retest(
  { scheduler, dataset, settings, budget }: Context,
  candidate: Graph,
  parent: Graph,
): Promise<Ruling> {
  const withdrawal = new AbortController();
  const options = budget.during("search");
  const fitAll = (graph: Graph, seed: number, folds: readonly string[]) =>
    Promise.all(
      graph.filter(isModel).map(async (model) => {
        const reseeded = { ...model, params: { ...model.params, seed: Number(model.params.seed ?? 0) + 1009 * seed } };
        const nodes = scheduler.check(upstream([...graph, reseeded], model.id), "predictions");
        await Promise.all(
          folds.map((fold) =>
            scheduler.fit(
              nodes,
              { fold, part: fold },
              { ...options, signal: graph === parent ? undefined : withdrawal.signal },
            ),
          ),
        );
        return nodes.at(-1)?.key ?? "";
      }),
    );
  try {
    const splits = await Promise.all(
      range(settings.search.retestSeeds).map(async (index) => {
        const folds = dataset.freshFolds(index + 1);
        const [ours, theirs] = await Promise.all([
          fitAll(candidate, index + 1, folds),
          fitAll(parent, index + 1, folds),
        ]);
        return { folds, candidate: ours, parent: theirs };
      }),
    );
    return secondRuling(
      await scheduler.job("retest", scheduler.check(candidate, "predictions"), { splits }, budget.urgently()),
      settings.search,
    );
  } catch (error) {
    if (!(error instanceof JobFailure)) throw error;
    return reject("Its gain was too small to accept at once, and the retest did not finish.");
  } finally {
    withdrawal.abort();
  }
}
