import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Clock } from "../run/clock.js";
import { diskFull } from "../run/errors.js";
import { at, mean, range, sortBy, sum } from "../run/lists.js";
import { type CheckedNode, checkGraph } from "../solution/check.js";
import { familyOf, type Graph, isModel, upstream } from "../solution/graph.js";
import { type EdgeType, GraphError, LeakError } from "../solution/operator.js";
import { endOf, modelOf } from "../solution/patches.js";
import type { Dataset } from "./dataset.js";
import type { Measure, Outcome, StageName } from "./events.js";
import { type JobQueue, PRIORITY, type Priority, type Terms } from "./job-queue.js";
import { JobFailure, type JobInputs, type JobKind, type JobResult, RESULTS, type SandboxPolicy } from "./jobs.js";
import type { Ledger } from "./ledger.js";
import type { Referee } from "./referee.js";

export interface Candidate {
  /** Ends in a model or a seed bag, whose id names the candidate. */
  graph: Graph;
  stage: StageName;
  priority: Priority;
  deadline: number;
  /** Asked after each of the first two folds, which then run one at a time. */
  isHopeless?: (foldLosses: readonly number[]) => boolean;
  /** Why a score cannot be believed. Such a model is recorded as a leak, and never ranked. */
  doubt?: (measure: Measure) => string | undefined;
}

export interface SchedulerParts {
  queue: JobQueue;
  ledger: Ledger;
  clock: Clock;
  dataset: Dataset;
  referee: Referee;
  cache: string;
  sandbox: SandboxPolicy;
}

type Fit = JobResult<"fit">;

const RACED_FOLDS = 2;
const MOST_IMPORTANCES = 60;

