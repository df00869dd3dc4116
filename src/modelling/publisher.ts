import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readDecisions, renderSubmission, submissionProblems, toCsv } from "../competition/submission-file.js";
import { PRIORITY } from "../execution/job-queue.js";
import { type Copies, JobFailure } from "../execution/jobs.js";
import { FILES, RunFolder } from "../run/artifacts.js";
import { clamp } from "../run/lists.js";
import { type Ensemble, greedyBlend } from "./blending.js";
import { refitTime, withoutRefit } from "./refit.js";
import type { Workbench } from "./workbench.js";

export interface Solution {
  ensemble: Ensemble;
  copies: Copies;
}

/** Writing a submission may overrun the clock: without one the run is worth nothing. */
export const DELIVERY_SECONDS = 600;
/** Interim blends may take one part in this many of the time. */
const THRIFT = 25;

function writeCopy(output: string, content: string): void {
  const isFolder = output.endsWith("/") || statSync(output, { throwIfNoEntry: false })?.isDirectory();
  const path = isFolder ? join(output, basename(FILES.submission)) : output;
  new RunFolder(dirname(path)).write(basename(path), content);
}

/** Keeps the best solution so far on disk, as a valid submission. */
export class Publisher {
  current: Solution | undefined;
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
      if (event.type !== "model_finished" || event.outcome.status !== "scored") return;
      this.isStale = true;
      this.refreshSoon();
    });
  }

  /** When the last model must be done, to leave time for the ensembles, the refit and the files. */
  get fitsEnd(): number {
    const { clock, competition } = this.bench;
    const refit = this.current ? refitTime(this.bench, this.current.ensemble) : 0;
    const most = competition.validation.kind === "time" ? 0.3 : 0.15;
    return this.refitEnd - 1.5 * this.seconds.blend - clamp(refit, 0.02 * clock.total, most * clock.total);
  }

  get refitEnd(): number {
    return this.bench.deliveryEnd() - Math.min(0.1 * this.bench.clock.total, 0.5 + 2 * this.seconds.write);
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
    if (!this.current || (this.isOpen && ensemble.measure.loss < this.current.ensemble.measure.loss)) {
      await this.publish({ ensemble, copies: withoutRefit(this.bench, ensemble) });
    }
    this.restUntil = clock.now() + Math.min(THRIFT * (clock.now() - began), clock.total / 8);
  }

  /** Ends the interim blends, so that none can replace the final solution. */
  async close(): Promise<void> {
    this.isOpen = false;
    clearTimeout(this.timer);
    await this.refreshing;
  }

  /** Replaces the submission on disk, unless the new one has problems, which it returns. */
  async publish(solution: Solution): Promise<string[]> {
    const { scheduler, competition, folder, ledger, clock, settings } = this.bench;
    const { ensemble, copies } = solution;
    const file = folder.place(FILES.cache, "decisions.f64");
    const terms = { priority: PRIORITY.urgent, deadline: clock.now() + DELIVERY_SECONDS };
    const { width } = await scheduler.job(
      "submit",
      scheduler.check(ensemble.graph, "submission"),
      { copies, file },
      terms,
    );
    if (scheduler.isStopped) return [];
    const began = clock.now();
    const records = renderSubmission(competition.submission, competition.task, readDecisions(file, width));
    const problems = submissionProblems(records, competition.submission, competition.task);
    if (problems.length > 0) return problems;
    const content = toCsv(records);
    folder.write(FILES.submission, content);
    if (settings.output !== undefined) writeCopy(settings.output, content);
    folder.writeJson(FILES.solution, { formatVersion: 1, nodes: ensemble.graph, copies });
    this.seconds.write = clock.now() - began;
    this.current = solution;
    ledger.record({ type: "submission_written", score: ensemble.measure.score, members: ensemble.members });
    return [];
  }
}
