import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { uniq } from "es-toolkit/array";
import { FoldwiseError } from "../core/errors.js";
import { digestOf } from "../core/file-moves.js";
import { at } from "../core/lists.js";
import { FILES } from "../core/run-folder.js";
import { type Source, sourcesIn } from "../ensemble/prediction-sources.js";
import { shelfName } from "../ensemble/shelf.js";
import { openRun, type RunRecord } from "../reporting/record.js";
import { digestsOf, requestSchema, requireSameInputs, type SavedRequest } from "../settings/request.js";
import { parseSettings, type Settings } from "../settings/settings.js";

// What `blend` and `compare` need of finished runs.

export interface PastRun extends RunRecord {
  saved: SavedRequest;
  settings: Settings;
}

export function openPastRun(path: string): PastRun {
  const record = openRun(path);
  record.folder.require(FILES.outOfFold, "Finish it with `foldwise resume RUN`.");
  const saved = record.folder.readJson(FILES.request, requestSchema);
  return { ...record, saved, settings: parseSettings(saved.settings) };
}

/** By content, so that a copy of the data elsewhere is the same data. Outside rows are never validated or predicted. */
const tablesOf = ({ saved, settings }: PastRun): string[] =>
  Object.entries(saved.inputs).flatMap(([path, digest]) => (resolve(path) === settings.extraTrain ? [] : digest));

function difference(one: PastRun, other: PastRun): string | undefined {
  const within = (a: PastRun, b: PastRun) => tablesOf(a).every((digest) => tablesOf(b).includes(digest));
  const shapeOf = ({ competition: { rows } }: PastRun) => [rows.train - rows.outside, rows.test];
  // One of them may have left a side table out.
  if (!(within(one, other) || within(other, one)) || !isDeepStrictEqual(shapeOf(one), shapeOf(other)))
    return "other data";
  return isDeepStrictEqual(one.competition.task.targets, other.competition.task.targets) ? undefined : "another target";
}

export function requireSameData([first, ...others]: readonly PastRun[]): void {
  for (const other of others) {
    const what = first && difference(first, other);
    if (what)
      throw new FoldwiseError("RUNS_UNLIKE", {
        problem: `${other.folder.root} was made on ${what} than ${first.folder.root}.`,
        remedy: "Give only runs on the same train and test files, with the same target.",
      });
  }
}

/** The first of the runs whose files are still where they were. The labels are read from those. */
export async function withItsData(runs: readonly PastRun[]): Promise<PastRun> {
  const run = runs.find(({ saved }) => Object.keys(saved.inputs).every(existsSync)) ?? at(runs, 0);
  requireSameInputs(run.saved.inputs, await digestsOf(Object.keys(run.saved.inputs)));
  return run;
}

export async function haveSameFolds(runs: readonly PastRun[]): Promise<boolean> {
  const plans = runs.map(({ ledger, settings, competition }) => {
    const { parts, folds } = ledger.all("task_set").at(-1)?.plan ?? {};
    // A repeated split begins with the folds of a single one.
    return JSON.stringify([
      parts,
      Math.min(parts ?? 0, folds ?? 0),
      settings.seed,
      settings.validation,
      competition.validation.kind,
    ]);
  });
  const files = await Promise.all(
    runs.map(async ({ folder }) => (await digestOf(folder.path(FILES.folds), "sha256")).toString("hex")),
  );
  return uniq(files).length === 1 || uniq(plans).length === 1;
}

/** A run's models. Of a run of an earlier release, only the submitted ones were kept. */
export function sourcesOf({ folder, ledger, competition, settings }: PastRun): Source[] {
  const families = new Map(ledger.scoredModels().map(({ id, family }) => [shelfName(id), family]));
  const members = Object.keys(ledger.current("submission_written").at(-1)?.members ?? {});
  const tables = { oof: folder.path(FILES.outOfFold), test: folder.path(FILES.onTest) };
  const sources = existsSync(folder.path(FILES.shelf))
    ? sourcesIn(folder.path(FILES.shelf), competition.rows.test > 0)
    : members.map((name) => ({ name, ...tables, column: members.length > 1 ? name : "solution" }));
  return sources.map((source) => ({
    ...source,
    origin: settings.label ?? folder.name,
    family: families.get(source.name) ?? source.name,
  }));
}
