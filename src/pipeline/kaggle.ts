import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { FoldwiseError } from "../core/errors.js";
import { figure } from "../core/format.js";
import { FILES } from "../core/run-folder.js";
import { closed, codeOnly } from "../kaggle/refusals.js";
import { competitionSlug } from "../kaggle/slug.js";
import { openRun } from "../reporting/record.js";
import type { RunResult } from "../reporting/results.js";
import { writeReports } from "../reporting/write-reports.js";
import type { Observer } from "./solve.js";

interface Errand extends Pick<Observer, "onProgress" | "onDownload"> {
  signal?: AbortSignal | undefined;
}

/** A path that exists is always a local competition, and is never submitted unasked. */
export const kaggleSlugOf = (competition: string): string | undefined =>
  existsSync(competition) ? undefined : competitionSlug(competition);

export const downloadFolder = (slug: string): string => resolve("data", slug);

/** `refusal` is why Kaggle would not take a submission, which is said now rather than after the whole run. */
export async function download(slug: string, { onProgress, onDownload, signal }: Errand) {
  const { fetchCompetition, openKaggle } = await import("../kaggle/index.js");
  const folder = downloadFolder(slug);
  const warnings: string[] = [];
  try {
    const client = openKaggle({ env: process.env, onWarning: (message) => warnings.push(message) });
    const fetched = await fetchCompetition(client, slug, folder, { onProgress: onDownload, signal });
    onProgress?.(`${fetched.downloaded ? "Downloaded" : "Already have"} ${fetched.title} in ${folder}`);
    const shut = fetched.submissionsDisabled ? closed(slug) : undefined;
    const refusal = fetched.codeOnly ? codeOnly(slug) : shut;
    if (refusal)
      warnings.push(fetched.codeOnly ? refusal.message : `${refusal.problem} It is solved with a local score only.`);
    return { folder, refusal, warnings };
  } catch (error) {
    const mayBeTypo = error instanceof FoldwiseError && /CREDENTIALS_MISSING|UNKNOWN_COMPETITION/.test(error.code);
    throw mayBeTypo
      ? new FoldwiseError(error.code, {
          ...error,
          problem: `There is no folder "${slug}", so it is taken for a Kaggle competition. ${error.problem}`,
        })
      : error;
  }
}

export interface Sending extends Errand {
  /** Needed for a run on a local folder. */
  to?: string | undefined;
  /** Reports a refusal in the result rather than throwing it, since the run itself succeeded. */
  keepsFailure?: boolean;
}

/** Sends a run's submission, waits for its score and puts that in the run's reports. */
export async function submitRun(run: string, { to, keepsFailure, onProgress, signal }: Sending): Promise<RunResult> {
  const record = openRun(run);
  const { ledger, folder, competition } = record;
  const named =
    to ?? ledger.all("run_started")[0]?.kaggle ?? ledger.all("kaggle_submitted").at(-1)?.outcome.competition;
  const slug = named === undefined ? undefined : competitionSlug(named);
  if (slug === undefined) {
    throw new FoldwiseError("KAGGLE_NO_COMPETITION", {
      problem:
        named === undefined
          ? `${folder.root} solved a local folder, so it belongs to no Kaggle competition.`
          : `"${named}" is not a Kaggle competition's name.`,
      remedy: "Pass --competition with its slug or address.",
    });
  }
  const { openKaggle, submitFile } = await import("../kaggle/index.js");
  const { metric } = competition.task;
  const score = ledger.current("submission_written").at(-1)?.score;
  try {
    const client = openKaggle({ env: process.env, onWarning: (message) => onProgress?.(`Warning: ${message}`) });
    const { status, publicScore, place, teams } = await submitFile(client, slug, folder.path(FILES.submission), {
      recordFile: folder.place(FILES.kaggle),
      description: score === undefined ? undefined : `Cross-validated ${metric.title} ${figure(score)}`,
      higherIsBetter: metric.higherIsBetter,
      onProgress,
      signal,
    });
    ledger.record({ type: "kaggle_submitted", outcome: { competition: slug, status, publicScore, place, teams } });
  } catch (error) {
    const wasSent = error instanceof FoldwiseError && error.code === "KAGGLE_SUBMISSION_REJECTED";
    if (!wasSent && !(keepsFailure && (error instanceof FoldwiseError || signal?.aborted))) throw error;
    const message =
      error instanceof FoldwiseError
        ? error.message
        : "The wait was interrupted. Run `foldwise submit RUN`, which never sends a file twice.";
    ledger.record({
      type: "kaggle_submitted",
      outcome: { competition: slug, status: "failed", error: message, ...(wasSent && { wasSent }) },
    });
    if (!keepsFailure) {
      writeReports(record);
      throw error;
    }
  }
  return writeReports(record);
}
