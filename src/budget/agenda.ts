import { type Candidate, type Grant, isAffordable, nextGrant, priorityOf } from "./allocator.js";
import { type Accounts, PRIORITY } from "./timetable.js";

/** A candidate, and what to do with its grant. */
export interface Work<Result = unknown> extends Omit<Candidate, "since" | "isSpare"> {
  /** Work of one key is done once, whoever asks for it. */
  key?: string;
  /** Now, unless it is part of something that began earlier. */
  since?: number;
  run(grant: Grant): Promise<Result> | Result;
}

export interface AgendaParts {
  now(): number;
  accounts(): Accounts;
  /** Settles when a worker is free and no job of this priority, or a more pressing one, waits. */
  turn(priority: number): Promise<void>;
}

type Entry = Candidate & { key?: string | undefined; settle(grant: Grant | undefined): void };

/** The one list of what waits to be fitted. Each worker that comes free takes from it what the allocator says. */
export class Agenda {
  private waiting: Entry[] = [];
  private readonly results = new Map<string, Promise<unknown>>();
  private spare: { offers(): readonly Work[]; onError(error: unknown): void } | undefined;
  private isSpareTurnDue = false;
  private isClosed = false;

  constructor(private readonly parts: AgendaParts) {}

  /** Gives the work's result, or undefined when there was no time for it. */
  add<Result>(work: Work<Result>): Promise<Result | undefined> {
    const known = work.key === undefined ? undefined : this.results.get(work.key);
    if (known) return known as Promise<Result | undefined>;
    if (this.isClosed) return Promise.resolve(undefined);
    const granted = new Promise<Grant | undefined>((settle) => {
      const entry = { ...work, since: work.since ?? this.parts.now(), settle };
      this.waiting.push(entry);
      void this.parts.turn(priorityOf(entry)).then(() => this.grantAwaited(priorityOf(entry)));
    });
    return this.remember(
      work,
      granted.then((grant) => grant && work.run(grant)),
    );
  }

  /** Lets idle workers take work that no stage awaits yet. A stage that later adds the same key finds it begun. */
  offer(offers: () => readonly Work[], onError: (error: unknown) => void): void {
    if (!this.isClosed) this.spare = { offers, onError };
    this.review();
  }

  /** For when something has happened that may change what is on offer. */
  review(): void {
    if (this.isSpareTurnDue || !this.spare) return;
    this.isSpareTurnDue = true;
    void this.parts.turn(PRIORITY.spare).then(() => {
      this.isSpareTurnDue = false;
      this.grantSpare();
    });
  }

  /** Grants nothing more. */
  close(): void {
    this.isClosed = true;
    this.spare = undefined;
    for (const { settle } of this.waiting.splice(0)) settle(undefined);
  }

  private remember<Result>({ key }: Work, result: Promise<Result>): Promise<Result> {
    if (key !== undefined) this.results.set(key, result);
    return result;
  }

  private grantAwaited(priority: number): void {
    const [accounts, now] = [this.parts.accounts(), this.parts.now()];
    const due = this.waiting.filter((entry) => priorityOf(entry) <= priority);
    const refused = due.filter((entry) => !isAffordable(entry, accounts, now));
    const grant = nextGrant(due, accounts, now);
    this.waiting = this.waiting.filter((entry) => entry !== grant?.candidate && !refused.includes(entry));
    for (const { settle } of refused) settle(undefined);
    grant?.candidate.settle(grant);
  }

  private grantSpare(): void {
    const { spare } = this;
    if (!spare) return;
    try {
      const now = this.parts.now();
      const open = spare.offers().filter(({ key }) => key === undefined || !this.results.has(key));
      const candidates = open.map((work) => ({ ...work, since: now, isSpare: true }));
      const grant = nextGrant(candidates, this.parts.accounts(), now);
      if (!grant) return;
      this.remember(grant.candidate, Promise.resolve(grant.candidate.run(grant))).catch(spare.onError);
      this.review();
    } catch (error) {
      spare.onError(error);
    }
  }
}
