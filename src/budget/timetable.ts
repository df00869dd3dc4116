import { clamp } from "es-toolkit/math";

/** What is known of a run's time and costs. Moments are on the run's clock, and everything is in seconds. */
export interface Accounts {
  /** When the time that is being shared out began: 0, or the moment at which a finished run was given more. */
  origin: number;
  /** When the report must begin. */
  end: number;
  /** When the submission and the model must be on disk. */
  deliveryEnd: number;
  workers: number;
  folds: number;
  isForecast: boolean;
  hasSearch: boolean;
  /** Whether presets that add nothing on their first fold are dropped. */
  hasRaces: boolean;
  hasLlm: boolean;
  /** Until there is a model, the baseline may overrun the clock: a late submission is worth more than none. */
  hasModel: boolean;
  /** The core time of the baseline's folds, were it given all rows; 0 until it is measured. */
  baselineSeconds: number;
  /** The wall time that each step after the last model took when it was last made, or is reckoned to take. */
  closing: { blend: number; refit: number; write: number; save: number };
}

/** The share of the run's time by which a phase should be over. What one leaves, the next inherits. */
const ENDS = { eda: 0.15, features: 0.35, models: 0.7, lateWork: 0.8, tuning: 0.85 };
/** Of what is left after the portfolio. The search has the rest. */
const TUNING_SHARE = { usual: 0.3, withLlm: 0.15 };
/** The last models are sized to end this share of the run early, since one that misses its deadline is lost whole. */
const SLACK = 0.04;
/** Of one member of the blend, each under a seed of its own. */
export const MOST_REFITS = 4;
/** Only the weightier members are refitted again, which takes about so many times the first refit. */
const FURTHER_REFITS = { times: 2, mostShare: 0.12 };
/** Counted in fits of the baseline. */
const FITS = { few: 12, many: 25 };
const LONG_RUN_SECONDS = 120;
const BASELINE_OVERRUN_SECONDS = 120;
/** The submission is written, and again as the safer one; the members' predictions are written beside them. */
const CLOSING = { fixed: 0.6, writes: 2.5, blends: 1.5, estimate: 0.5, mostShare: 0.4 };
/** Only part of its time is kept back, since a worker is mostly idle while the last refit ends. */
const EXPLANATION = { share: 0.04, least: 0.5, most: 15, reserved: 0.5 };

const spanOf = ({ origin, end }: Accounts): number => end - origin;
const momentAt = (accounts: Accounts, share: number): number => accounts.origin + spanOf(accounts) * share;

/** The core time in which the solution is to be explained. */
export const explanationSeconds = (accounts: Accounts): number =>
  clamp(EXPLANATION.share * spanOf(accounts), EXPLANATION.least, EXPLANATION.most);

/** When the refits must be done, to leave time for the files. */
export function refitEnd(accounts: Accounts): number {
  const { write, save } = accounts.closing;
  const files =
    CLOSING.fixed +
    CLOSING.writes * write +
    save +
    (EXPLANATION.reserved * explanationSeconds(accounts)) / accounts.workers;
  return accounts.deliveryEnd - Math.min(files, CLOSING.mostShare * spanOf(accounts));
}

/** The most of the run that the refit may take. It matters more the less the folds have seen. */
function mostRefitShare({ isForecast, folds }: Accounts): number {
  if (isForecast) return 0.3;
  return folds === 1 ? 0.22 : 0.15;
}

/** When the last model must be done, to leave time for the ensembles, the refit and the files. */
export function fitsEnd(accounts: Accounts): number {
  const { blend, refit } = accounts.closing;
  const span = spanOf(accounts);
  const reserve = clamp(refit + CLOSING.estimate, 0.02 * span, mostRefitShare(accounts) * span);
  return refitEnd(accounts) - CLOSING.blends * blend - reserve;
}

/** When tuning and the search should be over. Without an LLM they gain less than further refits do. */
function searchEnd(accounts: Accounts): number {
  const further = Math.min(FURTHER_REFITS.times * accounts.closing.refit, FURTHER_REFITS.mostShare * spanOf(accounts));
  return fitsEnd(accounts) - (accounts.hasLlm ? 0 : further);
}

/** How many fits of the baseline, on all rows, the time left would hold. */
const fitsLeft = (accounts: Accounts, now: number): number =>
  ((momentAt(accounts, ENDS.tuning) - now) * accounts.workers) / accounts.baselineSeconds;

