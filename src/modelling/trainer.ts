import { createHash } from "node:crypto";
import type { Measure, Outcome, StageName } from "../execution/events.js";
import { PRIORITY, type Terms } from "../execution/job-queue.js";
import { JobFailure } from "../execution/jobs.js";
import { disbelief } from "../guards/leakage.js";
import { awaitedLater } from "../run/errors.js";
import { sum } from "../run/lists.js";
import { GraphError } from "../solution/operator.js";
import type { FeatureLab } from "./feature-lab.js";
import { type FeatureSet, modelOn } from "./feature-sets.js";
import { lean, type ModelPlan, portfolio } from "./portfolio.js";
import { fitToClock, isForest, kernelToClock, mostCells, probeRounds } from "./sizing.js";
import { errorOf, leaderboard, stageEnd, type Workbench } from "./workbench.js";

export interface Training {
  plan: ModelPlan;
  /** Undefined for a model that was skipped for lack of time. */
  outcome: Outcome | undefined;
}

export interface Slot extends Terms {
  stage: StageName;
  coreSeconds: number;
}

/** Cells that a model with no rounds to count gets through in a second, at worst. */
const CELLS_PER_SECOND = 3_000_000;
/** Counted in fits of the yardstick. */
const FEW_FITS = 12;
const MANY_FITS = 25;
const LONG_RUN_SECONDS = 120;
/** A model whose loss is this many times the best one's seldom earns a place in the blend. */
const FAR_BEHIND = 1.2;
/** A cheaper model is simply finished. */
const RACED_SECONDS = 8;
const LEAST_SAMPLE = 20_000;
/** A short probe can underrate a fit by a third, and a model that misses the deadline is lost whole. */
const SAFE_SHARE = 0.65;

/** Sizes planned models to the clock and fits them. A plan is fitted once on any one set of features. */
export class Trainer {
  private readonly begun = new Map<string, Promise<Training>>();

  constructor(
    private readonly bench: Workbench,
    private readonly lab: FeatureLab,
  ) {}

  private keyOf(plan: ModelPlan): string {
    // A run that is given at least as long again plans its models anew, to the new clock.
    const origin = this.bench.ledger
      .all("run_started")
      .findLast((start) => start.seconds - start.origin >= start.origin)?.origin;
    return createHash("sha256")
      .update(JSON.stringify([plan.type, plan.params, this.featuresFor(plan).outputs, origin]))
      .digest("hex")
      .slice(0, 16);
  }

  private featuresFor({ features }: ModelPlan): FeatureSet {
    return typeof features === "string" ? this.lab.sets[features] : features;
  }

  /** How many fits of the yardstick, on all rows, the time left would hold. */
  private get fitsLeft(): number {
    const { clock, queue } = this.bench;
    return (clock.until(clock.at(0.85)) * queue.slots) / ((this.lab.reference?.seconds ?? 0) * this.lab.sampling);
  }

  /** The built-in plans that the time left can afford. */
  affordable(): ModelPlan[] {
    const { shape, settings, competition } = this.bench;
    const plans = portfolio(this.bench);
    return this.fitsLeft < FEW_FITS && !settings.models && !competition.task.group ? lean(plans, shape) : plans;
  }

  /** When the portfolio should be done. With ample time, slower fits of it gain less than tuning and the search do. */
  get plannedEnd(): number {
    const { clock } = this.bench;
    return this.fitsLeft > MANY_FITS && clock.span >= LONG_RUN_SECONDS ? clock.at(0.5) : stageEnd(this.bench, "train");
  }

  hasBegun(plan: ModelPlan): boolean {
    return this.begun.has(this.keyOf(plan));
  }

  /** Starts each plan as a worker comes free, with its share of the time then left before `end`. */
  async trainAll(plans: readonly ModelPlan[], end: number, lastMoment: () => number): Promise<Training[]> {
    const { queue, clock } = this.bench;
    const trainings: Promise<Training>[] = [];
    for (const [index, plan] of plans.entries()) {
      await queue.turn(PRIORITY.stageTurn);
      const claims = sum(plans.slice(index).map((each) => (each === plan || !this.hasBegun(each) ? each.share : 0)));
      const coreSeconds = (Math.max(0, clock.until(end)) * queue.slots * plan.share) / claims;
      trainings.push(
        awaitedLater(
          this.train(plan, { stage: "train", priority: PRIORITY.stage, coreSeconds, deadline: lastMoment() }),
        ),
      );
    }
    return Promise.all(trainings);
  }

