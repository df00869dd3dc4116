import { readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { FoldwiseError } from "./errors.js";
import { FILES, type RunFolder } from "./run-folder.js";

const BEAT_SECONDS = 1;
const STALE_SECONDS = 10;

/** The process that is working in a run's folder, if one is. A killed one frees it at once, as a lock file would not. */
export function holderOf(folder: RunFolder): number | undefined {
  try {
    const path = folder.path(FILES.claim);
    const pid = Number(readFileSync(path, "utf8"));
    // The heartbeat tells the holder from a stranger that has since been given its number.
    return pid > 0 && Date.now() - statSync(path).mtimeMs < STALE_SECONDS * 1000 && process.kill(pid, 0)
      ? pid
      : undefined;
  } catch {
    return undefined;
  }
}

export function requireIdle(folder: RunFolder): void {
  const holder = holderOf(folder);
  if (holder !== undefined)
    throw new FoldwiseError("RUN_BUSY", {
      problem: `Process ${holder} is still working in ${folder.root}.`,
      remedy: "Wait for it, or stop it first.",
    });
}

/** Marks a folder as in use until the returned function is called. */
export function claim(folder: RunFolder): () => void {
  requireIdle(folder);
  const path = folder.path(FILES.claim);
  writeFileSync(path, String(process.pid));
  const beat = setInterval(
    () => statSync(path, { throwIfNoEntry: false }) && utimesSync(path, new Date(), new Date()),
    BEAT_SECONDS * 1000,
  ).unref();
  return () => {
    clearInterval(beat);
    rmSync(path, { force: true });
  };
}
