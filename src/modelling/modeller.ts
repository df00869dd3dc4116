import { workThroughBacklog } from "./backlog.js";
import { FeatureLab } from "./feature-lab.js";
import { Publisher, type Solution } from "./publisher.js";
import { Trainer } from "./trainer.js";
import { Tuner } from "./tuner.js";
import type { Workbench } from "./workbench.js";

/** The modelling of one task. It outlives the stages, which only tell it what to try. Making one starts the baseline. */
export class Modeller {
  readonly lab: FeatureLab;
  readonly trainer: Trainer;
  readonly tuner: Tuner;
  readonly publisher: Publisher;
  /** What the tune stage settled on. */
  chosen: Solution | undefined;
  private readonly backlog = new AbortController();

  constructor(
    readonly bench: Workbench,
    /** Told of a fault in work that no stage awaits. */
    readonly onError: (error: unknown) => void,
  ) {
    this.publisher = new Publisher(bench, onError);
    this.lab = new FeatureLab(bench);
    this.trainer = new Trainer(bench, this.lab);
    this.tuner = new Tuner(bench);
    workThroughBacklog(this, this.backlog.signal).catch(onError);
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
