import { EXTERNAL_METRIC, parseMetric } from "../competition/metrics.js";
import type { Observer } from "../pipeline/solve.js";
import { startRun } from "../pipeline/start.js";
import { count, duration, figure, oneLine, textTable } from "../reporting/format.js";
import type { RunResult } from "../reporting/results.js";
import { expectedText, kaggleText } from "../reporting/sections/opening.js";
import { answer, type CommonFlags, progress, sourceOf } from "./context.js";
import { downloadBar, follow } from "./display.js";

const EXIT_CODES = { finished: 0, failed: 1, interrupted: 130 };
const MOST_WARNINGS = 8;

export function resultText({
  task,
  cvScore,
  expectedScore,
  submission,
  htmlReport,
  report,
  seconds,
  status,
  tokens,
  kaggle,
  warnings,
}: RunResult): string {
  const title = task.metric === EXTERNAL_METRIC ? "score by the evaluator" : parseMetric(task.metric).title;
  const outcome = cvScore === null ? "No model was trained." : `Cross-validated ${title}: ${figure(cvScore)}`;
  const rows = [
    tokens.input > 0 && ["Tokens:", `${count(tokens.input)} in, ${count(tokens.output)} out`],
    submission && ["Submission:", submission],
    ["Report:", htmlReport],
    ["", report],
  ];
  const lines = [
    // They were shown as they arose, but a run's log scrolls them away.
    ...warnings.slice(0, MOST_WARNINGS).map((warning) => `Warning: ${oneLine(warning)}`),
    warnings.length > MOST_WARNINGS && `The report has ${warnings.length - MOST_WARNINGS} more warnings.`,
    `${outcome} (${status} after ${duration(seconds)})`,
    expectedScore && expectedText(title, expectedScore),
    kaggle && oneLine(kaggleText(kaggle)),
    textTable(rows.filter((row) => Array.isArray(row))),
  ];
  return `\n${lines.filter(Boolean).join("\n")}`;
}

/** Follows a run on the terminal, turns Ctrl-C into an early end, and prints the result. */
export async function attend(
  flags: CommonFlags,
  work: (observer: Observer & { signal: AbortSignal }) => Promise<RunResult>,
): Promise<void> {
  const interruption = new AbortController();
  // npm passes on a Ctrl-C that the terminal has already sent, so a second signal must not cut the report short.
  const interrupt = () => interruption.abort();
  const onLedger: typeof follow = (ledger) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, interrupt);
    follow(ledger);
  };
  const result = await work({ signal: interruption.signal, onProgress: progress, onDownload: downloadBar(), onLedger });
  answer(flags, result, () => resultText(result));
  process.exitCode = EXIT_CODES[result.status];
}

export async function runCommand(
  competition: string | undefined,
  { dryRun, ...flags }: CommonFlags & { dryRun?: boolean },
): Promise<void> {
  const source = sourceOf(flags);
  if (!dryRun) return attend(flags, (observer) => startRun({ competition, source, startedAt: 0, ...observer }));
  const { value, text } = await (await import("../pipeline/dry-run.js")).dryRun(competition, source);
  answer(flags, value, () => text);
}
