import { once } from "node:events";
import { resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Overrides } from "../competition/competition.js";
import { factsSchema } from "../competition/facts.js";
import { claim } from "../core/claim.js";
import type { Clock } from "../core/clock.js";
import { diskFull, isDiskFull } from "../core/errors.js";
import { FILES, RunFolder } from "../core/run-folder.js";
import { tidyCache } from "../ensemble/cache-limit.js";
import { type EventOf, LEDGER_VERSION } from "../execution/events.js";
import { JobQueue } from "../execution/job-queue.js";
import { Ledger } from "../execution/ledger.js";
import type { Provider } from "../llm/provider.js";
import type { RunResult } from "../reporting/results.js";
import { keepReportsFresh, writeReports } from "../reporting/write-reports.js";
import { digestsOf, requireSameInputs, type SavedRequest } from "../settings/request.js";
import type { Settings } from "../settings/settings.js";
import type { Run } from "../stages/run.js";
import { requireFamilies } from "./families.js";
import { loadRun, type RunContext, withCompetition } from "./load.js";
import { RunLog } from "./log.js";
import { OWN_WORK } from "./own-work.js";
import { WorkerPool } from "./worker-pool.js";

export interface Observer {
  onProgress?: ((line: string) => void) | undefined;
  onDownload?: ((bytes: number, total: number | undefined) => void) | undefined;
  /** Called once, as soon as there is a ledger to follow. */
  onLedger?: ((ledger: Ledger) => void) | undefined;
}

type Intervention = Pick<EventOf<"intervention">, "kind" | "detail">;

export interface Request extends Observer {
  folder: string;
  settings: Settings;
  clock: Clock;
  provider: Provider | undefined;
  kaggle: string | undefined;
  warnings: readonly string[];
  resumed?: { folder: RunFolder; saved: SavedRequest; interventions: readonly Intervention[] };
  signal?: AbortSignal | undefined;
}

/** A slower first model is not held up by a second of imports. */
const LONGEST_WAIT_SECONDS = 3;

const PATH_SETTINGS = ["output", "extraTrain", "knowledge", "replay", "from", "pretrained"] as const;

/** With absolute paths, since a resume may start from any folder. */
export function saveRequest(
  folder: RunFolder,
  { settings, clock, kaggle, ...request }: Request,
  inputs: SavedRequest["inputs"],
): void {
  const paths = PATH_SETTINGS.flatMap((name) =>
    settings[name] === undefined ? [] : [[name, resolve(settings[name]) + (settings[name].endsWith("/") ? "/" : "")]],
  );
  const lists = OWN_WORK.map((name) => [name, settings[name]?.map((path) => resolve(path))]);
  const saved = {
    formatVersion: 1,
    folder: request.folder,
    seconds: clock.total,
    kaggle,
    settings: { ...settings, ...Object.fromEntries([...paths, ...lists]) },
    inputs,
  };
  folder.writeJson(FILES.request, saved);
}

function overridesOf({ settings, warnings, resumed }: Request): Overrides {
  const [first, ...later] = resumed ? new Ledger(resumed.folder.path(FILES.events)).all("task_set") : [];
  const changed = later.findLast(({ metric }) => metric !== first?.metric);
  // What a later release would choose differently stays as the run began with it.
  const facts = first && resumed?.folder.readJson(FILES.facts, factsSchema);
  const isGuessed = facts?.findings.metric.isGuess && facts.task.metric.family === "accuracy";
  return {
    ...settings,
    warnings,
    inputs: resumed && Object.keys(resumed.saved.inputs),
    ignoresDates: facts !== undefined && facts.validation.kind !== "time",
    ...(isGuessed && { metric: facts.task.metric.name, metricReason: facts.findings.metric.reason }),
    ...(changed && { metric: changed.metric, metricReason: "the LLM read the description so" }),
  };
}

export function announce(ledger: Ledger, { folder, clock, kaggle, settings, resumed }: Request, workers: number): void {
  const { hint = [], from } = settings;
  const steering: Intervention[] = [
    ...hint.map((detail) => ({ kind: "note", detail }) as const),
    ...(from === undefined ? [] : [{ kind: "start", detail: `Started from ${from}.` } as const]),
  ];
  ledger.record({
    type: "run_started",
    formatVersion: LEDGER_VERSION,
    folder,
    seconds: clock.total,
    origin: clock.origin,
    workers,
    kaggle,
  });
  if (settings.label !== undefined) ledger.record({ type: "labelled", label: settings.label });
  for (const intervention of resumed?.interventions ?? steering)
    ledger.record({ type: "intervention", ...intervention });
}

