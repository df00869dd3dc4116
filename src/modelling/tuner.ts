import type { Outcome } from "../execution/events.js";
import { PRIORITY, type Priority } from "../execution/job-queue.js";
import { JobFailure, type Space } from "../execution/jobs.js";
import type { ScoredModel } from "../execution/ledger.js";
import { awaitedLater } from "../run/errors.js";
import { at, mean, sortBy } from "../run/lists.js";
import { CATALOGUE } from "../solution/catalogue.js";
import { type GraphNode, isModel } from "../solution/graph.js";
import { bestOfEachFamily } from "./blending.js";
import { featuresOf, modelOn } from "./feature-sets.js";
import { isInside, SEARCH_SPACES } from "./search-spaces.js";
import { isBoosted } from "./sizing.js";
import { leaderboard, type Workbench } from "./workbench.js";

/** A search around one model. */
export interface StudyPlan {
  leader: string;
  space: Space;
}

export interface TrialResult {
  leader: string;
  outcome: Outcome;
}

interface PastTrial {
  params: Record<string, unknown>;
  foldLosses: number[];
}

const LEADERS = 2;
const SLOWEST_TRIAL = 2;
const LEAST_TRIAL_SECONDS = 15;

/** The leaderboard's single models of a family that has a search space. */
export function tunable(bench: Workbench): ScoredModel[] {
  const singles = new Set(
    bench.ledger
      .nodes()
      .filter(isModel)
      .map(({ id }) => id),
  );
  return leaderboard(bench).filter(({ id, family }) => singles.has(id) && family in SEARCH_SPACES);
}

/** The best model of each of the best families. */
export function leadingStudies(bench: Workbench, excluded: readonly string[] = []): StudyPlan[] {
  const ranked = tunable(bench).filter(({ family }) => !excluded.includes(family));
  return bestOfEachFamily(ranked)
    .slice(0, LEADERS)
    .map(({ id, family }) => ({ leader: id, space: SEARCH_SPACES[family] ?? {} }));
}

/** Median pruning: a trial stops once it is behind most of those that got as far. */
export function isBehind(losses: readonly number[], past: readonly (readonly number[])[]): boolean {
  const rivals = past.filter((each) => each.length >= losses.length).map((each) => mean(each.slice(0, losses.length)));
  return rivals.filter((rival) => rival * 1.001 < mean(losses)).length > rivals.length / 2;
}

/** Keeps the trial histories, asks Optuna for the next params, and prunes between folds. */
export class Tuner {
  private readonly histories = new Map<string, PastTrial[]>();
  private count: number;
  /** Trials that count against `--trials`, with those that an interrupted process of this run had already made. */
  private made: number;
  /** Trials that idle workers must leave for the spaces that the tune stage is yet to plan. */
  private reserved: number;
  /** For each family, the core time that its trials were expected to take. */
  private readonly claimed = new Map<string, number>();

  constructor(private readonly bench: Workbench) {
    const trials = bench.ledger.current("model_finished").filter(({ stage }) => stage === "tune");
    this.count = bench.ledger
      .nodes()
      .filter(({ id }) => /_trial_\d+$/.test(id))
      .reduce((most, { params }) => Math.max(most, Number(params.seed)), 0);
    this.made = trials.filter(({ at: moment }) => moment >= bench.clock.origin).length;
    this.reserved = bench.settings.trials / 2;
  }

  /** What earlier processes of this run tried on the same features. */
  private pastTrials({ type, inputs }: GraphNode): PastTrial[] {
    const { ledger } = this.bench;
    const nodes = new Map(ledger.nodes().map((node) => [node.id, node]));
    return ledger.current("model_finished").flatMap(({ id, stage, outcome }) => {
      const node = nodes.get(id);
      const isAlike = stage === "tune" && node?.type === type && node.inputs.join() === inputs.join();
      return isAlike && outcome.status !== "failed" ? [{ params: node.params, foldLosses: outcome.foldLosses }] : [];
    });
  }

  /** Starts a trial of the study that has had the least time, if one is allowed and likely to finish by `end`. */
  next(
    studies: readonly StudyPlan[],
    end: number,
    deadline = end,
    priority: Priority = PRIORITY.stage,
  ): Promise<TrialResult> | undefined {
    const claimOf = (study: StudyPlan) => this.claimed.get(this.leaderOf(study).model.family) ?? 0;
    const [study] = sortBy(
      studies.filter((each) => this.hasTimeFor(each, end)),
      claimOf,
    );
    if (!study || this.made + this.reserved >= this.bench.settings.trials) return undefined;
    const { family, seconds } = this.leaderOf(study).model;
    this.claimed.set(family, claimOf(study) + seconds);
    this.made++;
    return this.trial(study, priority, deadline);
  }

