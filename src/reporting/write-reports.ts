import { FILES } from "../run/artifacts.js";
import { markdownReport } from "./markdown-report.js";
import { type RunRecord, resultOf } from "./record.js";
import type { RunResult } from "./results.js";

/** Brings every report, and result.json, up to date with the ledger. */
export function writeReports(record: RunRecord): RunResult {
  record.folder.write(FILES.report, markdownReport(record));
  const result = resultOf(record);
  record.folder.writeJson(FILES.result, result);
  return result;
}
