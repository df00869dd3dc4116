import { basename } from "node:path";
import { createLogUpdate } from "log-update";
import { count, duration, figure, oneLine, textTable } from "../core/format.js";
import { type EventOf, type LedgerEvent, STAGE_NAMES } from "../execution/events.js";
import type { Ledger } from "../execution/ledger.js";
import { ideaText, moveText, scoresOf, solutionText } from "../reporting/account.js";
import { differenceText } from "../training/comparison.js";
import { leaderboard } from "../training/leaderboard.js";

const MODELS_SHOWN = 6;
const BAR_WIDTH = 24;

/** The fits behind an idea or a move are told by its verdict, once there is one. */
function modelLine({ id, stage, outcome }: EventOf<"model_finished">): string | undefined {
  if (stage === "feature_engineering" || stage === "improve") return undefined;
  if (outcome.status === "scored") return `  ${id}: ${figure(outcome.score)}`;
  return `  ${id}: ${outcome.status === "pruned" ? "no gain on its first folds, so stopped" : outcome.message.slice(0, 160)}`;
}

/** One line for each event that a person would want in a log. */
export function plainLine(event: LedgerEvent): string | undefined {
  switch (event.type) {
    case "run_started":
      return `solving ${event.folder} in ${duration(event.seconds)}; workers: ${event.workers}`;
    case "task_set":
      return `metric: ${event.title}; folds: ${event.folds}`;
    case "stage_started":
      return `stage ${event.stage}${event.attempt > 1 ? `, attempt ${event.attempt}` : ""}`;
    case "model_finished":
      return modelLine(event);
    case "idea_judged":
      return `  ${ideaText(event)}`;
    case "own_work_measured":
      return event.gain ? `  ${event.name}: a gain of ${differenceText(event.gain)}` : undefined;
    case "submission_written":
      return `  on disk: ${figure(event.score)}, by ${solutionText(event)}`;
    case "warning":
      return `warning: ${event.message}`;
    case "submission_checked":
      return event.failures.length > 0 ? `warning: ${event.failures.join(" ")}` : undefined;
    case "notice":
      return event.message;
    case "search_step":
      return event.step.action === "start" ? undefined : `  ${moveText(event.step)}`;
    case "llm_called":
      return `  the LLM answered in ${duration(event.seconds)}, for ${count(event.usage.input + event.usage.output)} tokens`;
    case "proposal_refused":
      return `  refused ${event.subject}: ${event.message.slice(0, 160)}`;
    default:
      return undefined;
  }
}

function bar(share: number): string {
  const filled = Math.min(BAR_WIDTH, Math.round(BAR_WIDTH * share));
  return "█".repeat(filled) + "░".repeat(BAR_WIDTH - filled);
}

const isLive = (stream: NodeJS.WriteStream): boolean => stream.isTTY && process.env.TERM !== "dumb";

/** Shows a download: as a bar on a terminal, and otherwise as a line for each tenth. */
export function downloadBar(
  stream: NodeJS.WriteStream = process.stderr,
): (bytes: number, total: number | undefined) => void {
  const megabytes = (bytes: number) => (bytes / 1e6).toFixed(1);
  let shown = -1;
  return (bytes, total) => {
    const line = total
      ? `Downloading ${bar(bytes / total)} ${megabytes(bytes)} of ${megabytes(total)} MB`
      : `Downloading ${megabytes(bytes)} MB`;
    const step = Math.floor((total ? bytes / total : bytes / 1e9) * (isLive(stream) ? 1000 : 10));
    if (step !== shown) stream.write(isLive(stream) ? `${line}${bytes === total ? "\n" : "\r"}` : `${line}\n`);
    shown = step;
  };
}

/** A run that was given more time goes through its later stages again, so their ticks are from since it began them. */
function stageMarks(ledger: Ledger, busy: ReadonlySet<string | undefined>): string[] {
  const starts = ledger.all("stage_started");
  const origin = ledger.all("run_started").at(-1)?.origin ?? 0;
  const again = origin > 0 ? STAGE_NAMES.indexOf("train") : 0;
  return STAGE_NAMES.map((name, position) => {
    const finished = ledger
      .all("stage_finished")
      .findLast(({ stage, at }) => stage === name && (position < again || at > origin));
    const label = name.replace("_engineering", "s");
    if (finished) return `${finished.problems.length > 0 ? "!" : "✓"} ${label}`;
    const isActive = busy.has(name) || starts.findLast(({ at }) => at > origin)?.stage === name;
    return `${isActive ? "▸" : "·"} ${label}`;
  });
}

export function frame(ledger: Ledger, now: number): string {
  const started = ledger.all("run_started").at(-1);
  const task = ledger.all("task_set").at(-1);
  if (!started || !task) return "";

  const done = new Set(ledger.current("model_finished").map(({ id }) => id));
  const isOver = ledger.status() !== undefined;
  const running = ledger.current("model_started").filter(({ id, at }) => !isOver && at >= started.at && !done.has(id));
  const stages = stageMarks(ledger, new Set(running.map(({ stage }) => stage)));
  const models = leaderboard({ ledger });
  const best = scoresOf(ledger).submitted;

  return [
    `${oneLine(basename(started.folder))}  ${bar((now - started.origin) / (started.seconds - started.origin))}  ${duration(Math.max(0, started.seconds - now))} left`,
    stages.join("  "),
    "",
    `${task.title} on disk: ${best ? figure(best.score) : "none yet"}   models scored: ${models.length}`,
    textTable(
      models.slice(0, MODELS_SHOWN).map(({ id, score }) => [id, figure(score)]),
      "  ",
    ),
    running.length > 0 ? oneLine(`fitting: ${running.map(({ id }) => id).join(", ")}`) : "",
  ].join("\n");
}

/** Follows a run on standard error: redrawn in place on a terminal, as plain lines anywhere else. */
export function follow(ledger: Ledger, stream: NodeJS.WriteStream = process.stderr): void {
  if (!isLive(stream)) {
    ledger.listen((event) => {
      const line = plainLine(event);
      if (line) stream.write(`${event.at.toFixed(1).padStart(6)}s ${oneLine(line)}\n`);
    });
    return;
  }
  const update = createLogUpdate(stream, { showCursor: true });
  const timer = setInterval(() => update(frame(ledger, ledger.now())), 250).unref();
  ledger.listen((event) => {
    if (event.type === "warning" || event.type === "notice") {
      update.clear();
      stream.write(`${event.type === "warning" ? "Warning: " : ""}${oneLine(event.message)}\n`);
    }
    if (event.type !== "run_finished") return;
    clearInterval(timer);
    update(frame(ledger, event.at));
    update.done();
  });
}