  train(plan: ModelPlan, slot: Slot): Promise<Training> {
    const key = this.keyOf(plan);
    const training = this.begun.get(key) ?? this.sizeAndFit(plan, slot).then((outcome) => ({ plan, outcome }));
    this.begun.set(key, training);
    return training;
  }

  private async sizeAndFit(plan: ModelPlan, slot: Slot): Promise<Outcome | undefined> {
    const { scheduler, clock, queue, ledger, settings, shape } = this.bench;
    const [key, features] = [this.keyOf(plan), this.featuresFor(plan)];
    const earlier = ledger.current("model_planned").find((event) => event.plan === key);
    if (!earlier && (clock.until(slot.deadline) <= 0 || (slot.coreSeconds <= 0 && !plan.isRequired))) return undefined;

    // A model that cannot even be timed is evaluated as planned, which puts its failure in the ledger.
    const unsized = (error: unknown) =>
      error instanceof JobFailure || error instanceof GraphError ? plan.params : Promise.reject(error);
    const params = earlier?.params ?? (await this.size(plan, features, slot).catch(unsized));
    if (!params || scheduler.isStopped) return undefined;
    const id = earlier?.id ?? ledger.freeId(plan.name);
    if (!earlier) ledger.record({ type: "model_planned", plan: key, id, params });
    const patience = Math.max(
      3,
      (3 * slot.coreSeconds) / Math.min(queue.slots, this.bench.dataset.folds.length),
      0.15 * clock.span,
    );
    const deadline =
      slot.priority === PRIORITY.background ? slot.deadline : Math.min(slot.deadline, clock.now() + patience);
    const doubt = (measure: Measure) => {
      const [best] = leaderboard(this.bench);
      return plan.type === "model.code" && best
        ? disbelief(errorOf(this.bench, measure), errorOf(this.bench, best))
        : undefined;
    };
    const isHopeless = (losses: readonly number[]) => {
      const [best] = leaderboard(this.bench);
      return best !== undefined && sum(losses) > FAR_BEHIND * sum(best.foldLosses.slice(0, losses.length));
    };
    const isRaced = isForest(plan) && slot.coreSeconds > RACED_SECONDS && !settings.models && !shape.isSmall;
    return scheduler.evaluate({
      graph: modelOn(features, id, plan.type, params),
      stage: slot.stage,
      priority: slot.priority,
      deadline,
      doubt,
      ...(isRaced && { isHopeless }),
    });
  }

  private async size(given: ModelPlan, features: FeatureSet, slot: Slot): Promise<Record<string, unknown> | undefined> {
    const { scheduler, dataset, shape, clock, queue, cellsPerFit } = this.bench;
    // A fold has one core, however many are idle.
    const waves = Math.ceil(dataset.folds.length / queue.slots);
    const foldSeconds = Math.min(
      slot.coreSeconds / dataset.folds.length,
      (SAFE_SHARE * clock.until(slot.deadline)) / waves,
    );
    const rows = dataset.folds.at(-1)?.train.length ?? shape.rows;
    const room = Math.max(LEAST_SAMPLE, Math.floor(mostCells(given, cellsPerFit, clock.span) / shape.columns));
    const sampled = (most: number): ModelPlan =>
      most < shape.rows ? { ...given, params: { maxRows: most, ...given.params } } : given;
    const plan = sampled(room);
    const allowance = { foldSeconds, rows, distance: this.lab.distance };
    if (plan.type === "model.kernel") return kernelToClock(plan, allowance, dataset.source.targets.length);
    const probed = probeRounds(plan);
    if (!probed) {
      const affordable = Math.max(
        LEAST_SAMPLE,
        Math.round((foldSeconds * CELLS_PER_SECOND) / (shape.columns * shape.outputs)),
      );
      return (affordable < Math.min(rows, room) && plan.type !== "model.code" ? sampled(affordable) : plan).params;
    }
    const nodes = scheduler.check(modelOn(features, plan.name, plan.type, plan.params), "predictions");
    await scheduler.prepare(nodes, slot);
    const { rounds, seconds } = await scheduler.job("probe", nodes, { rounds: probed }, slot);
    const [few, more] = seconds;
    // The first fit also pays for cold caches, which can hide the difference.
    const roundSeconds = Math.max((more - few) / (rounds[1] - rounds[0]), more / rounds[1] / 3);
    const pace = { roundSeconds, setupSeconds: Math.max(0, more - rounds[1] * roundSeconds) };
    return fitToClock(plan, pace, allowance);
  }
}
