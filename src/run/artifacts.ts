import { mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { FoldwiseError, messageOf } from "./errors.js";

/** Where things are in a run's folder. */
export const FILES = {
  log: "info.log",
  events: "events.jsonl",
  result: "result.json",
  solution: "solution.json",
  schema: "schema.json",
  model: "tune/model.joblib",
  submission: "submission/submission.csv",
  report: "reports/benchmark_report.md",
  cache: "cache",
} as const;

export class RunFolder {
  constructor(readonly root: string) {}

  /** A new folder named for the moment. Runs that start in the same second get a suffix. */
  static create(artifacts: string): RunFolder {
    const stamp = new Date().toISOString().slice(0, 19).replaceAll(":", "-");
    try {
      mkdirSync(artifacts, { recursive: true });
      for (let copy = 1; ; copy++) {
        const root = resolve(artifacts, copy === 1 ? stamp : `${stamp}-${copy}`);
        if (madeAnew(root)) return new RunFolder(root);
      }
    } catch (error) {
      throw new FoldwiseError("ARTIFACTS_UNWRITABLE", {
        problem: `No run folder can be made in ${artifacts}: ${messageOf(error)}.`,
        remedy: "Pass --artifacts with a folder that you can write to.",
      });
    }
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  /** As `path`, with its folder made. */
  place(...parts: string[]): string {
    const path = this.path(...parts);
    mkdirSync(dirname(path), { recursive: true });
    return path;
  }

  /** A reader sees the old content or the new, never a part. */
  write(name: string, content: string): void {
    writeFileAtomic.sync(this.place(name), content, { fsync: name === FILES.submission });
  }

  writeJson(name: string, value: unknown): void {
    this.write(name, `${JSON.stringify(value, null, 2)}\n`);
  }
}

function madeAnew(path: string): boolean {
  try {
    mkdirSync(path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}
