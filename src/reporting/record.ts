import type { Competition } from "../competition/competition.js";
import type { Ledger } from "../execution/ledger.js";
import { FILES, type RunFolder } from "../run/artifacts.js";
import type { Clock } from "../run/clock.js";
import { inspectionOf } from "./inspection.js";
import type { RunResult } from "./results.js";

/** All that a report may draw on. */
export interface RunRecord {
  competition: Competition;
  ledger: Ledger;
  folder: RunFolder;
  clock: Clock;
}

export function resultOf({ competition, ledger, folder, clock }: RunRecord): RunResult {
  const last = ledger.current("submission_written").at(-1);
  return {
    ...inspectionOf(competition),
    warnings: ledger.warnings(),
    status: ledger.all("run_finished").at(-1)?.status ?? "interrupted",
    runDir: folder.root,
    submission: last ? folder.path(FILES.submission) : null,
    report: folder.path(FILES.report),
    seconds: Number(clock.now().toFixed(2)),
    firstSubmissionSeconds: ledger.all("submission_written")[0]?.at ?? null,
    cvScore: last?.score ?? null,
  };
}
