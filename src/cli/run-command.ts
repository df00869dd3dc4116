import { parseMetric } from "../competition/metrics.js";
import { startRun } from "../pipeline/start.js";
import { duration, figure, textTable } from "../reporting/format.js";
import type { RunResult } from "../reporting/results.js";
import { answer, type CommonFlags, progress, settingsFrom } from "./context.js";
import { follow } from "./display.js";

const EXIT_CODES = { finished: 0, failed: 1, interrupted: 130 };

function resultText({ task, cvScore, submission, report, seconds, status }: RunResult): string {
  const { title } = parseMetric(task.metric);
  const outcome = cvScore === null ? "No model was trained." : `Cross-validated ${title}: ${figure(cvScore)}`;
  const paths = [...(submission ? [["Submission:", submission]] : []), ["Report:", report]];
  return `\n${outcome} (${status} after ${duration(seconds)})\n${textTable(paths)}`;
}

export async function runCommand(competition: string | undefined, flags: CommonFlags): Promise<void> {
  const interruption = new AbortController();
  // npm passes on a Ctrl-C that the terminal has already sent, so a second signal must not cut the report short.
  const interrupt = () => interruption.abort();
  const onLedger: typeof follow = (ledger) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, interrupt);
    follow(ledger);
  };
  const settings = settingsFrom(flags);
  const result = await startRun({
    competition,
    settings,
    startedAt: 0,
    signal: interruption.signal,
    onProgress: progress,
    onLedger,
  });
  answer(flags, result, () => resultText(result));
  process.exitCode = EXIT_CODES[result.status];
}
