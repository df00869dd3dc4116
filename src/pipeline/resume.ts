import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { uniq } from "es-toolkit/array";
import { taskSettingsSchema } from "../competition/task-settings.js";
import { requireIdle } from "../core/claim.js";
import { Clock } from "../core/clock.js";
import { FoldwiseError } from "../core/errors.js";
import { duration } from "../core/format.js";
import { listed } from "../core/lists.js";
import { FILES, RunFolder } from "../core/run-folder.js";
import { Ledger } from "../execution/ledger.js";
import { openRun, requireFitted } from "../reporting/record.js";
import type { RunResult } from "../reporting/results.js";
import { writeReports } from "../reporting/write-reports.js";
import { digestsOf, requestSchema, requireSameInputs } from "../settings/request.js";
import { parseSettings, type Settings } from "../settings/settings.js";
import { submitRun } from "./kaggle.js";
import { OWN_WORK, requireOwnWork } from "./own-work.js";
import { type Observer, solveFolder } from "./solve.js";
import { providerFor } from "./start.js";

/** Enough to start up, blend and write the files, for a run that was stopped at its very end. */
const LEAST_SECONDS = 15;
/** What a finished run gets for new work of the user's, unless it is given a time. */
const OWN_WORK_SECONDS = 60;
const FIXED = [...Object.keys(taskSettingsSchema.shape), "seed", "folds"].filter((name) => name !== "formatVersion");

export interface Resumption extends Observer {
  run: string;
  /** The flags given now. The rest of the settings are the run's own. */
  options: { time?: unknown; hint?: unknown };
  startedAt: number;
  signal?: AbortSignal | undefined;
}

export async function resumeRun({ run, options, startedAt, ...observer }: Resumption): Promise<RunResult> {
  const folder = new RunFolder(resolve(run));
  const saved = folder.readJson(FILES.request, requestSchema);
  requireIdle(folder);
  const ledger = new Ledger(folder.path(FILES.events));
  const before = parseSettings(saved.settings);
  const given = parseSettings(options);
  requireOwnWork(given);
  const { hint = [], label } = given;
  const hasEnded = ledger.status() === "finished" || ledger.all("stage_finished").at(-1)?.stage === "report";
  const more = given.time ?? (hasEnded && OWN_WORK.some((name) => given[name]) ? OWN_WORK_SECONDS : undefined);
  // New work is added to the old, of which what is gone from the disk is passed over.
  const work = OWN_WORK.map((name) => {
    const paths = uniq([
      ...(before[name] ?? []).filter(existsSync),
      ...(given[name] ?? []).map((path) => resolve(path)),
    ]);
    return [name, paths.length > 0 ? paths : undefined];
  });
  const settings: Settings = {
    ...parseSettings({ ...saved.settings, ...options }),
    ...Object.fromEntries(work),
    time: before.time,
    hint: [...(before.hint ?? []), ...hint],
  };
  const changed = (Object.keys(options) as (keyof Settings)[]).filter(
    (name) => name !== "time" && name !== "hint" && !isDeepStrictEqual(before[name], settings[name]),
  );
  const fixed = changed.filter((name) => FIXED.includes(name));
  if (fixed.length > 0) {
    throw new FoldwiseError("SETTING_INVALID", {
      problem: `${listed(fixed)} cannot change in a run that has begun, since its saved fits rest on them.`,
      remedy: "Leave that out, or start a new run; --from RUN/solution.json carries the solution over.",
    });
  }
  if (ledger.status() === "finished" && more === undefined) {
    if (label === undefined) observer.onProgress?.("This run has finished. Pass --time to give it more.");
    else {
      ledger.record({ type: "labelled", label });
      folder.writeJson(FILES.request, { ...saved, settings: { ...saved.settings, label } });
    }
    return writeReports(openRun(run));
  }
  requireFitted(folder);
  requireSameInputs(saved.inputs, await digestsOf(Object.keys(saved.inputs)));
  if (hasEnded && more === undefined && ledger.status() === "failed") {
    throw new FoldwiseError("RUN_FAILED", {
      problem: `${folder.root} ran to its end and failed.`,
      remedy: "Its report says why. Pass --time to try again, or start a new run.",
      exitCode: 1,
    });
  }

  const spent = ledger.now();
  const last = ledger.all("run_started").at(-1);
  const isExtension = hasEnded && more !== undefined;
  const total = isExtension
    ? spent + more
    : Math.max((last?.seconds ?? saved.seconds) + (more ?? 0), spent + LEAST_SECONDS);
  const clock = new Clock(total, startedAt - 1000 * spent, isExtension ? spent : (last?.origin ?? 0));

  const interventions = [
    { kind: isExtension ? "extension" : "resume", detail: `Resumed with ${duration(total - spent)} to go.` } as const,
    ...changed.map(
      (name) =>
        ({
          kind: "settings",
          detail: `${name} changed from ${JSON.stringify(before[name]) ?? "its default"} to ${JSON.stringify(settings[name])}.`,
        }) as const,
    ),
    ...hint.map((detail) => ({ kind: "note", detail }) as const),
  ];
  const result = await solveFolder({
    ...observer,
    folder: saved.folder,
    settings,
    clock,
    provider: providerFor(settings),
    kaggle: saved.kaggle,
    warnings: [],
    resumed: { folder, saved, interventions },
  });
  const shouldSubmit =
    saved.kaggle !== undefined && settings.submit && result.status === "finished" && !observer.signal?.aborted;
  return shouldSubmit ? submitRun(result.runDir, { ...observer, keepsFailure: true }) : result;
}
