import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { z } from "zod";
import { FoldwiseError, isDiskFull, messageOf } from "./errors.js";

/** Where things are in a run's folder. */
export const FILES = {
  log: "info.log",
  events: "events.jsonl",
  result: "result.json",
  solution: "solution.json",
  schema: "schema.json",
  facts: "competition.json",
  kaggle: "submission/kaggle.json",
  model: "tune/model.joblib",
  submission: "submission/submission.csv",
  report: "reports/benchmark_report.md",
  page: "reports/report.html",
  safer: "submission/safer.csv",
  predictions: "predictions",
  outOfFold: "predictions/oof.csv",
  onTest: "predictions/test.csv",
  folds: "predictions/folds.csv",
  shelf: "predictions/models",
  forecast: "predictions/forecast.csv",
  recipe: "recipe.json",
  request: "request.json",
  checkpoints: "checkpoints.jsonl",
  iterations: "improve/iterations.jsonl",
  interventions: "interventions.jsonl",
  claim: "running.pid",
  cache: "cache",
  nodes: "cache/nodes",
} as const;

/** A side table, reduced to what `predict` needs of it. */
export const lookupFile = (index: number): string => `lookups/${index}.parquet`;

export const attemptPath = (stage: string, attempt: number, author: string, file: string): string =>
  join(stage, `attempt-${attempt}`, author, file);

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
      if (isDiskFull(error)) throw error;
      throw new FoldwiseError("ARTIFACTS_UNWRITABLE", {
        problem: `No run folder can be made in ${artifacts}: ${messageOf(error)}.`,
        remedy: "Pass --artifacts with a folder that you can write to.",
      });
    }
  }

  get name(): string {
    return basename(this.root);
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  /** As `path`, for a file that a command cannot do without. */
  require(
    name: string,
    remedy = "Pass the folder of a finished run, such as artifacts/<timestamp>. `foldwise runs` lists them.",
  ): string {
    if (existsSync(this.path(name))) return this.path(name);
    throw new FoldwiseError("RUN_NOT_FOUND", {
      problem: existsSync(this.root)
        ? `${this.root} is not a finished run: it has no ${name}.`
        : `${this.root} does not exist.`,
      remedy,
    });
  }

  holds(name: RegExp): boolean {
    return (
      statSync(this.root, { throwIfNoEntry: false })?.isDirectory() === true &&
      readdirSync(this.root, { recursive: true }).some((path) => name.test(String(path)))
    );
  }

  readJson<Schema extends z.ZodType>(name: string, schema: Schema): z.output<Schema> {
    const path = this.require(name);
    try {
      return schema.parse(JSON.parse(readFileSync(path, "utf8")));
    } catch {
      throw new FoldwiseError("RUN_UNREADABLE", {
        problem: `${path} is damaged, or was written by a newer Foldwise.`,
        remedy: "Restore it from a copy, or upgrade Foldwise.",
      });
    }
  }

  /** As `path`, with its folder made. */
  place(...parts: string[]): string {
    const path = this.path(...parts);
    mkdirSync(dirname(path), { recursive: true });
    return path;
  }

  /** A reader sees the old content or the new, never a part. */
  write(name: string, content: string): void {
    writeFileAtomic.sync(this.place(name), content);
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
