import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "es-toolkit/math";
import { diskFull } from "../core/errors.js";
import { at, mean } from "../core/lists.js";
import { type CheckedNode, checkGraph } from "../solution/check.js";
import { type Graph, isModel, upstream } from "../solution/graph.js";
import type { Catalogue, EdgeType } from "../solution/operator.js";
import type { Dataset } from "./dataset.js";
import type { Evaluator } from "./evaluator.js";
import type { JobOptions, JobQueue } from "./job-queue.js";
import { JobFailure, type JobInputs, type JobKind, type JobResult, RESULTS, type SandboxPolicy } from "./jobs.js";
import type { Ledger } from "./ledger.js";

export interface SchedulerParts {
  queue: JobQueue;
  ledger: Ledger;
  dataset: Dataset;
  catalogue: Catalogue;
  evaluator: Evaluator;
  cache: string;
  sandbox: SandboxPolicy;
}

export type Fit = JobResult<"fit">;

/** The "fold" of a refit. */
export const ALL_ROWS = "all";
/** The part of a node's results that belongs to no one fold. */
export const SHARED = "shared";

/** How a refit differs from its model's params. */
export interface Refit {
  rounds?: number | undefined;
  /** Counts a model's further refits from 1. Each has a seed of its own. */
  repeat?: number | undefined;
}

/** A refit's name in the cache. It holds all that an export, or a second making of it, needs to know. */
export const refitPart = ({ rounds, repeat }: Refit): string =>
  `${ALL_ROWS}${rounds ? `-${rounds}` : ""}${repeat ? `-r${repeat}` : ""}`;

export function refitOfPart(part: string): Refit {
  const [, rounds, repeat] = new RegExp(`^${ALL_ROWS}(?:-(\\d+))?(?:-r(\\d+))?$`).exec(part) ?? [];
  return { rounds: Number(rounds) || undefined, repeat: Number(repeat) || undefined };
}

/** Turns graphs into jobs. It lives as long as the task. */
export class Scheduler {
  private readonly underWay = new Map<string, Promise<unknown>>();
  private readonly stopping = new AbortController();

  constructor(private readonly parts: SchedulerParts) {}

  get isStopped(): boolean {
    return this.stopping.signal.aborted;
  }

  /** Withdraws every waiting job, and keeps what is still running out of the ledger. */
  stop(): void {
    this.stopping.abort();
  }

  check(graph: Graph, terminal: EdgeType): CheckedNode[] {
    return checkGraph(graph, this.parts.dataset.source, terminal, this.parts.catalogue);
  }

  /** A job that finds a fit damaged in the cache waits for it to be made again. */
  async job<Kind extends JobKind>(
    kind: Kind,
    nodes: readonly CheckedNode[],
    input: JobInputs[Kind],
    options: JobOptions,
  ): Promise<JobResult<Kind>> {
    const { queue, dataset, cache, sandbox } = this.parts;
    const graph = nodes.length > 0 && { nodes, data: dataset.folder, cache, sandbox };
    const signal = options.signal ? AbortSignal.any([options.signal, this.stopping.signal]) : this.stopping.signal;
    const remade = new Set<string>();
    for (;;) {
      try {
        const result = await queue.run({ kind, ...graph, ...input }, { ...options, signal });
        return RESULTS[kind].parse(result) as JobResult<Kind>;
      } catch (error) {
        if (!(error instanceof JobFailure)) throw error;
        // No other model would fare better, so this ends the run.
        if (error.cause === "disk") throw diskFull(cache);
        if (error.cause !== "damaged" || remade.has(error.message)) throw error;
        remade.add(error.message);
        await this.remake(error, nodes, { priority: options.priority, deadline: options.deadline });
      }
    }
  }