/** The stages and LangGraph take a while to import, which the first submission need not wait for. */
async function runStages(run: Run): Promise<void> {
  const { modeller, clock, ledger, signal } = run;
  const first = Promise.race([ledger.next("submission_written"), once(signal, "abort")]);
  if (!modeller.publisher.current && !signal.aborted) await clock.by(clock.now() + LONGEST_WAIT_SECONDS, first);
  run.stages = (await import("../stages/index.js")).stagesFor(run);
  modeller.context.budget.agenda.review();
  await (await import("./graph.js")).runPipeline(run);
}

export async function solveFolder(request: Request): Promise<RunResult> {
  const { settings, clock, provider, resumed } = request;
  requireFamilies(settings);
  const [fault, ending] = [new AbortController(), new AbortController()];
  const signal = AbortSignal.any([fault.signal, ending.signal, ...(request.signal ? [request.signal] : [])]);
  const onError = (error: unknown) => void (ending.signal.aborted || fault.abort(error));
  const log = new RunLog();
  const workers = new WorkerPool(request, (line) => log.worker(line));
  let folder = resumed?.folder;
  let release: (() => void) | undefined;
  try {
    await workers.warmUp();
    const { run, queue } = await withCompetition(request.folder, overridesOf(request), async (competition, db) => {
      const [{ executor, ...python }, inputs] = await Promise.all([
        workers.open(competition),
        digestsOf([...db.inputs.values()].map(({ given }) => given)),
      ]);
      if (resumed) requireSameInputs(resumed.saved.inputs, inputs);
      folder ??= RunFolder.create(settings.artifacts);
      release = claim(folder);
      saveRequest(folder, request, inputs);
      const ledger = new Ledger(folder.path(FILES.events), clock);
      log.open(folder, ledger);
      request.onLedger?.(ledger);
      announce(ledger, request, executor.slots);
      workers.onWarning = (message) => ledger.warn(message);
      const base: RunContext = {
        settings,
        clock,
        ledger,
        folder,
        provider,
        ...python,
        signal,
        queue: new JobQueue(executor, clock),
        onError,
      };
      return { run: await loadRun(base, competition, db), queue: base.queue };
    });
    keepReportsFresh(() => run.modeller.context, signal, onError);

    await runStages(run).catch(onError);
    // A signal that came while this process was busy is heard only on the next turn of its loop.
    await setImmediate();
    ending.abort();
    const stopped = run.modeller.stop();
    workers.close();
    await Promise.all([stopped, run.library.close()]);
    const isInterrupted = request.signal?.aborted === true;
    if (!fault.signal.aborted || isInterrupted) return conclude(run, isInterrupted ? "interrupted" : "finished", queue);
    log.fault(fault.signal.reason);
    conclude(run, "failed", queue);
    throw fault.signal.reason;
  } catch (error) {
    throw isDiskFull(error) ? diskFull(folder?.root ?? settings.artifacts) : error;
  } finally {
    ending.abort();
    workers.close();
    log.close();
    release?.();
  }
}

function conclude(
  { ledger, clock, modeller: { context, publisher } }: Run,
  ending: RunResult["status"],
  queue: JobQueue,
): RunResult {
  if (ending === "finished" && clock.now() > 1.05 * clock.total) {
    ledger.warn(
      `The run took longer than its ${Math.round(clock.total)} s, which was too short to read this data and fit a model.`,
    );
  }
  const isRefused = ledger
    .all("stage_finished")
    .findLast(({ stage }) => stage === "submission")
    ?.problems.some(({ cause }) => cause === "checker");
  const status = ending === "finished" && (!publisher.current || isRefused) ? "failed" : ending;
  if (ending === "finished") tidyCache(context, publisher.current?.ensemble);
  ledger.record({ type: "run_finished", status, busySeconds: queue.busySeconds });
  return writeReports(context);
}
