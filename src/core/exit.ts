import type { ChildProcess } from "node:child_process";

const pending = new Set<() => void>();
let isListening = false;

/** Runs `tidy` if the process exits before the returned function is called. It must not wait for anything. */
export function atExit(tidy: () => void): () => void {
  if (!isListening)
    process.once("exit", () => {
      for (const each of pending) each();
    });
  isListening = true;
  pending.add(tidy);
  return () => void pending.delete(tidy);
}

/** Sees to it that a child does not outlive this process. */
export function killedAtExit<Child extends ChildProcess>(child: Child): Child {
  child.once(
    "close",
    atExit(() => child.kill("SIGKILL")),
  );
  return child;
}
