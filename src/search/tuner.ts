import { clamp } from "es-toolkit/math";
import type { Work } from "../budget/agenda.js";
import type { Grant } from "../budget/allocator.js";
import type { PhaseName } from "../budget/timetable.js";
import { awaitedLater } from "../core/errors.js";
import { at, mean, sortBy } from "../core/lists.js";
import type { Outcome } from "../execution/events.js";
import { JobFailure, type Space } from "../execution/jobs.js";
import type { ScoredModel } from "../execution/ledger.js";
import { familyOf, findFamily } from "../families/index.js";
import { featuresOf, modelOn } from "../solution/feature-set.js";
import type { GraphNode, Params } from "../solution/graph.js";
import type { Context, FitContext } from "../training/context.js";
import { crossValidate } from "../training/cross-validation.js";
import { bestOfEachFamily, leaderboard } from "../training/leaderboard.js";

/** A search around one model. */
export interface StudyPlan {
  leader: string;
  space: Space;
}

export interface TrialResult {
  leader: string;
  outcome: Outcome;
}

/** A trial under way. It is wrapped so that awaiting its start does not await its end. */
interface Started {
  result: Promise<TrialResult>;
}

interface PastTrial {
  params: Params;
  foldLosses: number[];
}

const LEADERS = 2;
const PROMOTED_SHARE = 0.25;
/** Some corners of a space are ten times as slow as the leader, and seldom better. */
const PATIENCE = { times: 2, seconds: 15 };
/** The time that a trial needs, in fits of its leader. */
const NEEDS = { hastened: 0.6, plain: 1.3 };
/** With time for fewer fits than this, a trial learns faster than its leader did, by up to so many times. */
const HASTE = { fits: 4, most: 2.5 };

/** The leaderboard's single models of a family that has a search space. */
export function tunable({ ledger }: Pick<FitContext, "ledger">): (ScoredModel & { space: Space })[] {
  const types = new Map(ledger.nodes().map(({ id, type }) => [id, type]));
  return leaderboard({ ledger }).flatMap((model) => {
    const space = findFamily(types.get(model.id) ?? "")?.space;
    return space ? [{ ...model, space }] : [];
  });
}

/** The best model of each of the best families. */
export function leadingStudies(context: Pick<FitContext, "ledger">, excluded: readonly string[] = []): StudyPlan[] {
  return bestOfEachFamily(tunable(context).filter(({ family }) => !excluded.includes(family)))
    .slice(0, LEADERS)
    .map(({ id, space }) => ({ leader: id, space }));
}

/** Successive halving: a trial stops once it is not among the best of those that got as far. */
export function isBehind(losses: readonly number[], past: readonly (readonly number[])[]): boolean {
  const rivals = past.filter((each) => each.length >= losses.length).map((each) => mean(each.slice(0, losses.length)));
  return rivals.filter((rival) => rival * 1.001 < mean(losses)).length > PROMOTED_SHARE * rivals.length;
}

function isInside(space: Space, params: Params): boolean {
  return Object.entries(space).every(([name, span]) => {
    const value = params[name];
    return "choices" in span
      ? span.choices.some((choice) => choice === value)
      : typeof value === "number" && value >= span.low && value <= span.high;
  });
}

/** What Optuna is told. A pruned trial lacks the later folds, so each is told by how far it trailed the first on its own. */
export function toldOf(history: readonly PastTrial[], space: Space): { params: Params; loss: number }[] {
  const first = at(history, 0).foldLosses;
  const told = history
    .filter(({ params }) => isInside(space, params))
    .map(({ params, foldLosses }) => ({
      params: Object.fromEntries(Object.keys(space).map((name) => [name, params[name]])),
      loss: mean(foldLosses) - mean(first.slice(0, foldLosses.length)),
    }));
  return sortBy(told, ({ loss }) => loss);
}

/** Keeps the trial histories, asks Optuna for the next params, and prunes between folds. */
export class Tuner {
  private readonly histories = new Map<string, PastTrial[]>();
  /** The last trial's number, which is also its seed. */
  private count: number;
  /** Trials that count against `--trials`, with those that an interrupted process of this run had already made. */
  private made: number;
  /** Trials that idle workers must leave for the spaces that the tune stage is yet to plan. */
  private reserved: number;
  /** For each family, the core time that its trials were expected to take. */
  private readonly claimed = new Map<string, number>();

  constructor(private readonly context: Context) {
    const { ledger, budget, settings } = context;
    const trials = ledger.current("model_finished").filter(({ stage }) => stage === "tune");
    const ids = new Set(trials.map(({ id }) => id));
    const seeds = ledger.nodes().flatMap(({ id, params }) => (ids.has(id) ? Number(params.seed) : []));
    this.count = Math.max(0, ...seeds);
    this.made = trials.filter(({ at: moment }) => moment >= budget.accounts.origin).length;
    this.reserved = settings.trials / 2;
  }

