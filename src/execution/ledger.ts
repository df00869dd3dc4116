import { appendFileSync } from "node:fs";
import type { Clock } from "../run/clock.js";
import type { GraphNode } from "../solution/graph.js";
import type { EventOf, LedgerEvent, NewEvent, Scored, StageName } from "./events.js";

export interface ScoredModel extends Scored {
  id: string;
  stage: StageName;
  family: string;
}

/** The append-only record of a run. The blend, the display and the reports all read it. */
export class Ledger {
  private readonly events: LedgerEvent[] = [];
  private readonly listeners: ((event: LedgerEvent) => void)[] = [];

  constructor(
    private readonly file: string,
    private readonly clock: Clock,
  ) {}

  record(event: NewEvent): void {
    const stamped = { at: Math.round(this.clock.now() * 1000) / 1000, ...event };
    appendFileSync(this.file, `${JSON.stringify(stamped)}\n`);
    this.events.push(stamped);
    for (const listener of this.listeners) listener(stamped);
  }

  now(): number {
    return this.clock.now();
  }

  warn(message: string): void {
    if (!this.warnings().includes(message)) this.record({ type: "warning", message });
  }

  listen(listener: (event: LedgerEvent) => void): void {
    this.listeners.push(listener);
  }

  all<Type extends LedgerEvent["type"]>(type: Type): EventOf<Type>[] {
    return this.events.filter((event): event is EventOf<Type> => event.type === type);
  }

  /** Those since the task was last set. */
  current<Type extends LedgerEvent["type"]>(type: Type): EventOf<Type>[] {
    const start = this.events.findLastIndex((event) => event.type === "task_set");
    return this.events.slice(Math.max(0, start)).filter((event): event is EventOf<Type> => event.type === type);
  }

  warnings(): string[] {
    return this.all("warning").map(({ message }) => message);
  }

  nodes(): GraphNode[] {
    return this.current("node_added").map(({ node }) => node);
  }

  /** Only models that finished every fold, so that all are scored on the same rows. */
  scoredModels(): ScoredModel[] {
    return this.current("model_finished").flatMap(({ id, stage, family, outcome }) =>
      outcome.status === "scored" ? [{ ...outcome, id, stage, family }] : [],
    );
  }
}
