import { rmSync } from "node:fs";
import { LEDGER_VERSION } from "../execution/events.js";
import { JobQueue } from "../execution/job-queue.js";
import type { Executor } from "../execution/jobs.js";
import { Ledger } from "../execution/ledger.js";
import { LocalPool, usableCores } from "../execution/local-pool.js";
import { type Extra, installedPython, preparePython } from "../execution/python-environment.js";
import type { Provider } from "../llm/provider.js";
import type { RunResult } from "../reporting/results.js";
import { writeReports } from "../reporting/write-reports.js";
import { FILES, RunFolder } from "../run/artifacts.js";
import type { Clock } from "../run/clock.js";
import { RunLog } from "../run/log.js";
import type { Settings } from "../run/settings.js";
import { needsTorch } from "../solution/operators/models.js";
import type { Run } from "../stages/run.js";
import { openSite, type Site, withCompetition } from "./load.js";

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
  kaggle: string | undefined;
  warnings: readonly string[];
  signal?: AbortSignal | undefined;
}

/** PyTorch is large, so it is installed only for a run that names one of its models. */
function extrasFor({ models = [], baseline, python }: Settings, provider: Provider | undefined): Extra[] {
  const types = [...models.map((family) => `model.${family}`), ...(baseline?.graph ?? []).map(({ type }) => type)];
  return [
    ...(provider && !python ? (["knowledge"] as const) : []),
    ...(types.some(needsTorch) ? (["torch"] as const) : []),
  ];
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
  const needs = { interpreter: settings.python, extras: extrasFor(settings, provider) };
  const installed = await installedPython(needs);
  let pool: Executor | undefined = installed === undefined ? undefined : startPool(installed);
  try {
    const { site, run } = await withCompetition(
      request.folder,
      { ...settings, warnings: request.warnings },
      async (competition, db) => {
        const python = installed ?? (await clock.excluding(() => preparePython({ ...needs, onProgress })));
        pool ??= startPool(python);
        const hasTorch =
          competition.task.group !== undefined &&
          (await installedPython({ ...needs, extras: ["torch"] })) !== undefined;
        const folder = RunFolder.create(settings.artifacts);
        const ledger = new Ledger(folder.path(FILES.events), clock);
        log.open(folder.path(FILES.log), ledger);
        request.onLedger?.(ledger);
        const started = {
          formatVersion: LEDGER_VERSION,
          folder: competition.folder,
          seconds: clock.total,
          workers: slots,
          kaggle: request.kaggle,
        };
        ledger.record({ type: "run_started", ...started });

        const onError = (error: unknown) => ending.signal.aborted || fault.abort(error);
        const site: Site = {
          settings,
          clock,
          ledger,
          folder,
          provider,
          python,
          hasTorch,
          signal,
          queue: new JobQueue(pool, clock),
          onError,
        };
        return { site, run: await openSite(site, competition, db) };
      },
    );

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
  const isRefused = ledger
    .all("stage_finished")
    .findLast(({ stage }) => stage === "submission")
    ?.problems.some(({ cause }) => cause === "checker");
  const isDelivered = publisher.current !== undefined && !isRefused;
  const busySeconds = bench.queue.busySeconds;
  ledger.record({
    type: "run_finished",
    status: status === "finished" && !isDelivered ? "failed" : status,
    busySeconds,
  });
  rmSync(folder.path(FILES.cache), { recursive: true, force: true, maxRetries: 3 });
  return writeReports(bench);
}