/** Turns graphs into jobs, and their results into entries in the ledger. It lives as long as the task. */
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
    return checkGraph(graph, this.parts.dataset.source, terminal);
  }

  async job<Kind extends JobKind>(
    kind: Kind,
    nodes: readonly CheckedNode[],
    input: JobInputs[Kind],
    terms: Terms,
  ): Promise<JobResult<Kind>> {
    const { queue, dataset, cache, sandbox } = this.parts;
    const graph = nodes.length > 0 && { nodes, data: dataset.folder, cache, sandbox };
    const signal = terms.signal ? AbortSignal.any([terms.signal, this.stopping.signal]) : this.stopping.signal;
    const result = await queue.run({ kind, ...graph, ...input }, { ...terms, signal }).catch((error: unknown) => {
      // No other model would fare better, so this ends the run.
      throw error instanceof JobFailure && error.cause === "disk" ? diskFull(cache) : error;
    });
    return RESULTS[kind].parse(result) as JobResult<Kind>;
  }

  /** Measures out-of-fold predictions. Where the user has an evaluator, the score is its. */
  async judge<Kind extends "score" | "weigh">(
    kind: Kind,
    nodes: readonly CheckedNode[],
    terms: Terms,
  ): Promise<Omit<JobResult<Kind>, "width">> {
    const { referee } = this.parts;
    const file = referee.nextFile();
    const { width, ...measure } = await this.job(kind, nodes, { file } as JobInputs[Kind], terms);
    if (file === undefined || width === undefined) return measure;
    const score = await referee.score(file, width);
    return { ...measure, score, foldScores: [score] };
  }

  private once<T>(key: string, compute: () => Promise<T>): Promise<T> {
    const result = this.underWay.get(key) ?? compute().finally(() => this.underWay.delete(key));
    this.underWay.set(key, result);
    return result as Promise<T>;
  }

  /** Builds the label-free features first, so that the folds do not each build them. A cluster's nodes build their own. */
  async prepare(nodes: readonly CheckedNode[], terms: Terms): Promise<void> {
    const built = new Map<string, Promise<unknown>>();
    const isDue = ({ perFold, inputs, type, key }: CheckedNode) =>
      !perFold &&
      inputs.length > 0 &&
      type !== "features.columns" &&
      !existsSync(join(this.parts.cache, key, "shared.columns"));
    for (const node of this.parts.queue.sharesDisk ? nodes.filter(isDue) : []) {
      const build = async () => {
        await Promise.all(node.inputs.map((id) => built.get(id)));
        return this.job("build", upstream(nodes, node.id), {}, terms);
      };
      built.set(node.id, this.once(node.key, build));
    }
    await Promise.all(built.values());
  }

  /** The record of a fit that the node cache holds, from this process or from one before it. */
  finishedFit(nodes: readonly CheckedNode[], part: string): Fit | undefined {
    const file = join(this.parts.cache, at(nodes, nodes.length - 1).key, `${part}.json`);
    return existsSync(file) ? RESULTS.fit.parse(JSON.parse(readFileSync(file, "utf8"))) : undefined;
  }

  fit(nodes: readonly CheckedNode[], input: JobInputs["fit"], terms: Terms): Promise<Fit> {
    const name = `${at(nodes, nodes.length - 1).key}/${input.part}`;
    return this.once(name, async () => this.finishedFit(nodes, input.part) ?? this.job("fit", nodes, input, terms));
  }

  /** Fits a candidate on every fold and scores it. A failure is an outcome, never an exception. */
  async evaluate(candidate: Candidate): Promise<Outcome> {
    const { ledger } = this.parts;
    const { id } = endOf(candidate.graph);
    const known = ledger.scoredModels().find((model) => model.id === id);
    if (known) return known;
    const fits: Fit[] = [];
    const outcome = await this.measure(candidate, fits).catch((error: unknown): Outcome => {
      if (!(error instanceof JobFailure || error instanceof GraphError)) throw error;
      const cause = error instanceof JobFailure ? error.cause : error instanceof LeakError ? "leak" : "invalid";
      return { status: "failed", cause, message: error.message, seconds: secondsOf(fits) };
    });
    if (!this.isStopped)
      ledger.record({
        type: "model_finished",
        id,
        stage: candidate.stage,
        family: familyOf(modelOf(candidate.graph)),
        outcome,
      });
    return outcome;
  }

  private async measure({ graph, priority, deadline, isHopeless, doubt }: Candidate, fits: Fit[]): Promise<Outcome> {
    const { ledger, clock, dataset, queue } = this.parts;
    if (this.isStopped) throw new JobFailure("cancelled", "The run has ended.");
    const nodes = this.check(graph, "predictions");
    const { id, key } = at(nodes, nodes.length - 1);
    ledger.addNodes(graph);
    ledger.record({ type: "model_started", id });
    await this.prepare(nodes, { priority, deadline });

    const count = dataset.folds.length;
    const withdrawal = new AbortController();
    const models = nodes.filter(isModel).map((model) => upstream(nodes, model.id));
    const fitFold = async (index: number): Promise<Fit> => {
      const fold = String(index);
      const wasCached = models.some((model) => this.finishedFit(model, fold));
      const copies = await Promise.all(
        models.map((model) => this.fit(model, { fold, part: fold }, { priority, deadline, signal: withdrawal.signal })),
      );
      const fit = { ...at(copies, 0), loss: mean(copies.map(({ loss }) => loss ?? 0)), fitSeconds: secondsOf(copies) };
      fits.push(fit);
      // Folds under way are counted as nearly done, so only a hopeless overrun is called off.
      const ahead = Math.floor((count - fits.length) / queue.slots - 0.5) * (secondsOf(fits) / fits.length);
      if (!wasCached && ahead > Math.max(0, clock.until(deadline))) {
        throw new JobFailure(
          "timeout",
          `There was no time for its other ${count - fits.length} folds, at ${fit.fitSeconds.toFixed(1)} s each.`,
        );
      }
      return fit;
    };

    const folds: Fit[] = [];
    const losses = () => folds.map(({ loss }) => loss ?? 0);
    while (isHopeless && folds.length < Math.min(RACED_FOLDS, count - 1)) {
      folds.push(await fitFold(folds.length));
      if (isHopeless(losses())) return { status: "pruned", foldLosses: losses(), seconds: secondsOf(fits) };
    }
    folds.push(...(await Promise.all(range(count).slice(folds.length).map(fitFold)).finally(() => withdrawal.abort())));

    const measure = await this.judge("score", nodes, {
      priority: PRIORITY.urgent,
      deadline: Math.max(deadline, clock.end),
    });
    const objection = doubt?.(measure);
    if (objection) throw new LeakError(objection);
    const rounds = folds.flatMap((fit) => fit.rounds ?? []);
    return {
      status: "scored",
      key,
      ...measure,
      foldLosses: losses(),
      rounds,
      importance: meanImportance(folds),
      seconds: secondsOf(fits),
    };
  }
}

const secondsOf = (fits: readonly Fit[]): number => sum(fits.map(({ fitSeconds }) => fitSeconds));

function meanImportance(fits: readonly Fit[]): Record<string, number> {
  const shares = Object.keys(at(fits, 0).importance).map(
    (name) => [name, mean(fits.map(({ importance }) => importance[name] ?? 0))] as const,
  );
  return Object.fromEntries(sortBy(shares, ([, share]) => -share).slice(0, MOST_IMPORTANCES));
}
