import { PRIORITY } from "../execution/job-queue.js";
import { JobFailure } from "../execution/jobs.js";
import { at } from "../run/lists.js";
import { measureDrift } from "../trust/drift.js";
import { appraise } from "../trust/expected-score.js";
import { findShifts, type Shift } from "../trust/shifted-columns.js";
import { workThroughBacklog } from "./backlog.js";
import { compareEnsembles, type Ensemble, singleModel } from "./blending.js";
import { boundCache } from "./cache-keeping.js";
import { FeatureLab, type Idea } from "./feature-lab.js";
import { firstIdeas } from "./ideas/first-round.js";
import { Publisher, type Solution } from "./publisher.js";
import { refit } from "./refit.js";
import { fitStartingPoint, reproduceBaseline } from "./stated.js";
import { Trainer } from "./trainer.js";
import { Tuner } from "./tuner.js";
import { contenders, type Workbench } from "./workbench.js";

/** Choosing a blend is worth a moment even when the clock has none left. */
const LEAST_BLEND_SECONDS = 3;

/** The modelling of one task. It outlives the stages, which only tell it what to try. Making one starts the baseline. */
export class Modeller {
  readonly lab: FeatureLab;
  readonly trainer: Trainer;
  readonly tuner: Tuner;
  readonly publisher: Publisher;
  readonly firstIdeas: Promise<Idea[]>;
  /** Settles once the graphs that the user gave have been fitted. */
  readonly stated: Promise<unknown>;
  private readonly backlog = new AbortController();
  private readonly appraisals = new WeakMap<Ensemble, Promise<void>>();
  private readonly shifted = new WeakMap<Ensemble, Promise<Shift[]>>();
  private chosen: Promise<Solution | undefined> | undefined;
  private confinement: Promise<boolean> | undefined;

  constructor(
    readonly bench: Workbench,
    /** Told of a fault in work that no stage awaits. */
    readonly onError: (error: unknown) => void,
  ) {
    this.publisher = new Publisher(bench, onError);
    const baseline = reproduceBaseline(bench);
    this.lab = new FeatureLab(bench);
    this.stated = Promise.all([baseline, fitStartingPoint(bench)]);
    this.trainer = new Trainer(bench, this.lab);
    this.tuner = new Tuner(bench);
    this.firstIdeas = firstIdeas(bench, this.lab);
    const drift = this.lab.baseline.then(() => measureDrift(bench));
    for (const work of [this.stated, this.firstIdeas, drift, workThroughBacklog(this, this.backlog.signal)])
      work.catch(onError);
    boundCache(bench, this.publisher);
  }

  /** Whether generated Python may run here. Found out on first need, by confining a real process. */
  canRunPython(): Promise<boolean> {
    const { scheduler, settings, ledger, clock } = this.bench;
    const probe = async () => {
      const { available, reason } = await scheduler.job(
        "confinement",
        [],
        {},
        { priority: PRIORITY.urgent, deadline: clock.end },
      );
      if (!available && settings.allowUnsandboxed) ledger.warn(`${reason} Generated Python runs unconfined.`);
      else if (!available)
        ledger.notice(`${reason} The LLM may write formulas, but no Python unless you pass --allow-unsandboxed.`);
      return available || settings.allowUnsandboxed;
    };
    this.confinement ??= probe().catch((error: unknown) =>
      error instanceof JobFailure ? false : Promise.reject(error),
    );
    return this.confinement;
  }

  /** Starts no more models, picks the ensemble and refits its members on all rows. It does so once. */
  choose(): Promise<Solution | undefined> {
    const pick = async () => {
      const { bench, publisher } = this;
      await this.windDown();
      if (contenders(bench).length === 0) return undefined;
      const ensembles = await compareEnsembles(
        bench,
        Math.max(publisher.refitEnd, bench.clock.now() + LEAST_BLEND_SECONDS),
      );
      for (const { method, members, measure } of ensembles) {
        bench.ledger.record({ type: "ensemble_measured", method, members: Object.keys(members).length, measure });
      }
      const ensemble = ensembles[0] ?? publisher.blend ?? singleModel(bench, at(contenders(bench), 0));
      this.appraise(ensemble).catch(this.onError);
      return { ensemble, copies: await refit(bench, ensemble, publisher.refitEnd) };
    };
    this.chosen ??= pick();
    return this.chosen;
  }

  shifts(ensemble: Ensemble): Promise<Shift[]> {
    const found = this.shifted.get(ensemble) ?? findShifts(this.bench, ensemble);
    this.shifted.set(ensemble, found);
    return found;
  }

  appraise(ensemble: Ensemble): Promise<void> {
    const appraisal =
      this.appraisals.get(ensemble) ??
      this.shifts(ensemble)
        .catch((error: unknown) => (error instanceof JobFailure ? [] : Promise.reject(error)))
        .then(({ length }) => appraise(this.bench, ensemble, length > 0));
    this.appraisals.set(ensemble, appraisal);
    return appraisal;
  }

  private windDown(): Promise<void> {
    this.backlog.abort();
    return this.publisher.close();
  }

  stop(): Promise<void> {
    this.bench.scheduler.stop();
    return this.windDown();
  }
}
