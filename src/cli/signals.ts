import { isStartedByNpm } from "../core/command-line.js";

export const INTERRUPTED_EXIT_CODE = 130;
const PARENT_CHECK_MS = 200;

const interruption = new AbortController();
let hasWorkToSave = false;

function interrupt(): void {
  // npm passes on a Ctrl-C that the terminal has already sent, so a second signal must not cut the report short.
  if (interruption.signal.aborted) return;
  interruption.abort();
  if (hasWorkToSave) return;
  const message = "Interrupted before there was anything to keep.";
  process.stderr.write(`${message}\n`);
  if (process.argv.includes("--json"))
    process.stdout.write(`${JSON.stringify({ error: { code: "INTERRUPTED", message } })}\n`);
  process.exit(INTERRUPTED_EXIT_CODE);
}

/** From now on, a signal ends the process at once. It is called before the slow imports. */
export function handleSignals(): void {
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, interrupt);
  if (!isStartedByNpm()) return;
  // npm dies of a SIGHUP or a SIGKILL without passing it on.
  const npm = process.ppid;
  setInterval(() => process.ppid !== npm && interrupt(), PARENT_CHECK_MS).unref();
}

/** Fires on the first signal. */
export const interrupted: AbortSignal = interruption.signal;

/** From now on, a signal only fires `interrupted`, and whoever holds that ends the process by finishing. */
export function finishOnSignal(): void {
  hasWorkToSave = true;
}
