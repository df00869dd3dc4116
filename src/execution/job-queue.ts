import type { Clock } from "../core/clock.js";
import { type Executor, type Job, JobFailure } from "./jobs.js";

export interface JobOptions {
  /** Lower goes first. */
  priority: number;
  /** The moment on the run's clock by which the job must be done. */
  deadline: number;
  /** Withdraws the job if it has not begun. */
  signal?: AbortSignal;
  /** Told how long the job took, leaving out its wait for a worker. */
  onTimed?: (seconds: number) => void;
}

/** Work already begun is finished before more of its kind is taken on. */
const AFTER_JOBS = 0.5;

interface Entry {
  priority: number;
  /** Returns nothing when it took no worker. */
  start: () => Promise<unknown> | undefined;
}

/** Hands the most urgent waiting job to each worker that comes free. */
export class JobQueue {
  /** Worker time spent on jobs so far. */
  busySeconds = 0;
  private readonly waiting: Entry[] = [];
  private running = 0;
  private isDispatchDue = false;

  constructor(
    private readonly executor: Executor,
    private readonly clock: Clock,
  ) {}

  get sharesDisk(): boolean {
    return this.executor.sharesDisk;
  }

  get slots(): number {
    return this.executor.slots;
  }

  run(job: Omit<Job, "seconds">, { priority, deadline, signal, onTimed }: JobOptions): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.enqueue({
        priority,
        start: () => {
          const seconds = this.clock.until(deadline);
          const report = () => onTimed?.(seconds - this.clock.until(deadline));
          if (!signal?.aborted && seconds > 0)
            return this.executor
              .run({ ...job, seconds })
              .finally(report)
              .then(resolve, reject);
          reject(
            signal?.aborted
              ? new JobFailure("cancelled", "It was withdrawn.")
              : new JobFailure("timeout", "No time was left for it."),
          );
          return undefined;
        },
      });
    });
  }

  /**
   * Resolves when a worker is free and no job of this priority, or a more pressing one, waits.
   * Planning the next model only then
   * keeps the workers busy, and lets it be sized by the time that is really left.
   */
  turn(priority: number): Promise<void> {
    return new Promise((resolve) => this.enqueue({ priority: priority + AFTER_JOBS, start: () => void resolve() }));
  }

  private enqueue(entry: Entry): void {
    this.waiting.splice(this.waiting.findLastIndex(({ priority }) => priority <= entry.priority) + 1, 0, entry);
    this.dispatchSoon();
  }

  /** Deferred, so that whoever awaited the last result can queue its successor first. */
  private dispatchSoon(): void {
    if (this.isDispatchDue) return;
    this.isDispatchDue = true;
    setImmediate(() => {
      this.isDispatchDue = false;
      this.dispatch();
    });
  }

  private dispatch(): void {
    while (this.running < this.slots) {
      const entry = this.waiting.shift();
      if (!entry) return;
      const began = this.clock.now();
      const work = entry.start();
      if (!work) {
        this.dispatchSoon();
        return;
      }
      this.running++;
      void work.finally(() => {
        this.running--;
        this.busySeconds += this.clock.now() - began;
        this.dispatchSoon();
      });
    }
  }
}
