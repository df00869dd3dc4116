import { createHash } from "node:crypto";
import { sum } from "es-toolkit/math";
import type { Work } from "../budget/agenda.js";
import type { Grant } from "../budget/allocator.js";
import {
  allowanceOf,
  leastFoldSeconds,
  paceOf,
  probeAmounts,
  probedRows,
  rowsInMemory,
  type Sizable,
  sizeByCost,
  sizeByPace,
} from "../budget/sizing.js";
import { sortBy } from "../core/lists.js";
import type { Outcome } from "../execution/events.js";
import { JobFailure } from "../execution/jobs.js";
import { findFamily } from "../families/index.js";
import { disbelief } from "../guards/leakage.js";
import { type FeatureSet, type FeatureSets, modelOn } from "../solution/feature-set.js";
import type { GraphNode, Params } from "../solution/graph.js";
import { GraphError } from "../solution/operator.js";
import type { Baseline } from "./baseline.js";
import { doubtOfSeenRows } from "./comparison.js";
import type { Context } from "./context.js";
import { type Checks, crossValidate } from "./cross-validation.js";
import { areTablesBehind, REACH } from "./forecasting.js";
import { errorOf, leaderboard } from "./leaderboard.js";
import { outsideParams } from "./outside-rows.js";
import type { ModelPlan } from "./plans.js";
import { Race } from "./race.js";

export interface Training {
  plan: ModelPlan;
  /** Undefined for a model that was skipped, for lack of time or of promise. */
  outcome: Outcome | undefined;
}

/** A family that is this far behind gets no further presets. */
const OUTCLASSED = 1.1;

/** Turns planned models into work for the agenda. A plan is fitted once on any one set of features. */
export class Trainer {
  private readonly race: Race;

  constructor(
    private readonly context: Context,
    private readonly baseline: Baseline,
    private readonly features: { readonly sets: FeatureSets },
  ) {
    this.race = new Race(context);
  }

  trainAll(plans: readonly ModelPlan[]): Promise<Training[]> {
    const { agenda } = this.context.budget;
    return Promise.all(plans.map(async (plan) => ({ plan, outcome: await agenda.add(this.workOf(plan)) })));
  }

  workOf(plan: ModelPlan): Work<Outcome | undefined> {
    const { dataset, ledger } = this.context;
    const features = this.featuresOf(plan);
    const key = this.keyOf(plan, features);
    const isPlanned = ledger.current("model_planned").some((event) => event.plan === key);
    const model = isPlanned ? undefined : this.sizable(plan);
    return {
      key,
      phase: "models",
      share: plan.share,
      isRequired: plan.isRequired || isPlanned,
      leastSeconds: model ? dataset.folds.length * leastFoldSeconds(model, this.baseline.costing) : 0,
      run: (grant) => this.sizeAndFit(plan, features, key, grant),
    };
  }

  featuresOf({ features }: ModelPlan): FeatureSet {
    return typeof features === "string" ? this.features.sets[features] : features;
  }

  private keyOf(plan: ModelPlan, features: FeatureSet): string {
    // A run that is given at least as long again plans its models anew, to the new clock.
    const origin = this.context.ledger
      .all("run_started")
      .findLast((start) => start.seconds - start.origin >= start.origin)?.origin;
    return createHash("sha256")
      .update(JSON.stringify([plan.type, plan.params, features.outputs, origin]))
      .digest("hex")
      .slice(0, 16);
  }

  /** Undefined for a plan that its author got wrong. It is fitted as it is, which puts its failure in the ledger. */
  private sizable({ type, params, isRequired }: ModelPlan): Sizable | undefined {
    const { shape, cellsPerFit, budget } = this.context;
    const family = findFamily(type);
    if (!family?.params.safeParse(params).success) return undefined;
    const room = rowsInMemory(shape.columns, cellsPerFit, budget.span, family.mostCells);
    const isWhole = family.isForecaster;
    const sample = room < shape.rows && !isWhole && { maxRows: room };
    return { params: { ...sample, ...params }, isRequired, isWhole, effort: family.effort, cost: family.cost };
  }

