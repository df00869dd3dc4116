import { isDeepStrictEqual } from "node:util";
import { clamp } from "es-toolkit/math";
import { type Costing, type FitSize, fitSize } from "../budget/sizing.js";
import { mean } from "../core/lists.js";
import type { Outcome, Scored } from "../execution/events.js";
import { familyOf } from "../families/index.js";
import { baselineModel, type Configured, quickBaselineModel, yardsticksFor } from "../families/roles.js";
import { type FeatureSet, modelOn } from "../solution/feature-set.js";
import type { Graph, GraphNode } from "../solution/graph.js";
import type { FitContext } from "./context.js";
import { crossValidate } from "./cross-validation.js";
import { measureOutsideRows, outsideParams } from "./outside-rows.js";
import { seriesFeatures } from "./plans.js";

export const BASELINE_ID = "baseline";

/** A quick baseline comes first from so many rows times outputs. A table wider than usual counts as so many more. */
const QUICK = { fewestRows: 15_000, usualColumns: 25, mostRows: 100_000, longestWait: 1.5 };
/** Early stopping runs about this many rounds past the one that it keeps. */
const PATIENCE_ROUNDS = 20;
/** A faster machine gets no credit, since a cost that is too low loses a whole model. */
const SLOWDOWN = { least: 1, most: 4 };

/** One fold of the run's, with its share of the test rows. */
function foldSize({ shape, dataset }: FitContext): FitSize {
  const fold = dataset.folds.at(-1);
  const tested = shape.testRows / (dataset.predictsTestOnce ? dataset.folds.length : 1);
  return {
    ...fitSize(shape),
    rows: fold?.train.length ?? shape.rows,
    predictedRows: (fold?.valid.length ?? 0) + tested,
  };
}

/** The cheap model that gives the first submission, judges feature ideas, and measures what this table costs. */
export class Baseline {
  private readonly plain: Configured;
  /** On the base features. Undefined when there was no time for it. */
  readonly outcome: Promise<Outcome | undefined>;
  private best: Scored | undefined;
  private slowdown = SLOWDOWN.least;

  constructor(
    private readonly context: FitContext,
    features: FeatureSet,
    /** "own" where the user's code waits to be set against it. */
    private readonly phase: "baseline" | "own" = "baseline",
  ) {
    const { ledger, shape, budget } = context;
    const recorded = ledger.graphOf(BASELINE_ID).at(-1);
    this.plain = recorded
      ? { family: familyOf(recorded), params: recorded.params }
      : baselineModel(shape, budget.span * budget.workers);
    this.outcome = (shape.forecast ? this.fitYardsticks() : this.fitQuick(features)).then(async () => {
      const known = ledger.scoredModels().find(({ id }) => id === BASELINE_ID);
      const outcome = known ?? (await this.fit(this.graphOn(features, BASELINE_ID)));
      if (outcome?.status !== "scored") return outcome;
      this.slowdown = this.slowdownOf(outcome);
      const hasOutside = context.competition.rows.outside > 0;
      const best = hasOutside
        ? await measureOutsideRows(context, ledger.graphOf(BASELINE_ID), outcome, (graph) => this.fit(graph))
        : outcome;
      this.scored = ledger.current("features_chosen").at(-1)?.reference ?? best;
      return outcome;
    });
  }

  get model(): Configured {
    return { ...this.plain, params: { ...this.plain.params, ...outsideParams(this.context) } };
  }

  /** On the best features so far. */
  get scored(): Scored | undefined {
    return this.best;
  }

  set scored(scored: Scored | undefined) {
    this.best = scored;
    this.context.budget.baselineSeconds = (scored?.seconds ?? 0) * this.sampling;
  }

  get costing(): Costing {
    const { family, params } = this.model;
    const rounds = this.best?.rounds ?? [];
    const distance = rounds.length > 0 ? family.effort?.distance?.(params, mean(rounds)) : undefined;
    return {
      size: foldSize(this.context),
      slowdown: this.slowdown,
      distance: distance && distance * Math.sqrt(this.sampling),
    };
  }

  graphOn(features: FeatureSet, id: string): Graph {
    return modelOn(features, id, this.model.family.type, this.model.params);
  }

  is({ type, params }: GraphNode): boolean {
    return type === this.model.family.type && isDeepStrictEqual(params, this.model.params);
  }

  /** The training rows for each one that it sees. */
  private get sampling(): number {
    return Math.max(1, this.context.shape.rows / Number(this.model.params.maxRows ?? Infinity));
  }

  private slowdownOf({ seconds, rounds }: Scored): number {
    const { family, params } = this.model;
    const size = foldSize(this.context);
    const ran = family.effort &&
      rounds.length > 0 && { [family.effort.param]: Math.round(mean(rounds)) + PATIENCE_ROUNDS };
    const reckoned = family.cost(
      { ...params, ...ran },
      { ...size, rows: Math.min(size.rows, Number(params.maxRows ?? Infinity)) },
    );
    return clamp(seconds / this.context.dataset.folds.length / reckoned, SLOWDOWN.least, SLOWDOWN.most);
  }

  private fit(graph: Graph): Promise<Outcome | undefined> {
    return this.context.budget.agenda.add({
      phase: this.phase,
      leastSeconds: 0,
      run: (grant) => crossValidate(this.context, { graph, stage: "load" }, grant),
    });
  }

  private async fitYardsticks(): Promise<void> {
    const features = seriesFeatures(this.context.competition, false);
    await Promise.all(
      yardsticksFor(this.context.shape).map(({ name, family, params }) =>
        this.fit(modelOn(features, name, family.type, params)),
      ),
    );
  }

  private async fitQuick(features: FeatureSet): Promise<void> {
    const { shape, ledger, dataset, budget } = this.context;
    const load = shape.rows * shape.outputs * Math.max(1, shape.columns / QUICK.usualColumns);
    // On a large table, writing one more submission costs more than it saves.
    const isDue = load >= QUICK.fewestRows && Math.max(shape.rows, shape.testRows) <= QUICK.mostRows;
    if (!isDue || ledger.current("model_started").length > 0) return;
    const { family, params } = quickBaselineModel(shape, dataset.folds.length);
    const written = ledger.next("submission_written");
    const outcome = await this.fit(modelOn(features, ledger.freeId("quick_baseline"), family.type, params));
    // The baseline's folds would take every worker from the jobs that write it.
    if (outcome?.status === "scored") await budget.by(budget.now() + QUICK.longestWait, written);
  }
}