  /** The runtime names the file as KEY/PART.WHAT, and has deleted the record that called its fit whole. */
  private async remake(failure: JobFailure, nodes: readonly CheckedNode[], options: JobOptions): Promise<void> {
    const { ledger } = this.parts;
    const [, key, part = ""] = /(\w+)\/([\w-]+)\.\w+/.exec(failure.message) ?? [];
    const given = nodes.find((node) => node.key === key);
    const scored = ledger.scoredModels().find((model) => model.key === key);
    const own = given ? upstream(nodes, given.id) : scored && this.check(ledger.graphOf(scored.id), "predictions");
    if (!own) throw failure;
    ledger.notice("Damaged or missing files in the cache were computed again.");
    if (part === SHARED || !isModel(at(own, own.length - 1))) await this.job("score", own, {}, options);
    else if (part.startsWith(ALL_ROWS)) await this.refit(own, part, options);
    else await this.fit(own, { fold: part, part }, options);
  }

  /** Measures out-of-fold predictions. Where the user has an evaluator, the score is its. */
  async judge<Kind extends "score" | "weigh">(
    kind: Kind,
    nodes: readonly CheckedNode[],
    input: Omit<JobInputs[Kind], "file">,
    options: JobOptions,
  ): Promise<Omit<JobResult<Kind>, "width">> {
    const { evaluator } = this.parts;
    const file = evaluator.nextFile();
    const { width, ...measure } = await this.job(kind, nodes, { ...input, file } as JobInputs[Kind], options);
    if (file === undefined || width === undefined) return measure;
    const score = await evaluator.score(file, width);
    return { ...measure, score, foldScores: [score] };
  }

  private once<T>(key: string, compute: () => Promise<T>): Promise<T> {
    const result = this.underWay.get(key) ?? compute().finally(() => this.underWay.delete(key));
    this.underWay.set(key, result);
    return result as Promise<T>;
  }

  /** Builds the label-free features first, so that the folds do not each build them. A cluster's nodes build their own. */
  async prepare(nodes: readonly CheckedNode[], options: JobOptions): Promise<void> {
    const built = new Map<string, Promise<unknown>>();
    const isDue = ({ perFold, inputs, type, key }: CheckedNode) =>
      !perFold &&
      inputs.length > 0 &&
      type !== "features.columns" &&
      !existsSync(join(this.parts.cache, key, `${SHARED}.columns`));
    for (const node of this.parts.queue.sharesDisk ? nodes.filter(isDue) : []) {
      const build = async () => {
        await Promise.all(node.inputs.map((id) => built.get(id)));
        return this.job("build", upstream(nodes, node.id), {}, options);
      };
      built.set(node.id, this.once(node.key, build));
    }
    await Promise.all(built.values());
  }

  /** The record of a fit that the node cache holds, from this process or from one before it. */
  finishedFit(nodes: readonly CheckedNode[], part: string): Fit | undefined {
    const file = join(this.parts.cache, at(nodes, nodes.length - 1).key, `${part}.json`);
    try {
      return RESULTS.fit.parse(JSON.parse(readFileSync(file, "utf8")));
    } catch {
      // A damaged record counts for no more than an absent one.
      return undefined;
    }
  }

  fit(nodes: readonly CheckedNode[], input: JobInputs["fit"], options: JobOptions): Promise<Fit> {
    const name = `${at(nodes, nodes.length - 1).key}/${input.part}`;
    return this.once(name, async () => this.finishedFit(nodes, input.part) ?? this.job("fit", nodes, input, options));
  }

  /** Fits a model on all rows. With no validation rows of its own, it takes its smearing factors from the folds. */
  async refit(nodes: readonly CheckedNode[], part: string, options: JobOptions): Promise<Fit> {
    const folds = range(this.parts.dataset.folds.length).map(String);
    const fits = await Promise.all(folds.map((fold) => this.fit(nodes, { fold, part: fold }, options)));
    const smearing = (at(fits, 0).smearing ?? []).map((_, target) =>
      mean(fits.map((fit) => fit.smearing?.[target] ?? 1)),
    );
    return this.fit(nodes, { fold: ALL_ROWS, part, ...refitOfPart(part), smearing }, options);
  }
}
