import { clamp } from "es-toolkit/math";
import { sortBy } from "../core/lists.js";
import { type Accounts, PHASES, type PhaseName, PRIORITY, phaseDeadline, phaseEnd } from "./timetable.js";

/** Something that could be fitted next. */
export interface Candidate {
  phase: PhaseName;
  /** When its stage asked for it. */
  since: number;
  /** The core seconds that it takes on a usual table, and so its claim on the time. With none, it may use all. */
  share?: number;
  /** The core time of its cheapest useful form, on all folds. */
  leastSeconds: number;
  /** Whether it is worth making even when its phase's time is spent. */
  isRequired?: boolean;
  /** The wall time after which it is given up, where that is before its phase's deadline. */
  patience?: number;
  /** No stage awaits it yet, so it gets only a worker that would otherwise idle. */
  isSpare?: boolean;
}

export interface Grant<Granted = Candidate> {
  candidate: Granted;
  priority: number;
  /** The core time that it should be sized to. */
  coreSeconds: number;
  /** The core time that there is before its deadline. */
  mostSeconds: number;
  deadline: number;
}

/** A spare model begins while features are being judged, which takes some of the time that is left. */
const SPARE_SHARE = 0.6;
/** A required model that takes more of the time left than this at its very least would be too weak to be worth it. */
const REQUIRED_SHARE = 1 / 3;
/** A model is given up after this many times its grant, but never sooner than the other two: its folds may wait long. */
const PATIENCE = { grants: 4, seconds: 3, runShare: 0.35 };

/** Shares are stated for a table whose baseline takes so long on so many folds. */
const USUAL = { baselineSeconds: 2, folds: 5 };
/** On a dearer table a model gets more time, though for its size up to so many times less than on a usual one. */
const MOST_THRIFT = 2.5;
/** The share of the raced models that go on to their other folds. */
const WINNERS = 0.4;
/** Beyond so many core seconds, longer fits gain more than further presets do. So they get most of the time that is added. */
const DEPTH = { fromSeconds: 120, power: 0.75, most: 4 };

/** Spare models come before the search as any model does. Other spare work comes last. */
export function priorityOf({ phase, isSpare }: Candidate): number {
  const { priority } = PHASES[phase];
  return isSpare && priority === PRIORITY.search ? PRIORITY.spare : priority;
}

const coreSecondsUntil = (moment: number, { workers }: Accounts, now: number): number =>
  Math.max(0, moment - now) * workers;

export function isAffordable(candidate: Candidate, accounts: Accounts, now: number): boolean {
  const { phase, since, leastSeconds, isRequired } = candidate;
  // A fold has one core, however many are idle.
  const until = (moment: number) => (moment - now) * Math.min(accounts.workers, accounts.folds);
  if (!isRequired) return leastSeconds < until(phaseEnd(phase, accounts, since));
  // With no model yet, one that may well be late is still the best hope.
  const needed = accounts.hasModel ? leastSeconds / REQUIRED_SHARE : 0;
  return needed < until(phaseDeadline(phase, accounts, since));
}

/** The part of its grant that a model is likely to use. */
const usedShare = ({ hasRaces, folds }: Accounts): number => (hasRaces ? WINNERS + (1 - WINNERS) / folds : 1);

/** The core seconds that one unit of a share stands for, on this table and in this run. */
function shareSeconds({ baselineSeconds, folds, origin, end, workers, isForecast }: Accounts): number {
  const cost = baselineSeconds / USUAL.baselineSeconds;
  const dearness = Math.max(1, Math.sqrt(cost), cost / MOST_THRIFT, folds / USUAL.folds);
  // The worth of longer fits is known only for tables that have no order in time.
  if (isForecast) return dearness;
  const length = ((end - origin) * Math.min(workers, folds)) / DEPTH.fromSeconds;
  return dearness * clamp(length ** DEPTH.power, 1, DEPTH.most);
}

/**
 * The shares of those that the time is divided among: as many as it holds at their usual size, and all required ones.
 * The first is the one in hand, which must have time to finish.
 */
function claimsOn(coreSeconds: number, rivals: readonly Candidate[], accounts: Accounts): number {
  const unit = shareSeconds(accounts);
  let claims = 0;
  for (const { share = 0, isRequired } of rivals) {
    const claim = claims === 0 || isRequired ? share : share * usedShare(accounts);
    if (isRequired || claims === 0 || (claims + claim / 2) * unit < coreSeconds) claims += claim;
  }
  return claims;
}

function patienceOf({ patience, share, isSpare }: Candidate, coreSeconds: number, accounts: Accounts): number {
  // Spare work yields its workers to all else, so its wall time says nothing of it.
  if (isSpare) return Infinity;
  if (share === undefined) return patience ?? Infinity;
  const wallSeconds = coreSeconds / Math.min(accounts.workers, accounts.folds);
  return Math.max(
    PATIENCE.grants * wallSeconds,
    PATIENCE.seconds,
    PATIENCE.runShare * (accounts.end - accounts.origin),
  );
}

/**
 * What a free worker does next, and how large that may be: the first affordable candidate of the earliest phase, with
 * spare ones after all that are awaited. Undefined when none is affordable.
 */
export function nextGrant<Each extends Candidate>(
  candidates: readonly Each[],
  accounts: Accounts,
  now: number,
): Grant<Each> | undefined {
  const affordable = candidates.filter((each) => isAffordable(each, accounts, now));
  const [candidate] = sortBy(sortBy(affordable, priorityOf), ({ isSpare }) => Number(isSpare ?? false));
  if (!candidate) return undefined;

  const { phase, since, share, isSpare } = candidate;
  const rivals = affordable.filter((each) => each.phase === phase && each.isSpare === isSpare);
  const open = coreSecondsUntil(phaseEnd(phase, accounts, since), accounts, now);
  const left = isSpare && share !== undefined ? SPARE_SHARE * open : open;
  const portion = share === undefined ? 1 : share / claimsOn(left, rivals, accounts);
  const coreSeconds = left * portion;
  const last = phaseDeadline(phase, accounts, since);
  return {
    candidate,
    priority: priorityOf(candidate),
    coreSeconds,
    mostSeconds: coreSecondsUntil(last, accounts, now),
    deadline: Math.min(last, now + patienceOf(candidate, coreSeconds, accounts)),
  };
}
