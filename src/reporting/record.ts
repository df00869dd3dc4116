import { resolve } from "node:path";
import { type Facts, factsSchema } from "../competition/facts.js";
import { FoldwiseError } from "../core/errors.js";
import { figure } from "../core/format.js";
import { FILES, RunFolder } from "../core/run-folder.js";
import type { EventOf } from "../execution/events.js";
import { Ledger } from "../execution/ledger.js";
import { wasTested } from "../execution/search-step.js";
import { addUsage, NO_USAGE, type Usage } from "../llm/usage.js";
import { saferOf, scoresOf } from "./account.js";
import { inspectionOf } from "./inspection.js";
import type { RunResult } from "./results.js";

/** All that a report may draw on. */
export interface RunRecord {
  competition: Facts;
  ledger: Ledger;
  folder: RunFolder;
}

/** A run as its folder holds it, wherever that has been moved. */
export function openRun(path: string): RunRecord {
  const folder = new RunFolder(resolve(path));
  return {
    competition: folder.readJson(FILES.facts, factsSchema),
    ledger: new Ledger(folder.require(FILES.events)),
    folder,
  };
}

/** The run as `predict` and `export` know it. */
export const asSaved = (record: RunRecord): RunRecord => ({ ...record, ledger: record.ledger.withoutStored() });

export function storedWarnings(folder: RunFolder): string[] {
  const written = new Ledger(folder.path(FILES.events)).current("submission_written");
  const [last, saved] = [written.at(-1), written.findLast(({ hasStored }) => !hasStored)];
  if (!last?.hasStored || !saved) return [];
  return [
    `The submission holds predictions from --predictions, which cannot be made again. This is the best blend without them: it scores ${figure(saved.score)} out of fold, against ${figure(last.score)}.`,
  ];
}

/** For a command that needs a run's models, and not just their predictions. */
export function requireFitted(folder: RunFolder): void {
  const [blended] = new Ledger(folder.path(FILES.events)).all("runs_blended");
  if (blended)
    throw new FoldwiseError("RUN_IS_BLEND", {
      problem: `${folder.root} is a blend of stored predictions, and holds no model.`,
      remedy: `Use one of the runs that it blends: ${blended.sources.slice(0, 5).join(", ")}.`,
    });
}

export function usageOf({ ledger }: RunRecord, stage?: string): Usage {
  const calls = ledger.all("llm_called").filter((call) => stage === undefined || call.stage === stage);
  return calls.map(({ usage }) => usage).reduce(addUsage, NO_USAGE);
}

type OfSubmission =
  "score_appraised" | "solution_explained" | "coverage_measured" | "forecast_charted" | "entities_measured";

/** The latest event of a type that is about the submission on disk. */
function ofSubmission<Type extends OfSubmission>({ ledger }: RunRecord, type: Type): EventOf<Type> | undefined {
  const score = ledger.current("submission_written").at(-1)?.score;
  return ledger.current(type).findLast((event) => (event as EventOf<OfSubmission>).cvScore === score);
}

export const estimateOf = (record: RunRecord) => ofSubmission(record, "score_appraised");
export const explanationOf = (record: RunRecord) => ofSubmission(asSaved(record), "solution_explained")?.explanation;
export const coverageOf = (record: RunRecord) => ofSubmission(record, "coverage_measured")?.coverage;
export const outlookOf = (record: RunRecord) => ofSubmission(record, "forecast_charted")?.outlook;

export function splitScoresOf(record: RunRecord): RunResult["splitScores"] {
  const [splits, entities] = [
    record.ledger.current("other_splits_measured").at(-1),
    ofSubmission(record, "entities_measured"),
  ];
  if (!splits && !entities) return null;
  return {
    baselineByTime: splits?.byTime ?? null,
    baselineOnRandomFolds: splits?.random ?? null,
    baselineOnNewEntities: splits?.unseen ?? null,
    entities: entities ? { column: entities.entity, known: entities.known, new: entities.unseen } : null,
  };
}

export function searchTally({ ledger }: RunRecord): RunResult["search"] {
  const tested = ledger.current("search_step").filter(({ step }) => wasTested(step));
  return { proposed: tested.length, accepted: tested.filter(({ step }) => step.verdict === "accepted").length };
}

export function resultOf(record: RunRecord): RunResult {
  const { competition, ledger, folder } = record;
  const { naive, baseline, submitted: last } = scoresOf(ledger);
  return {
    ...inspectionOf(competition),
    warnings: ledger.warnings(),
    status: ledger.status() ?? "interrupted",
    runDir: folder.root,
    label: ledger.all("labelled").at(-1)?.label ?? null,
    submission: last ? folder.path(FILES.submission) : null,
    forecastFile: last && competition.validation.forecast ? folder.path(FILES.forecast) : null,
    intervalCoverage: coverageOf(record)?.held ?? null,
    report: folder.path(FILES.report),
    seconds: Number(ledger.now().toFixed(2)),
    firstSubmissionSeconds: ledger.all("submission_written")[0]?.at ?? null,
    cvScore: last?.score ?? null,
    naiveScore: naive ?? null,
    baselineScore: baseline ?? null,
    solution: last ? { method: last.method, members: last.members } : null,
    expectedScore: estimateOf(record)?.interval ?? null,
    splitScores: splitScoresOf(record),
    saferSubmission: saferOf(ledger) ? folder.path(FILES.safer) : null,
    htmlReport: folder.path(FILES.page),
    search: searchTally(record),
    tokens: usageOf(record),
    kaggle: ledger.all("kaggle_submitted").at(-1)?.outcome ?? null,
  };
}
