import type { Clock } from "../core/clock.js";
import type { JobOptions, JobQueue } from "../execution/job-queue.js";
import { Agenda } from "./agenda.js";
import { type Candidate, isAffordable } from "./allocator.js";
import {
  type Accounts,
  MOST_REFITS,
  PHASES,
  type PhaseName,
  PRIORITY,
  phaseEnd,
  refitEnd,
  STAGE_ENDS,
} from "./timetable.js";

export interface BudgetParts extends Pick<Accounts, "folds" | "isForecast" | "hasSearch" | "hasRaces" | "closing"> {
  clock: Clock;
  queue: Pick<JobQueue, "slots" | "turn">;
  hasModel(): boolean;
  /** Whether time must be left for an LLM's search, and for it to write the report's prose. */
  hasLlm(): boolean;
}

/** The time that each kind of job is sure of, even past its deadline. */
const GRACE_SECONDS = {
  /** Without a submission the run is worth nothing. */
  delivery: 600,
  /** The expected score and the checks. */
  trust: 20,
  /** Scoring a fitted model, or choosing a blend, is worth a moment even when the clock has none left. */
  scoring: 3,
  /** An LLM's script has been paid for. */
  script: 5,
  none: 0,
};

/** A task's time: the accounts that the allocator reads, and the only clock that the modelling sees. */
export class Budget {
  readonly agenda: Agenda;
  /** Kept up by whoever measures them. */
  readonly closing: Accounts["closing"];
  baselineSeconds = 0;

  constructor(private readonly parts: BudgetParts) {
    this.closing = parts.closing;
    this.agenda = new Agenda({
      now: () => this.now(),
      accounts: () => this.accounts,
      turn: (priority) => parts.queue.turn(priority),
    });
  }

  get accounts(): Accounts {
    const { clock, queue, folds, isForecast, hasSearch, hasRaces, hasModel, hasLlm } = this.parts;
    return {
      origin: clock.origin,
      end: clock.end,
      deliveryEnd: hasLlm() ? clock.beforeProse : clock.end,
      workers: queue.slots,
      folds,
      isForecast,
      hasSearch,
      hasRaces,
      hasLlm: hasLlm(),
      hasModel: hasModel(),
      baselineSeconds: this.baselineSeconds,
      closing: this.closing,
    };
  }

  now(): number {
    return this.parts.clock.now();
  }

  get workers(): number {
    return this.parts.queue.slots;
  }

  /** The wall time that is being shared out. */
  get span(): number {
    return this.parts.clock.span;
  }

  get refitEnd(): number {
    return refitEnd(this.accounts);
  }

  stageEnd(stage: keyof typeof STAGE_ENDS): number {
    return STAGE_ENDS[stage](this.accounts);
  }

  endOf(phase: PhaseName, since = this.now()): number {
    return phaseEnd(phase, this.accounts, since);
  }

  /** The core time before a phase ends. */
  secondsLeft(phase: PhaseName, since = this.now()): number {
    return (this.endOf(phase, since) - this.now()) * this.workers;
  }

  affords(candidate: Candidate): boolean {
    return isAffordable(candidate, this.accounts, this.now());
  }

  /** Whether so much wall time is left of the whole run. */
  hasTimeFor(seconds: number): boolean {
    return this.now() + seconds < this.parts.clock.total;
  }

  /** For a job that serves a phase but fits no candidate, such as screening features. */
  during(phase: PhaseName): JobOptions {
    return { priority: PHASES[phase].priority, deadline: this.endOf(phase) };
  }

  /** For a brief job that others wait on. */
  urgently(grace: keyof typeof GRACE_SECONDS = "none", deadline = this.parts.clock.end): JobOptions {
    return { priority: PRIORITY.urgent, deadline: Math.max(deadline, this.now() + GRACE_SECONDS[grace]) };
  }

  /** Waits for a free worker, so that whether a refit is in time is judged by when it would really begin. */
  async turnToRefit(repeat: number): Promise<JobOptions> {
    // Every member has its turn before any has another.
    await this.parts.queue.turn(PRIORITY.urgent + repeat / MOST_REFITS);
    return { priority: PRIORITY.urgent, deadline: this.refitEnd };
  }

  /** What `work` gives, or undefined if it is not done by `moment`. The work itself goes on. */
  by<Result>(moment: number, work: Promise<Result>): Promise<Result | undefined> {
    return this.parts.clock.by(moment, work);
  }
}
