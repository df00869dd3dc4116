import { EXTERNAL_METRIC, parseMetric } from "../competition/metrics.js";
import { count, duration, figure, oneLine, percent, textTable } from "../core/format.js";
import type { Observer } from "../pipeline/solve.js";
import { startRun } from "../pipeline/start.js";
import { solutionText } from "../reporting/account.js";
import { nextStepsOf } from "../reporting/next-steps.js";
import { openRun } from "../reporting/record.js";
import type { RunResult } from "../reporting/results.js";
import { expectedText, kaggleText } from "../reporting/sections/opening.js";
import { splitLines } from "../reporting/sections/splits.js";
import { answer, type CommonFlags, progress, sourceOf } from "./context.js";
import { downloadBar, follow } from "./display.js";
import { finishOnSignal, INTERRUPTED_EXIT_CODE, interrupted } from "./signals.js";

const EXIT_CODES = { finished: 0, failed: 1, interrupted: INTERRUPTED_EXIT_CODE };
const MOST_WARNINGS = 8;

export function resultText({
  task,
  cvScore,
  naiveScore,
  baselineScore,
  solution,
  expectedScore,
  submission,
  forecastFile,
  intervalCoverage,
  splitScores,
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
  const rivals = [
    naiveScore !== null && `a constant scores ${figure(naiveScore)}`,
    baselineScore !== null && `the baseline scores ${figure(baselineScore)}`,
  ].filter(Boolean);
  const rows = [
    tokens.input > 0 && ["Tokens:", `${count(tokens.input)} in, ${count(tokens.output)} out`],
    submission && [task.testRows > 0 ? "Submission:" : "Out of fold:", submission],
    forecastFile && ["Forecast:", forecastFile],
    ["Report:", htmlReport],
    ["", report],
  ];
  const lines = [
    // They were shown as they arose, but a run's log scrolls them away.
    ...warnings.slice(0, MOST_WARNINGS).map((warning) => `Warning: ${oneLine(warning)}`),
    warnings.length > MOST_WARNINGS && `The report has ${warnings.length - MOST_WARNINGS} more warnings.`,
    `${outcome} (${status} after ${duration(seconds)})`,
    solution &&
      oneLine(`That is ${solutionText(solution)}.${rivals.length > 0 ? ` Against it, ${rivals.join(" and ")}.` : ""}`),
    expectedScore && expectedText(title, expectedScore, task.testRows),
    ...splitLines(splitScores).map(oneLine),
    intervalCoverage !== null && `Its intervals held ${percent(intervalCoverage, 1)} of the validation rows.`,
    kaggle && oneLine(kaggleText(kaggle)),
    textTable(rows.filter((row) => Array.isArray(row))),
  ];
  return `\n${lines.filter(Boolean).join("\n")}`;
}

/** The first thing to do that is a command. The reports have the rest. */
function nextCommand({ runDir }: RunResult): string {
  const step = nextStepsOf(openRun(runDir)).find(({ command }) => command !== undefined);
  return step ? `\n\n${step.text}\n  ${step.command}` : "";
}

/** Follows a run on the terminal, turns a signal into an early end, and prints the result. */
export async function attend(
  flags: CommonFlags,
  work: (observer: Observer & { signal: AbortSignal }) => Promise<RunResult>,
): Promise<void> {
  const onLedger: typeof follow = (ledger) => {
    finishOnSignal();
    follow(ledger);
  };
  const result = await work({ signal: interrupted, onProgress: progress, onDownload: downloadBar(), onLedger });
  answer(flags, result, () => resultText(result) + nextCommand(result));
  process.exitCode = EXIT_CODES[interrupted.aborted ? "interrupted" : result.status];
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