function modelsEnd(accounts: Accounts, since: number): number {
  const [fits, last] = [fitsLeft(accounts, since), fitsEnd(accounts)];
  const isAmple = fits > FITS.many && spanOf(accounts) >= 0.98 * LONG_RUN_SECONDS;
  // A few trials gain less than another model of the portfolio does. An LLM's search is given its turn all the same.
  if (fits < FITS.few || !(isAmple || accounts.hasLlm)) return last - SLACK * spanOf(accounts);
  // A late model, such as a second attempt, still gets a third of whatever time remains.
  return Math.max(momentAt(accounts, ENDS.models), (2 * since + last) / 3);
}

function tuningShare({ hasSearch, hasLlm }: Accounts): number {
  if (!hasSearch) return 1;
  return hasLlm ? TUNING_SHARE.withLlm : TUNING_SHARE.usual;
}

const atShare = (share: number) => (accounts: Accounts) => momentAt(accounts, share);

/** An LLM's ideas have been paid for, and pressing ones cannot be made up for. However late, they get time of their own. */
const lateIdeasEnd = (accounts: Accounts, since: number): number =>
  clamp(since + spanOf(accounts) / 6, momentAt(accounts, ENDS.features), momentAt(accounts, ENDS.lateWork));

/** Lower goes first, so that what an earlier phase has begun is finished before a later one takes a worker. */
export const PRIORITY = { urgent: 0, baseline: 1, features: 2, models: 3, search: 4, spare: 5 } as const;

interface Phase {
  priority: number;
  /** When work that was asked for at `since` should be over. */
  end(accounts: Accounts, since: number): number;
  /** Whether a fit that is still running then may go on, for as long as any may. */
  mayOverrun?: boolean;
}

/** Every kind of work that fits models, and the time that it has. */
export const PHASES = {
  baseline: {
    priority: PRIORITY.baseline,
    end: (accounts) => (accounts.hasModel ? fitsEnd(accounts) : Math.max(accounts.end, BASELINE_OVERRUN_SECONDS)),
  },
  /** The user's own code is measured first, however short the run. */
  own: {
    priority: PRIORITY.baseline,
    end: (accounts, since) => Math.max(fitsEnd(accounts), since + BASELINE_OVERRUN_SECONDS),
  },
  ideas: { priority: PRIORITY.features, end: atShare(ENDS.features) },
  lateIdeas: { priority: PRIORITY.features, end: lateIdeasEnd },
  /** All that a round of ideas has learned hangs on the one model that has them all. */
  confirmation: {
    priority: PRIORITY.features,
    end: (accounts, since) => Math.max(since, momentAt(accounts, ENDS.features)) + 0.3 * spanOf(accounts),
  },
  /** The user's own graphs. */
  given: { priority: PRIORITY.models, end: atShare(ENDS.lateWork) },
  models: { priority: PRIORITY.models, end: modelsEnd, mayOverrun: true },
  tuning: {
    priority: PRIORITY.search,
    end: (accounts, since) => since + tuningShare(accounts) * (searchEnd(accounts) - since),
    mayOverrun: true,
  },
  search: { priority: PRIORITY.search, end: searchEnd },
} satisfies Record<string, Phase>;
export type PhaseName = keyof typeof PHASES;

/** No phase but the baseline's and the user's own outlasts the time for fits. */
export function phaseEnd(name: PhaseName, accounts: Accounts, since: number): number {
  const { end }: Phase = PHASES[name];
  return name === "baseline" || name === "own"
    ? end(accounts, since)
    : Math.min(end(accounts, since), fitsEnd(accounts));
}

export function phaseDeadline(name: PhaseName, accounts: Accounts, since: number): number {
  const { mayOverrun }: Phase = PHASES[name];
  return mayOverrun ? fitsEnd(accounts) : phaseEnd(name, accounts, since);
}

/** By when each stage's author must have answered. */
export const STAGE_ENDS = {
  eda: atShare(ENDS.eda),
  feature_engineering: atShare(ENDS.features),
  train: atShare(ENDS.models),
  tune: (accounts: Accounts) => Math.min(momentAt(accounts, ENDS.tuning), fitsEnd(accounts)),
  improve: fitsEnd,
  submission: atShare(1),
  report: atShare(1),
};
