import { rmSync } from "node:fs";
import { destination, type Logger, pino } from "pino";
import { LEDGER_VERSION, type LedgerEvent } from "../execution/events.js";
import { JobQueue } from "../execution/job-queue.js";
import { Ledger } from "../execution/ledger.js";
import { LocalPool, usableCores } from "../execution/local-pool.js";
import { installedPython, preparePython } from "../execution/python-environment.js";
import type { Modeller } from "../modelling/modeller.js";
import { markdownReport } from "../reporting/markdown-report.js";
import { resultOf } from "../reporting/record.js";
import type { RunResult } from "../reporting/results.js";
import { FILES, RunFolder } from "../run/artifacts.js";
import type { Clock } from "../run/clock.js";
import type { Settings } from "../run/settings.js";
import { overridesOf, type Site, startModelling, withCompetition } from "./load.js";

export interface Observer {
  onProgress?: ((line: string) => void) | undefined;
  /** Called once, as soon as there is a ledger to follow. */
  onLedger?: ((ledger: Ledger) => void) | undefined;
}

export interface Request extends Observer {
  folder: string;
  settings: Settings;
  clock: Clock;
  signal?: AbortSignal | undefined;
}

function logEvent(log: Logger, { type, ...fields }: LedgerEvent): void {
  if (type !== "node_added") log[type === "warning" ? "warn" : "info"](fields, type);
}

export async function solveFolder(request: Request): Promise<RunResult> {
  const { settings, clock } = request;
  const slots = settings.workers ?? usableCores();
  const fault = new AbortController();
  const signal = AbortSignal.any([fault.signal, ...(request.signal ? [request.signal] : [])]);
  let log: Logger | undefined;
  const startPool = (python: string) =>
    new LocalPool(slots, { python, threads: 1, onOutput: (line) => log?.info({ line }, "worker") });

  // Workers warm up while the tables are read. A first-time install waits until the input has proved good.
  const installed = await installedPython({ interpreter: settings.python });
  let pool = installed === undefined ? undefined : startPool(installed);
  let logFile: ReturnType<typeof destination> | undefined;
  try {
    const { site, modeller } = await withCompetition(request.folder, overridesOf(settings), async (competition, db) => {
      pool ??= startPool(
        await clock.excluding(() => preparePython({ interpreter: settings.python, onProgress: request.onProgress })),
      );
      const folder = RunFolder.create(settings.artifacts);
      const ledger = new Ledger(folder.path(FILES.events), clock);
      logFile = destination({ dest: folder.path(FILES.log), sync: true });
      const logger = pino({ base: null, timestamp: pino.stdTimeFunctions.isoTime }, logFile);
      log = logger;
      ledger.listen((event) => logEvent(logger, event));
      request.onLedger?.(ledger);
      ledger.record({
        type: "run_started",
        formatVersion: LEDGER_VERSION,
        folder: competition.folder,
        seconds: clock.total,
        workers: slots,
      });
      const site: Site = {
        settings,
        clock,
        ledger,
        folder,
        queue: new JobQueue(pool, clock),
        onError: (error) => fault.abort(error),
      };
      const modeller = await startModelling(site, competition, db);
      ledger.record({ type: "stage_finished", stage: "load", attempts: 1, seconds: clock.now(), problems: [] });
      return { site, modeller };
    });

    const run = { ...site, modeller, signal };
    // LangGraph takes a while to import, which the baseline need not wait for.
    await import("./graph.js").then(({ runPipeline }) => runPipeline(run)).catch(site.onError);
    const stopped = run.modeller.stop();
    pool?.close();
    await stopped;
    const isInterrupted = request.signal?.aborted === true;
    if (fault.signal.aborted && !isInterrupted) log?.error({ err: fault.signal.reason }, "fault");
    const result = conclude(
      site,
      run.modeller,
      isInterrupted ? "interrupted" : fault.signal.aborted ? "failed" : "finished",
    );
    if (!isInterrupted) fault.signal.throwIfAborted();
    return result;
  } finally {
    pool?.close();
    log = undefined;
    logFile?.end();
  }
}

function conclude(
  { ledger, folder, queue, clock }: Site,
  { bench, publisher }: Modeller,
  status: RunResult["status"],
): RunResult {
  if (status === "finished" && clock.now() > clock.total) {
    ledger.warn(
      `The run took longer than its ${clock.total} s, which was too short to read this data and fit a model.`,
    );
  }
  ledger.record({
    type: "run_finished",
    status: status === "finished" && !publisher.current ? "failed" : status,
    busySeconds: queue.busySeconds,
  });
  rmSync(folder.path(FILES.cache), { recursive: true, force: true, maxRetries: 3 });
  folder.write(FILES.report, markdownReport(bench));
  const result = resultOf(bench);
  folder.writeJson(FILES.result, result);
  return result;
}
