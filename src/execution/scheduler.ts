import type { Clock } from "../run/clock.js";
import { at, mean, range, sortBy, sum } from "../run/lists.js";
import { type CheckedNode, checkGraph } from "../solution/check.js";
import { familyOf, type Graph, upstream } from "../solution/graph.js";
import { type EdgeType, GraphError, LeakError } from "../solution/operator.js";
import type { Dataset } from "./dataset.js";
import type { Measure, Outcome, StageName } from "./events.js";
import { type JobQueue, PRIORITY, type Priority, type Terms } from "./job-queue.js";
import { JobFailure, type JobInputs, type JobKind, type JobResult, RESULTS, type SandboxPolicy } from "./jobs.js";
import type { Ledger } from "./ledger.js";
import type { Referee } from "./referee.js";

export interface Candidate {
  /** Ends in a model, whose id names the candidate. */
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

const RACED_FOLDS = 2;
const MOST_IMPORTANCES = 60;

/** Turns graphs into jobs, and their results into entries in the ledger. It lives as long as the task. */
export class Scheduler {
  private readonly results = new Map<string, Promise<unknown>>();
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
    return RESULTS[kind].parse(await queue.run({ kind, ...graph, ...input }, { ...terms, signal })) as JobResult<Kind>;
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

  /** The node cache: what has been computed, or is being computed, is not asked for again. */
  private once<T>(key: string, compute: () => Promise<T>): Promise<T> {
    const result = this.results.get(key) ?? compute();
    this.results.set(key, result);
    result.catch(() => this.results.delete(key));
    return result as Promise<T>;
  }

  /** Builds the label-free features first, so that the folds do not each build them. */
  async prepare(nodes: readonly CheckedNode[], terms: Terms): Promise<void> {
    const built = new Map<string, Promise<unknown>>();
    for (const node of nodes.filter(
      ({ perFold, inputs, type }) => !perFold && inputs.length > 0 && type !== "features.columns",
    )) {
      const build = async () => {
        await Promise.all(node.inputs.map((id) => built.get(id)));
        return this.job("build", upstream(nodes, node.id), {}, terms);
      };
      built.set(node.id, this.once(node.key, build));
    }
    await Promise.all(built.values());
  }

  fit(nodes: readonly CheckedNode[], input: JobInputs["fit"], terms: Terms): Promise<JobResult<"fit">> {
    return this.once(`${at(nodes, nodes.length - 1).key}/${input.part}`, () => this.job("fit", nodes, input, terms));
  }

  /** Fits a candidate on every fold and scores it. A failure is an outcome, never an exception. */
  async evaluate(candidate: Candidate): Promise<Outcome> {
    const { ledger } = this.parts;
    const model = at(candidate.graph, candidate.graph.length - 1);
    const fits: JobResult<"fit">[] = [];
    const outcome = await this.measure(candidate, fits).catch((error: unknown): Outcome => {
      if (!(error instanceof JobFailure || error instanceof GraphError)) throw error;
      const cause = error instanceof JobFailure ? error.cause : error instanceof LeakError ? "leak" : "invalid";
      return { status: "failed", cause, message: error.message, seconds: secondsOf(fits) };
    });
    if (!this.isStopped)
      ledger.record({ type: "model_finished", id: model.id, stage: candidate.stage, family: familyOf(model), outcome });
    return outcome;
  }

  private async measure(
    { graph, priority, deadline, isHopeless, doubt }: Candidate,
    fits: JobResult<"fit">[],
  ): Promise<Outcome> {
    const { ledger, clock, dataset, queue } = this.parts;
    if (this.isStopped) throw new JobFailure("cancelled", "The run has ended.");
    const nodes = this.check(graph, "predictions");
    const recorded = new Set(ledger.nodes().map(({ id }) => id));
    for (const node of graph) if (!recorded.has(node.id)) ledger.record({ type: "node_added", node });
    ledger.record({ type: "model_started", id: at(nodes, nodes.length - 1).id });
    await this.prepare(nodes, { priority, deadline });

    const count = dataset.folds.length;
    const withdrawal = new AbortController();
    const fitFold = async (fold: number) => {
      const fit = await this.fit(
        nodes,
        { fold: String(fold), part: String(fold) },
        { priority, deadline, signal: withdrawal.signal },
      );
      fits.push(fit);
      // Folds under way are counted as nearly done, so only a hopeless overrun is called off.
      const ahead = Math.floor((count - fits.length) / queue.slots - 0.5) * (secondsOf(fits) / fits.length);
      if (ahead > Math.max(0, clock.until(deadline))) {
        throw new JobFailure(
          "timeout",
          `One fold took ${fit.fitSeconds.toFixed(1)} s, too long for all ${count} to finish in time.`,
        );
      }
      return fit;
    };

    const folds: JobResult<"fit">[] = [];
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
      ...measure,
      foldLosses: losses(),
      rounds,
      importance: meanImportance(folds),
      seconds: secondsOf(fits),
    };
  }
}

const secondsOf = (fits: readonly JobResult<"fit">[]): number => sum(fits.map(({ fitSeconds }) => fitSeconds));

function meanImportance(fits: readonly JobResult<"fit">[]): Record<string, number> {
  const shares = Object.keys(at(fits, 0).importance).map(
    (name) => [name, mean(fits.map(({ importance }) => importance[name] ?? 0))] as const,
  );
  return Object.fromEntries(sortBy(shares, ([, share]) => -share).slice(0, MOST_IMPORTANCES));
}
