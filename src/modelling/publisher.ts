import { randomUUID } from "node:crypto";
import { existsSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readDecisions, renderSubmission, submissionProblems, toCsv } from "../competition/submission-file.js";
import { PRIORITY } from "../execution/job-queue.js";
import { type Copies, JobFailure } from "../execution/jobs.js";
import { FILES, RunFolder } from "../run/artifacts.js";
import { clamp } from "../run/lists.js";
import { isKept } from "../search/step.js";
import { savedSolution } from "../solution/saved.js";
import { type Ensemble, greedyBlend } from "./blending.js";
import { refitTime, withoutRefit } from "./refit.js";
import { contenders, type Workbench } from "./workbench.js";

export interface Solution {
  ensemble: Ensemble;
  copies: Copies;
}

/** Writing a submission may overrun the clock: without one the run is worth nothing. */
export const DELIVERY_SECONDS = 600;
/** Interim blends may take one part in this many of the time. */
const THRIFT = 25;
const APPRAISAL_SECONDS = 0.5;
const ROWS_SAVED_PER_SECOND = 1_000_000;

function writeCopy(output: string, content: string): void {
  const isFolder = output.endsWith("/") || statSync(output, { throwIfNoEntry: false })?.isDirectory();
  const path = isFolder ? join(output, basename(FILES.submission)) : output;
  new RunFolder(dirname(path)).write(basename(path), content);
}

/** The solution that an earlier process of this run left. */
function onDisk({ ledger, folder }: Workbench): Solution | undefined {
  const written = ledger.current("submission_written").at(-1);
  if (!written) return undefined;
  const { nodes, copies } = folder.readJson(FILES.solution, savedSolution);
  const { method, members, score, loss, foldScores } = written;
  // A kill between writing the files and recording them leaves the two at odds. The next blend mends that.
  const isWhole = Object.keys(members).every((id) => nodes.some((node) => node.id === id));
  return isWhole
    ? { ensemble: { method, members, graph: nodes, measure: { score, loss, foldScores } }, copies }
    : undefined;
}

/** Keeps the best solution so far on disk, as a valid submission. */
export class Publisher {
  /** What is on disk. */
  current: Solution | undefined;
  /** The best blend so far. It is on disk too, unless a finished run's solution is. */
  blend: Ensemble | undefined;
  private isOpen = true;
  private isStale = false;
  private timer: NodeJS.Timeout | undefined;
  private refreshing: Promise<void> | undefined;
  private restUntil = 0;
  private readonly seconds = { blend: 0.1, write: 0.1 };

  constructor(
    private readonly bench: Workbench,
    private readonly onError: (error: unknown) => void,
  ) {
    bench.ledger.listen((event) => {
      const isNews =
        event.type === "search_step"
          ? isKept(event.step)
          : event.type === "model_finished" && event.outcome.status === "scored" && event.stage !== "improve";
      if (!isNews) return;
      this.isStale = true;
      this.refreshSoon();
    });
    this.current = onDisk(bench);
    this.blend = this.current?.ensemble;
    this.isStale = !this.current && contenders(bench).length > 0;
    this.refreshSoon();
  }

  /** When the last model must be done, to leave time for the ensembles, the refit and the files. */
  get fitsEnd(): number {
    const { clock, competition, dataset } = this.bench;
    const refit = this.blend ? refitTime(this.bench, this.blend) + APPRAISAL_SECONDS : 0;
    const most = competition.validation.kind === "time" ? 0.3 : dataset.folds.length === 1 ? 0.22 : 0.15;
    return this.refitEnd - 1.5 * this.seconds.blend - clamp(refit, 0.02 * clock.span, most * clock.span);
  }

  get refitEnd(): number {
    const files = 0.6 + 4 * this.seconds.write + this.bench.shape.rows / ROWS_SAVED_PER_SECOND;
    return this.bench.deliveryEnd() - Math.min(0.1 * this.bench.clock.span, files);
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
    this.timer = setTimeout(refresh, Math.max(0, this.bench.clock.until(this.restUntil)) * 1000);
  }

  private async refresh(): Promise<void> {
    const { clock } = this.bench;
    const began = clock.now();
    const ensemble = await greedyBlend(this.bench, Math.max(clock.end, began + 5));
    this.seconds.blend = Math.max(this.seconds.blend / 2, Math.min(clock.now() - began, clock.total / 40));
    if (!this.blend || (this.isOpen && ensemble.measure.loss < this.blend.measure.loss)) {
      this.blend = ensemble;
      // A finished solution, refitted and saved for `predict`, gives way only to another finished one.
      const isFinished = this.current && existsSync(this.bench.folder.path(FILES.model));
      if (!isFinished) await this.publish({ ensemble, copies: withoutRefit(this.bench, ensemble) });
    }
    this.restUntil = clock.now() + Math.min(THRIFT * (clock.now() - began), clock.total / 8);
  }

  /** Ends the interim blends, so that none can replace the final solution. */
  async close(): Promise<void> {
    this.isOpen = false;
    clearTimeout(this.timer);
    await this.refreshing;
  }

  /** A solution's submission, as the cells of a table. */
  async render({ ensemble, copies }: Solution): Promise<string[][]> {
    const { scheduler, competition, folder, clock } = this.bench;
    const file = folder.place(FILES.cache, `decisions-${randomUUID()}`);
    const terms = { priority: PRIORITY.urgent, deadline: clock.now() + DELIVERY_SECONDS };
    const { width } = await scheduler.job(
      "submit",
      scheduler.check(ensemble.graph, "submission"),
      { copies, file },
      terms,
    );
    const decisions = readDecisions(file, width);
    rmSync(file);
    return renderSubmission(competition.submission, competition.task, decisions);
  }

  /** Replaces the submission on disk, unless the new one has problems, which it returns. */
  async publish(solution: Solution): Promise<string[]> {
    const { scheduler, competition, folder, ledger, clock, settings } = this.bench;
    const { ensemble, copies } = solution;
    const records = await this.render(solution);
    if (scheduler.isStopped) return [];
    const began = clock.now();
    const problems = submissionProblems(records, competition.submission, competition.task);
    if (problems.length > 0) return problems;
    const content = toCsv(records);
    folder.write(FILES.submission, content);
    if (settings.output !== undefined) writeCopy(settings.output, content);
    folder.writeJson(FILES.solution, { formatVersion: 1, nodes: ensemble.graph, copies });
    this.seconds.write = clock.now() - began;
    this.current = solution;
    ledger.record({
      type: "submission_written",
      ...ensemble.measure,
      method: ensemble.method,
      members: ensemble.members,
    });
    return [];
  }
}
