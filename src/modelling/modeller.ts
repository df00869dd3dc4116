import { PRIORITY } from "../execution/job-queue.js";
import { JobFailure } from "../execution/jobs.js";
import { workThroughBacklog } from "./backlog.js";
import { FeatureLab, type Idea } from "./feature-lab.js";
import { firstIdeas } from "./ideas/first-round.js";
import { Publisher, type Solution } from "./publisher.js";
import { reproduceBaseline } from "./stated.js";
import { Trainer } from "./trainer.js";
import { Tuner } from "./tuner.js";
import type { Workbench } from "./workbench.js";

/** The modelling of one task. It outlives the stages, which only tell it what to try. Making one starts the baseline. */
export class Modeller {
  readonly lab: FeatureLab;
  readonly trainer: Trainer;
  readonly tuner: Tuner;
  readonly publisher: Publisher;
  readonly firstIdeas: Promise<Idea[]>;
  /** What the tune stage settled on. */
  chosen: Solution | undefined;
  private readonly backlog = new AbortController();
  private confinement: Promise<boolean> | undefined;

  constructor(
    readonly bench: Workbench,
    /** Told of a fault in work that no stage awaits. */
    readonly onError: (error: unknown) => void,
  ) {
    this.publisher = new Publisher(bench, onError);
    reproduceBaseline(bench).catch(onError);
    this.lab = new FeatureLab(bench);
    this.lab.baseline.catch(onError);
    this.trainer = new Trainer(bench, this.lab);
    this.tuner = new Tuner(bench);
    this.firstIdeas = firstIdeas(bench, this.lab);
    this.firstIdeas.catch(onError);
    workThroughBacklog(this, this.backlog.signal).catch(onError);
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
        ledger.record({
          type: "notice",
          message: `${reason} The LLM may write formulas, but no Python unless you pass --allow-unsandboxed.`,
        });
      return available || settings.allowUnsandboxed;
    };
    this.confinement ??= probe().catch((error: unknown) =>
      error instanceof JobFailure ? false : Promise.reject(error),
    );
    return this.confinement;
  }

  /** Starts no more models. */
  windDown(): Promise<void> {
    this.backlog.abort();
    return this.publisher.close();
  }

  stop(): Promise<void> {
    this.bench.scheduler.stop();
    return this.windDown();
  }
}
