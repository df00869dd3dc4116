import { existsSync } from "node:fs";
import type { Clock } from "../core/clock.js";
import { appendLine, mendLines, readLines } from "../core/json-lines.js";
import { type Graph, type GraphNode, upstream } from "../solution/graph.js";
import { GraphError } from "../solution/operator.js";
import { type EventOf, eventSchema, type LedgerEvent, type NewEvent, type Scored, type StageName } from "./events.js";

export interface ScoredModel extends Scored {
  id: string;
  stage: StageName;
  family: string;
}

/** The append-only record of a run. The blend, the display and the reports all read it. */
export class Ledger {
  private events: LedgerEvent[];
  private mayBeTorn: boolean;
  private readonly reserved = new Set<string>();
  private readonly listeners: ((event: LedgerEvent) => void)[] = [];

  /** With no clock, time stands at the last event: that is a finished run being read. */
  constructor(
    private readonly file: string,
    private readonly clock?: Clock,
  ) {
    this.mayBeTorn = existsSync(file);
    this.events = this.mayBeTorn ? readLines(file, eventSchema) : [];
  }

  record(event: NewEvent): void {
    const stamped = { at: Math.round(this.now() * 1000) / 1000, ...event };
    if (this.mayBeTorn) mendLines(this.file);
    // A full disk can tear a line too.
    this.mayBeTorn = true;
    appendLine(this.file, stamped);
    this.mayBeTorn = false;
    this.events.push(stamped);
    for (const listener of this.listeners) listener(stamped);
  }

  /** For reading only: the run as it would be with no stored predictions in its submission. */
  withoutStored(): Ledger {
    const ledger = new Ledger("");
    ledger.events = this.events.filter((event) => event.type !== "submission_written" || !event.hasStored);
    return ledger;
  }

  now(): number {
    return this.clock?.now() ?? this.events.at(-1)?.at ?? 0;
  }

  warn(message: string): void {
    if (!this.warnings().includes(message)) this.record({ type: "warning", message });
  }

  notice(message: string): void {
    if (!this.all("notice").some((event) => event.message === message)) this.record({ type: "notice", message });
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

  /** Settles when an event of this type is next recorded. */
  next(type: LedgerEvent["type"]): Promise<void> {
    return new Promise((resolve) => this.listen((event) => event.type === type && resolve()));
  }

  /** How the run ended; undefined while it goes on, and after a kill. */
  status(): EventOf<"run_finished">["status"] | undefined {
    const last = this.events.findLast(({ type }) => type === "run_finished" || type === "run_started");
    return last?.type === "run_finished" ? last.status : undefined;
  }

  /** The checks that the submission failed come first. */
  warnings(): string[] {
    const failures = this.current("submission_checked").at(-1)?.failures ?? [];
    return [...failures, ...this.all("warning").map(({ message }) => message)];
  }

  nodes(): GraphNode[] {
    return this.current("node_added").map(({ node }) => node);
  }

  /** The graph that ends in a recorded node. */
  graphOf(id: string): Graph {
    return upstream(this.nodes(), id);
  }

  /** An id stands for one node for good, so that any model can be rebuilt from the ledger. */
  addNodes(graph: Graph): void {
    const content = ({ type, params, inputs }: GraphNode) => JSON.stringify([type, params, inputs]);
    const recorded = new Map(this.nodes().map((node) => [node.id, content(node)]));
    const clash = graph.find((node) => (recorded.get(node.id) ?? content(node)) !== content(node));
    if (clash) throw new GraphError(`The id "${clash.id}" already stands for another node.`);
    for (const node of graph) if (!recorded.has(node.id)) this.record({ type: "node_added", node });
  }

  /** Reserves `wanted` as a node's id, with a number after it if it is taken. */
  freeId(wanted: string): string {
    const taken = new Set([...this.reserved, ...this.nodes().map(({ id }) => id)]);
    let id = wanted;
    for (let copy = 2; taken.has(id); copy++) id = `${wanted}_${copy}`;
    this.reserved.add(id);
    return id;
  }

  /** Only models that finished every fold, so that all are scored on the same rows. */
  scoredModels(): ScoredModel[] {
    return this.current("model_finished").flatMap(({ id, stage, family, outcome }) =>
      outcome.status === "scored" ? [{ ...outcome, id, stage, family }] : [],
    );
  }
}
