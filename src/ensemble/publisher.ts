import { randomUUID } from "node:crypto";
import { existsSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import {
  type Decisions,
  readDecisions,
  renderSubmission,
  submissionProblems,
  toCsv,
} from "../competition/submission-file.js";
import { FILES, RunFolder } from "../core/run-folder.js";
import { type FoldModels, JobFailure } from "../execution/jobs.js";
import { isKept } from "../execution/search-step.js";
import { isStored } from "../solution/graph.js";
import { savedSolution } from "../solution/saved.js";
import type { Context } from "../training/context.js";
import { contenders } from "../training/leaderboard.js";
import { bestSingleModel, type Ensemble, greedyBlend } from "./blending.js";
import { pickBest } from "./pick.js";
import { refitTime, withoutRefit } from "./refit.js";

export interface Solution {
  ensemble: Ensemble;
  foldModels: FoldModels;
}

/** After an interim blend comes a rest of this many times its length, but of no more than a share of the run. */
const REST = { times: 25, mostShare: 1 / 8 };

function writeCopy(output: string, content: string): void {
  const isFolder = output.endsWith("/") || statSync(output, { throwIfNoEntry: false })?.isDirectory();
  const path = isFolder ? join(output, basename(FILES.submission)) : output;
  new RunFolder(dirname(path)).write(basename(path), content);
}

/** The solution that an earlier process of this run left. */
function onDisk({ ledger, folder }: Context): Solution | undefined {
  const written = ledger.withoutStored().current("submission_written").at(-1);
  if (!written) return undefined;
  const { nodes, copies: foldModels } = folder.readJson(FILES.solution, savedSolution);
  const { method, members, score, loss, foldScores } = written;
  // A kill between writing the files and recording them leaves the two at odds. The next blend mends that.
  const isWhole = Object.keys(members).every((id) => nodes.some((node) => node.id === id));
  return isWhole
    ? { ensemble: { method, members, graph: nodes, measure: { score, loss, foldScores } }, foldModels }
    : undefined;
}

/** Keeps the best solution so far on disk, as a valid submission. */
export class Publisher {
  /** What is on disk, but for any stored predictions in it. */
  current: Solution | undefined;
  /** A finished run's solution, refitted and saved for `predict`. It gives way only to another finished one. */
  readonly delivered: Solution | undefined;
  /** The best blend so far. It is on disk too, unless a finished run's solution is. */
  blend: Ensemble | undefined;
  private isOpen = true;
  private isStale = false;
  private timer: NodeJS.Timeout | undefined;
  private refreshing: Promise<void> | undefined;
  private restUntil = 0;

  constructor(
    private readonly context: Context,
    private readonly onError: (error: unknown) => void,
  ) {
    context.ledger.listen((event) => {
      const isNews =
        event.type === "search_step"
          ? isKept(event.step)
          : event.type === "model_finished" && event.outcome.status === "scored" && event.stage !== "improve";
      if (!isNews) return;
      this.isStale = true;
      this.refreshSoon();
    });
    this.current = onDisk(context);
    this.delivered = existsSync(context.folder.path(FILES.model)) ? this.current : undefined;
    this.blend = this.current?.ensemble;
    if (this.blend) context.budget.closing.refit = refitTime(context, this.blend);
    this.isStale = !this.current && contenders(context).length > 0;
    this.refreshSoon();
  }

  /** No blend is being weighed, so no model is about to be needed. */
  get isResting(): boolean {
    return this.isOpen && !this.refreshing;
  }

  private refreshSoon(): void {
    if (!this.isOpen || !this.isStale || this.timer || this.refreshing) return;
    const refresh = () => {
      this.timer = undefined;
      this.isStale = false;
      this.refreshing = this.refresh()
        .catch((error: unknown) => (error instanceof JobFailure ? undefined : this.onError(error)))
        .finally(() => {
          this.refreshing = undefined;
          this.refreshSoon();
        });
    };
    this.timer = setTimeout(refresh, Math.max(0, this.restUntil - this.context.budget.now()) * 1000);
  }

  private async refresh(): Promise<void> {
    const { context } = this;
    const { budget } = context;
    const began = budget.now();
    const onTimed = (seconds: number) => {
      budget.closing.blend = Math.max(budget.closing.blend / 2, seconds);
    };
    const blend = await greedyBlend(context, { ...budget.urgently("scoring"), onTimed }).catch(JobFailure.ignore);
    const rivals = [this.blend, blend, bestSingleModel(context)].filter((each) => each !== undefined);
    const best = pickBest(context, rivals);
    if (best && best !== this.blend && (this.isOpen || !this.blend)) {
      this.blend = best;
      budget.closing.refit = refitTime(context, best);
      if (!this.delivered) await this.publish({ ensemble: best, foldModels: withoutRefit(context, best) });
    }
    this.restUntil = budget.now() + Math.min(REST.times * (budget.now() - began), REST.mostShare * budget.span);
  }

  /** Ends the interim blends, so that none can replace the final solution. */
  async close(): Promise<void> {
    this.isOpen = false;
    clearTimeout(this.timer);
    await this.refreshing;
  }

  /** A solution's submission, as the cells of a table. */
  async render(solution: Solution): Promise<string[][]> {
    const { submission, task } = this.context.competition;
    return renderSubmission(submission, task, await this.decide(solution));
  }

  private async decide({ ensemble, foldModels }: Solution, onTimed?: (seconds: number) => void): Promise<Decisions> {
    const { scheduler, folder, budget } = this.context;
    const file = folder.place(FILES.cache, `decisions-${randomUUID()}`);
    const nodes = scheduler.check(ensemble.graph, "submission");
    const { width } = await scheduler.job(
      "submit",
      nodes,
      { foldModels, file },
      { ...budget.urgently("delivery"), onTimed },
    );
    const decisions = readDecisions(file, width);
    rmSync(file);
    return decisions;
  }

  /** Replaces the submission on disk, unless the new one has problems, which it returns. */
  async publish(solution: Solution): Promise<string[]> {
    const { scheduler, competition, folder, ledger, budget, settings } = this.context;
    const { ensemble, foldModels } = solution;
    let began = budget.now();
    const decisions = await this.decide(solution, (seconds) => {
      began = budget.now() - seconds;
    });
    if (scheduler.isStopped) return [];
    const records = renderSubmission(competition.submission, competition.task, decisions);
    const problems = submissionProblems(records, competition.submission, competition.task);
    if (problems.length > 0) return problems;
    const content = toCsv(records);
    folder.write(FILES.submission, content);
    if (competition.forecastFormat)
      folder.write(FILES.forecast, toCsv(renderSubmission(competition.forecastFormat, competition.task, decisions)));
    if (settings.output !== undefined) writeCopy(settings.output, content);
    const { method, members, measure, graph } = ensemble;
    const hasStored = graph.some(isStored);
    if (!hasStored) folder.writeJson(FILES.solution, { formatVersion: 1, nodes: graph, copies: foldModels });
    budget.closing.write = budget.now() - began;
    if (!hasStored) this.current = solution;
    ledger.record({ type: "submission_written", ...measure, method, members, ...(hasStored && { hasStored }) });
    return [];
  }
}