  async tune(studies: readonly StudyPlan[], end: () => number, deadline: () => number): Promise<TrialResult[]> {
    const results: Promise<TrialResult>[] = [];
    const failing = new Set<string>();
    this.reserved = 0;
    while (this.made < this.bench.settings.trials) {
      await this.bench.queue.turn(PRIORITY.stageTurn);
      const result = this.next(
        studies.filter(({ leader }) => !failing.has(leader)),
        end(),
        deadline(),
      );
      if (!result) break;
      results.push(result);
      awaitedLater(
        result.then(
          ({ leader, outcome }) => outcome.status === "failed" && outcome.cause !== "timeout" && failing.add(leader),
        ),
      );
    }
    // A trial that runs long goes on beside the next stage, rather than hold it up.
    const settled = await Promise.all(results.map((result) => this.bench.clock.by(end(), result)));
    return settled.filter((result) => result !== undefined);
  }

  private hasTimeFor(study: StudyPlan, deadline: number): boolean {
    const { clock, queue, scheduler } = this.bench;
    const { model, node } = this.leaderOf(study);
    return !scheduler.isStopped && clock.until(deadline) * queue.slots > (isBoosted(node) ? 0.6 : 1.3) * model.seconds;
  }

  private leaderOf({ leader }: StudyPlan): { model: ScoredModel; node: GraphNode } {
    const { ledger } = this.bench;
    const model = ledger.scoredModels().find(({ id }) => id === leader);
    const node = ledger.nodes().find(({ id }) => id === leader);
    if (!model || !node) throw new Error(`"${leader}" is not a scored model.`);
    return { model, node };
  }

  private async trial(study: StudyPlan, priority: Priority, deadline: number): Promise<TrialResult> {
    const { scheduler, ledger, settings, clock, queue } = this.bench;
    const { model, node } = this.leaderOf(study);
    const own = CATALOGUE.get(node.type)?.params.parse(node.params) ?? {};
    const key = JSON.stringify([node.type, node.inputs, study.space]);
    const history = this.histories.get(key) ?? [
      { params: own, foldLosses: model.foldLosses },
      ...this.pastTrials(node),
    ];
    this.histories.set(key, history);

    // A pruned trial has no loss on the later folds, so each is told by how far it trailed the first on its own.
    const yard = at(history, 0).foldLosses;
    const told = history
      .filter(({ params }) => isInside(study.space, params))
      .map(({ params, foldLosses }) => ({
        params: Object.fromEntries(Object.keys(study.space).map((name) => [name, params[name]])),
        loss: mean(foldLosses) - mean(yard.slice(0, foldLosses.length)),
      }));
    const number = ++this.count;
    try {
      const request = { space: study.space, history: sortBy(told, ({ loss }) => loss), seed: settings.seed + number };
      const suggested = (await scheduler.job("suggest", [], request, { priority: PRIORITY.urgent, deadline })).params;
      // With little time left, a trial learns faster than its leader did.
      const haste = Math.min(2.5, Math.max(1, (4 * model.seconds) / (clock.until(deadline) * queue.slots)));
      const pace = isBoosted(node) && {
        learningRate: Math.min(0.3, Number(own.learningRate) * haste),
        rounds: Math.ceil((1.2 * Number(own.rounds)) / haste),
      };
      const params = { ...own, ...suggested, ...pace, seed: number };
      const graph = modelOn(featuresOf(ledger.nodes(), node), `${model.family}_trial_${number}`, node.type, params);
      const isHopeless = (losses: readonly number[]) =>
        isBehind(
          losses,
          history.map(({ foldLosses }) => foldLosses),
        );
      // Some corners of a space are ten times as slow as the leader, and seldom better.
      const patience = clock.now() + Math.max(LEAST_TRIAL_SECONDS, SLOWEST_TRIAL * model.seconds);
      const outcome = await scheduler.evaluate({
        graph,
        stage: "tune",
        priority,
        deadline: priority === PRIORITY.background ? deadline : Math.min(deadline, patience),
        isHopeless,
      });
      if (outcome.status !== "failed") history.push({ params, foldLosses: outcome.foldLosses });
      return { leader: study.leader, outcome };
    } catch (error) {
      if (!(error instanceof JobFailure)) throw error;
      return {
        leader: study.leader,
        outcome: { status: "failed", cause: error.cause, message: error.message, seconds: 0 },
      };
    }
  }
}
