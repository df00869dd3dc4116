import { rmSync } from "node:fs";
import { LEDGER_VERSION } from "../execution/events.js";
import { JobQueue } from "../execution/job-queue.js";
import type { Executor } from "../execution/jobs.js";
import { Ledger } from "../execution/ledger.js";
import { LocalPool, usableCores } from "../execution/local-pool.js";
import { installedPython, preparePython } from "../execution/python-environment.js";
import type { Provider } from "../llm/provider.js";
import type { RunResult } from "../reporting/results.js";
import { writeReports } from "../reporting/write-reports.js";
import { FILES, RunFolder } from "../run/artifacts.js";
import type { Clock } from "../run/clock.js";
import { RunLog } from "../run/log.js";
import type { Settings } from "../run/settings.js";
import type { Run } from "../stages/run.js";
import { openSite, overridesOf, type Site, withCompetition } from "./load.js";

export interface Observer {
  onProgress?: ((line: string) => void) | undefined;
  onDownload?: ((bytes: number, total: number | undefined) => void) | undefined;
  /** Called once, as soon as there is a ledger to follow. */
  onLedger?: ((ledger: Ledger) => void) | undefined;
}

export interface Request extends Observer {
  folder: string;
  settings: Settings;
  clock: Clock;
  provider: Provider | undefined;
  kaggle?: { slug: string; warnings: readonly string[] };
  signal?: AbortSignal | undefined;
}

export async function solveFolder(request: Request): Promise<RunResult> {
  const { settings, clock, provider, onProgress } = request;
  const slots = settings.workers ?? usableCores();
  const fault = new AbortController();
  const ending = new AbortController();
  const signal = AbortSignal.any([fault.signal, ending.signal, ...(request.signal ? [request.signal] : [])]);
  const log = new RunLog();
  const startPool = (python: string) =>
    new LocalPool(slots, { python, threads: 1, onOutput: (line) => log.worker(line) });

  // Workers warm up while the tables are read. A first-time install waits until the input has proved good.
  const needs = { interpreter: settings.python, extras: provider && !settings.python ? (["knowledge"] as const) : [] };
  const installed = await installedPython(needs);
  let pool: Executor | undefined = installed === undefined ? undefined : startPool(installed);
  try {
    const { site, run } = await withCompetition(request.folder, overridesOf(settings), async (competition, db) => {
      pool ??= startPool(await clock.excluding(() => preparePython({ ...needs, onProgress })));
      const folder = RunFolder.create(settings.artifacts);
      const ledger = new Ledger(folder.path(FILES.events), clock);
      log.open(folder.path(FILES.log), ledger);
      request.onLedger?.(ledger);
      const started = {
        formatVersion: LEDGER_VERSION,
        folder: competition.folder,
        seconds: clock.total,
        workers: slots,
        kaggle: request.kaggle?.slug,
      };
      ledger.record({ type: "run_started", ...started });
      for (const warning of request.kaggle?.warnings ?? []) ledger.warn(warning);
      const onError = (error: unknown) => ending.signal.aborted || fault.abort(error);
      const site: Site = {
        settings,
        clock,
        ledger,
        folder,
        provider,
        signal,
        queue: new JobQueue(pool, clock),
        onError,
      };
      return { site, run: await openSite(site, competition, db) };
    });

    // LangGraph takes a while to import, which the baseline need not wait for.
    await import("./graph.js").then(({ runPipeline }) => runPipeline(run)).catch(site.onError);
    ending.abort();
    const stopped = run.modeller.stop();
    pool?.close();
    await stopped;
    const isInterrupted = request.signal?.aborted === true;
    if (fault.signal.aborted && !isInterrupted) log.fault(fault.signal.reason);
    const result = conclude(run, isInterrupted ? "interrupted" : fault.signal.aborted ? "failed" : "finished");
    if (!isInterrupted) fault.signal.throwIfAborted();
    return result;
  } finally {
    ending.abort();
    pool?.close();
    log.close();
  }
}

function conclude(
  { ledger, folder, clock, modeller: { bench, publisher } }: Run,
  status: RunResult["status"],
): RunResult {
  if (status === "finished" && clock.now() > clock.total) {
    ledger.warn(
      `The run took longer than its ${clock.total} s, which was too short to read this data and fit a model.`,
    );
  }
  const busySeconds = bench.queue.busySeconds;
  ledger.record({
    type: "run_finished",
    status: status === "finished" && !publisher.current ? "failed" : status,
    busySeconds,
  });
  rmSync(folder.path(FILES.cache), { recursive: true, force: true, maxRetries: 3 });
  return writeReports(bench);
}
