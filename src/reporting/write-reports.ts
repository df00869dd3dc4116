import { FILES } from "../core/run-folder.js";
import { htmlReport } from "./html/html-report.js";
import { markdownReport } from "./markdown-report.js";
import { type RunRecord, resultOf } from "./record.js";
import type { RunResult } from "./results.js";

const REFRESH_SECONDS = 8;

/** Brings every report, and result.json, up to date with the ledger. */
export function writeReports(record: RunRecord): RunResult {
  record.folder.write(FILES.report, markdownReport(record));
  record.folder.write(FILES.page, htmlReport(record));
  const result = resultOf(record);
  record.folder.writeJson(FILES.result, result);
  return result;
}

/** Rewrites the page while the run goes on. Until the run ends, the page reloads itself. */
export function keepReportsFresh(
  current: () => RunRecord,
  signal: AbortSignal,
  onError: (error: unknown) => void,
): void {
  const refresh = () => {
    try {
      current().folder.write(FILES.page, htmlReport(current(), REFRESH_SECONDS));
    } catch (error) {
      onError(error);
    }
  };
  const timer = setInterval(refresh, REFRESH_SECONDS * 1000).unref();
  signal.addEventListener("abort", () => clearInterval(timer));
}
