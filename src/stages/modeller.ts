import type { Work } from "../budget/agenda.js";
import type { Ensemble } from "../ensemble/blending.js";
import { boundCache } from "../ensemble/cache-limit.js";
import { type FinalSolution, finalSolution } from "../ensemble/final-solution.js";
import { sourcesIn } from "../ensemble/prediction-sources.js";
import { Publisher } from "../ensemble/publisher.js";
import { adopt, type StoredModel } from "../ensemble/stored-models.js";
import { JobFailure } from "../execution/jobs.js";
import { baseFeatures } from "../features/base-features.js";
import { FeatureJudge } from "../features/feature-judge.js";
import type { Idea } from "../features/idea.js";
import { firstIdeas } from "../features/ideas/first-round.js";
import { measureOwnCode } from "../features/own-code.js";
import type { SearchParts } from "../search/parts.js";
import { Tuner } from "../search/tuner.js";
import { Baseline } from "../training/baseline.js";
import type { Context } from "../training/context.js";
import { fitStartingPoint, reproduceBaseline } from "../training/given-graphs.js";
import { Trainer } from "../training/trainer.js";

/** What the pipeline has the modelling call, at the moments when it can be done. */
export interface ModellerHooks {
  /** What the stages have for a worker that would otherwise idle. */
  offers(modeller: Modeller, ideas: readonly Idea[]): Work[];
  afterBaseline(context: Context): Promise<unknown>;
  /** Called before the refit, and goes on beside it. */
  afterPick(context: Context, ensemble: Ensemble): Promise<unknown>;
  /** Told of a fault in work that no stage awaits. */
  onError(error: unknown): void;
}

/** The modelling of one task. It outlives the stages, which only tell it what to try. Making one starts the baseline. */
export class Modeller implements SearchParts {
  readonly baseline: Baseline;
  readonly features: FeatureJudge;
  readonly trainer: Trainer;
  readonly tuner: Tuner;
  readonly publisher: Publisher;
  readonly firstIdeas: Promise<Idea[]>;
  /** The ids of the models of `--from`, once all the graphs that the user gave have been fitted. */
  readonly given: Promise<string[]>;
  /** The models of `--predictions`. */
  readonly stored: Promise<StoredModel[]>;
  readonly onError: ModellerHooks["onError"];
  private chosen: Promise<FinalSolution | undefined> | undefined;
  private confinement: Promise<boolean> | undefined;

  constructor(
    readonly context: Context,
    private readonly hooks: ModellerHooks,
  ) {
    const { onError } = hooks;
    const {
      settings,
      competition,
      budget: { agenda },
    } = context;
    this.onError = onError;
    this.publisher = new Publisher(context, onError);
    const stated = reproduceBaseline(context);
    const base = baseFeatures(context.competition);
    this.baseline = new Baseline(context, base, settings.features || settings.model ? "own" : "baseline");
    this.features = new FeatureJudge(context, base, this.baseline);
    const own = measureOwnCode(context, this.features, this.baseline);
    this.given = Promise.all([fitStartingPoint(context), stated, own]).then(([ids]) => ids);
    this.stored = adopt(
      context,
      (settings.predictions ?? []).flatMap((path) => sourcesIn(path, competition.rows.test > 0)),
    );
    this.trainer = new Trainer(context, this.baseline, this.features);
    this.tuner = new Tuner(context);
    this.firstIdeas = own.then(() => firstIdeas(context, base, this.baseline));
    const offering = this.firstIdeas.then((ideas) => agenda.offer(() => hooks.offers(this, ideas), onError));
    const following = this.baseline.outcome.then(() => hooks.afterBaseline(context));
    for (const work of [this.given, this.stored, offering, following]) work.catch(onError);
    context.ledger.listen(() => agenda.review());
    boundCache(context, this.publisher);
  }

  /** Whether generated Python may run here. Found out on first need, by confining a real process. */
  canRunPython(): Promise<boolean> {
    const { scheduler, settings, ledger, budget } = this.context;
    const probe = async () => {
      const { available, reason } = await scheduler.job("confinement", [], {}, budget.urgently());
      if (!available && settings.allowUnsandboxed) ledger.warn(`${reason} Generated Python runs unconfined.`);
      else if (!available)
        ledger.notice(`${reason} The LLM may write formulas, but no Python unless you pass --allow-unsandboxed.`);
      return available || settings.allowUnsandboxed;
    };
    this.confinement ??= probe().catch((error: unknown) => JobFailure.ignore(error) ?? false);
    return this.confinement;
  }

  /** Starts no more models, and makes the final pick. It does so once. */
  choose(): Promise<FinalSolution | undefined> {
    const { context, publisher, hooks } = this;
    const onPicked = (ensemble: Ensemble) => void hooks.afterPick(context, ensemble).catch(this.onError);
    this.chosen ??= this.windDown().then(() => finalSolution(context, publisher, onPicked));
    return this.chosen;
  }

  private windDown(): Promise<void> {
    this.context.budget.agenda.close();
    return this.publisher.close();
  }

  stop(): Promise<void> {
    this.context.scheduler.stop();
    return this.windDown();
  }
}
