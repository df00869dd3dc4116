import { appendFileSync, closeSync, fsyncSync, openSync, readFileSync, truncateSync } from "node:fs";
import type { z } from "zod";
import { FoldwiseError } from "./errors.js";

export function appendLine(file: string, value: unknown): void {
  appendFileSync(file, `${JSON.stringify(value)}\n`);
}

/** Returns once the file's lines are on the disk itself. */
export function flushLines(file: string): void {
  const descriptor = openSync(file, "a");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** The whole lines of a file. A last one with no end was torn by a kill or a full disk, and never counted. */
export function readLines<Schema extends z.ZodType>(file: string, schema: Schema): z.output<Schema>[] {
  const lines = readFileSync(file, "utf8").split("\n").slice(0, -1);
  return lines.map((line, index) => {
    try {
      return schema.parse(JSON.parse(line));
    } catch {
      throw new FoldwiseError("RUN_UNREADABLE", {
        problem: `Line ${index + 1} of ${file} is damaged, or was written by a newer Foldwise.`,
        remedy: "Restore the file from a copy, or upgrade Foldwise.",
      });
    }
  });
}

/** Cuts off a torn last line, so that more can be appended. */
export function mendLines(file: string): void {
  truncateSync(file, readFileSync(file).lastIndexOf("\n") + 1);
}