  private async sizeAndFit(
    plan: ModelPlan,
    features: FeatureSet,
    key: string,
    grant: Grant,
  ): Promise<Outcome | undefined> {
    const { scheduler, ledger } = this.context;
    const earlier = ledger.current("model_planned").find((event) => event.plan === key);
    if (!earlier && this.isOutclassed(plan, features)) return undefined;
    // A model that cannot even be timed is fitted as planned, which puts its failure in the ledger.
    const unsized = (error: unknown) =>
      error instanceof JobFailure || error instanceof GraphError ? plan.params : Promise.reject(error);
    const params = earlier?.params ?? (await this.size(plan, features, grant).catch(unsized));
    if (!params || scheduler.isStopped) return undefined;
    const id = earlier?.id ?? ledger.freeId(plan.name);
    if (!earlier) ledger.record({ type: "model_planned", plan: key, id, params });
    const graph = modelOn(features, id, plan.type, {
      ...(!findFamily(plan.type)?.isForecaster && outsideParams(this.context)),
      ...params,
    });
    return crossValidate(this.context, { graph, stage: "train", ...this.checks(plan) }, grant);
  }

  /** Whether all the presets of its kind that have had the same features are far behind the leader. */
  private isOutclassed({ type, isRequired }: ModelPlan, features: FeatureSet): boolean {
    const { ledger, settings } = this.context;
    if (!isRequired && !findFamily(type)?.isForecaster && areTablesBehind(this.context, REACH.ofModels)) return true;
    const isKin = (node: GraphNode) => node.type === type && node.inputs.join() === features.outputs.join();
    const kin = new Set(
      ledger
        .nodes()
        .filter(isKin)
        .map(({ id }) => id),
    );
    const [leader] = sortBy(ledger.scoredModels(), ({ loss }) => loss);
    const behind = ledger.current("model_finished").flatMap(({ id, stage, outcome }) => {
      if (!leader || stage !== "train" || !kin.has(id) || outcome.status === "failed") return [];
      return sum(outcome.foldLosses) / sum(leader.foldLosses.slice(0, outcome.foldLosses.length));
    });
    return !isRequired && !settings.models && behind.length > 0 && behind.every((ratio) => ratio > OUTCLASSED);
  }

  private checks({ type, proposal }: ModelPlan): Checks {
    const [{ context }, family] = [this, findFamily(type)];
    const best = () => leaderboard(context)[0];
    // An LLM's model has been paid for, and its author is owed a score.
    const isRaced = context.budget.accounts.hasRaces && !proposal;
    return {
      addsNothing: isRaced ? (nodes) => this.race.isLostBy(nodes) : undefined,
      async doubt(measure, graph) {
        const rival = family?.isGenerated && best();
        if (!rival) return undefined;
        return (
          disbelief(errorOf(context, measure), errorOf(context, rival)) ?? doubtOfSeenRows(context, graph, rival.id)
        );
      },
    };
  }

  /** The params with which a plan fits its grant. Undefined when none do, and it is not required. */
  async size(plan: ModelPlan, features: FeatureSet, grant: Omit<Grant, "candidate">): Promise<Params | undefined> {
    const { scheduler, budget } = this.context;
    const model = this.sizable(plan);
    if (!model) return plan.params;
    const allowance = allowanceOf(grant, budget.accounts, this.baseline.costing);
    const { effort } = model;
    const amounts = effort && probeAmounts(model, effort, allowance.size, grant.coreSeconds);
    if (!amounts) return sizeByCost(model, allowance);
    const nodes = scheduler.check(modelOn(features, plan.name, plan.type, model.params), "predictions");
    await scheduler.prepare(nodes, grant);
    const pace = paceOf(
      await scheduler.job(
        "probe",
        nodes,
        { param: effort.param, amounts, rows: probedRows(effort, model.params) },
        grant,
      ),
    );
    return sizeByPace(model, effort, pace, allowance);
  }
}
