import { setTimeout as sleep } from "node:timers/promises";
/** The run's wall clock, in seconds. Installing and waiting on Kaggle are left out. */
export class Clock {
  /** `startedAt` is on the scale of `performance.now()`, where 0 is the start of the process. */
  constructor(
    readonly total: number,
    private startedAt: number = performance.now(),
    /** When the time that the stages share out began: 0, or the moment at which a finished run was given more. */
    readonly origin = 0,
  ) {}

  /** The time that the stages share out. */
  get span(): number {
    return this.total - this.origin;
  }

  now(): number {
    return (performance.now() - this.startedAt) / 1000;
  }

  until(moment: number): number {
    return moment - this.now();
  }

  /** When the report must begin, if the process is to exit on time. */
  get end(): number {
    return this.total - Math.min(3, 0.6 + this.span / 100);
  }

  /** When the models and the files must be done, if an LLM is to write the report's prose after them. */
  get beforeProse(): number {
    return this.end - Math.min(40, this.span / 20);
  }

  /** The moment at which `share` of the time is spent. */
  at(share: number): number {
    return this.origin + (this.end - this.origin) * share;
  }

  /** What `work` gives, or undefined if it is not done by `moment`. The work itself goes on. */
  async by<T>(moment: number, work: Promise<T>): Promise<T | undefined> {
    const done = new AbortController();
    const late = sleep(Math.max(0, this.until(moment)) * 1000, undefined, { signal: done.signal }).catch(
      () => undefined,
    );
    return Promise.race([work, late]).finally(() => done.abort());
  }

  async excluding<T>(work: () => Promise<T>): Promise<T> {
    const began = performance.now();
    try {
      return await work();
    } finally {
      this.startedAt += performance.now() - began;
    }
  }
}
