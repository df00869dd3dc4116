import { range } from "es-toolkit/math";
import { type Executor, type Job, JobFailure } from "./jobs.js";
import { Worker, type WorkerOptions } from "./worker.js";

/** Warm workers on this machine. One that dies is replaced when it is next needed. */
export class LocalPool implements Executor {
  private readonly all = new Set<Worker>();
  private readonly idle: Worker[];
  private isClosed = false;
  readonly sharesDisk = true;
  private busy = 0;
  /** Only a cluster, whose slots are not this pool's, ever asks for more at once than there are workers. */
  private readonly waiting: (() => void)[] = [];

  constructor(
    public slots: number,
    private readonly options: WorkerOptions,
  ) {
    this.idle = range(slots).map(() => this.start());
  }

  private start(): Worker {
    const worker = new Worker(this.options);
    this.all.add(worker);
    return worker;
  }

  /** Ends the workers beyond this number. For before the first job, once the data's size is known. */
  keep(count: number): void {
    for (const worker of this.idle.splice(count)) worker.kill();
    this.slots = Math.min(this.slots, count);
  }

  async run(job: Job): Promise<unknown> {
    while (this.busy >= this.slots) await new Promise<void>((resolve) => this.waiting.push(resolve));
    this.busy++;
    try {
      return await this.runNow(job);
    } finally {
      this.busy--;
      this.waiting.shift()?.();
    }
  }

  private async runNow(job: Job): Promise<unknown> {
    const closed = new JobFailure("cancelled", "The run has ended.");
    if (this.isClosed) throw closed;
    const waiting = this.idle.shift();
    const worker = waiting?.isAlive ? waiting : this.start();
    try {
      return await worker.run(job);
    } catch (error) {
      throw this.isClosed ? closed : error;
    } finally {
      // The warmest worker goes to the front, and a dead one is not replaced while a live one is free.
      if (worker.isAlive) this.idle.unshift(worker);
      else this.all.delete(worker);
    }
  }

  close(): void {
    this.isClosed = true;
    for (const worker of this.all) worker.kill();
  }
}