  /** A trial of the study that has had the least time, if one is allowed and is likely to finish in the phase. */
  private next(studies: readonly StudyPlan[], phase: PhaseName, since: number): Work<Started> | undefined {
    const { settings, budget, scheduler } = this.context;
    if (scheduler.isStopped || this.made + this.reserved >= settings.trials) return undefined;
    const trials = studies.map((study) => {
      const { model, node } = this.leaderOf(study);
      const claimed = this.claimed.get(model.family) ?? 0;
      const run = (grant: Grant): Started => {
        this.claimed.set(model.family, claimed + model.seconds);
        this.made++;
        return { result: awaitedLater(this.trial(study, grant)) };
      };
      const leastSeconds = (familyOf(node).effort?.hasten ? NEEDS.hastened : NEEDS.plain) * model.seconds;
      const patience = Math.max(PATIENCE.seconds, PATIENCE.times * model.seconds);
      return { phase, since, leastSeconds, patience, run, claimed };
    });
    return sortBy(trials, ({ claimed }) => claimed).find((trial) => budget.affords(trial));
  }

  /** One trial of a leading model, in time that the search or an idle worker has no better use for. */
  extraTrial(): Work<TrialResult> | undefined {
    const work = this.next(leadingStudies(this.context), "search", this.context.budget.now());
    return work && { ...work, run: async (grant) => (await work.run(grant)).result };
  }

  async tune(studies: readonly StudyPlan[]): Promise<TrialResult[]> {
    const { budget, settings } = this.context;
    const since = budget.now();
    const results: Promise<TrialResult>[] = [];
    const failing = new Set<string>();
    const noteFailure = ({ leader, outcome }: TrialResult) =>
      outcome.status === "failed" && outcome.cause !== "timeout" && failing.add(leader);
    this.reserved = 0;
    for (;;) {
      const open = studies.filter(({ leader }) => !failing.has(leader));
      const work = this.next(open, "tuning", since);
      // Another author's trial may take the last place while this one waits for a worker.
      const run = (grant: Grant) => (this.made < settings.trials ? work?.run(grant) : undefined);
      const started = work && (await budget.agenda.add({ ...work, run }));
      if (!started) break;
      results.push(started.result);
      awaitedLater(started.result.then(noteFailure));
    }
    // A trial that runs long goes on beside the next stage, rather than hold it up.
    const settled = await Promise.all(results.map((result) => budget.by(budget.endOf("tuning", since), result)));
    return settled.filter((result) => result !== undefined);
  }

  private leaderOf({ leader }: StudyPlan): { model: ScoredModel; node: GraphNode } {
    const { ledger } = this.context;
    const model = ledger.scoredModels().find(({ id }) => id === leader);
    const node = ledger.nodes().find(({ id }) => id === leader);
    if (!model || !node) throw new Error(`"${leader}" is not a scored model.`);
    return { model, node };
  }

  /** It begins with the leader, and with what earlier processes of this run tried on the same features. */
  private historyOf(study: StudyPlan, leader: PastTrial, { type, inputs }: GraphNode): PastTrial[] {
    const { ledger } = this.context;
    const key = JSON.stringify([type, inputs, study.space]);
    const known = this.histories.get(key);
    if (known) return known;
    const nodes = new Map(ledger.nodes().map((node) => [node.id, node]));
    const past = ledger.current("model_finished").flatMap(({ id, stage, outcome }) => {
      const node = nodes.get(id);
      const isAlike = stage === "tune" && node?.type === type && node.inputs.join() === inputs.join();
      return isAlike && outcome.status !== "failed" ? [{ params: node.params, foldLosses: outcome.foldLosses }] : [];
    });
    const history = [leader, ...past];
    this.histories.set(key, history);
    return history;
  }

  private async trial(study: StudyPlan, grant: Grant): Promise<TrialResult> {
    const { scheduler, ledger, settings, budget } = this.context;
    const { leader, space } = study;
    const { model, node } = this.leaderOf(study);
    const family = familyOf(node);
    const own = family.params.parse(node.params);
    const history = this.historyOf(study, { params: own, foldLosses: model.foldLosses }, node);
    const number = ++this.count;
    try {
      const request = { space, history: toldOf(history, space), seed: settings.seed + number };
      const suggested = await scheduler.job("suggest", [], request, budget.urgently("none", grant.deadline));
      const haste = clamp((HASTE.fits * model.seconds) / grant.mostSeconds, 1, HASTE.most);
      const params = { ...own, ...suggested.params, ...family.effort?.hasten?.(own, haste), seed: number };
      const id = ledger.freeId(`${family.name}_trial_${number}`);
      const graph = modelOn(featuresOf(ledger.nodes(), node), id, node.type, params);
      const isHopeless = (losses: readonly number[]) =>
        isBehind(
          losses,
          history.map(({ foldLosses }) => foldLosses),
        );
      const outcome = await crossValidate(this.context, { graph, stage: "tune", isHopeless }, grant);
      if (outcome.status !== "failed") history.push({ params, foldLosses: outcome.foldLosses });
      return { leader, outcome };
    } catch (error) {
      if (!(error instanceof JobFailure)) throw error;
      return { leader, outcome: { status: "failed", cause: error.cause, message: error.message, seconds: 0 } };
    }
  }
}
