import { existsSync } from "node:fs";
import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";
import { digestOf } from "../core/file-moves.js";

/** request.json: what a run was asked to do, so that `resume` can go on with it. It holds no key. */
export const requestSchema = z.object({
  formatVersion: z.literal(1),
  folder: z.string(),
  seconds: z.number(),
  kaggle: z.string().optional(),
  settings: z.record(z.string(), z.unknown()),
  /** The SHA-256 of every table that was read, by its path. */
  inputs: z.record(z.string(), z.string()),
});
export type SavedRequest = z.infer<typeof requestSchema>;

export async function digestsOf(paths: Iterable<string>): Promise<Record<string, string>> {
  const digest = async (path: string) =>
    [path, existsSync(path) ? (await digestOf(path, "sha256")).toString("hex") : "absent"] as const;
  return Object.fromEntries(await Promise.all([...paths].map(digest)));
}

/** The saved fits mean nothing for other data. */
export function requireSameInputs(saved: SavedRequest["inputs"], now: SavedRequest["inputs"]): void {
  const changed = [...new Set([...Object.keys(saved), ...Object.keys(now)])].filter(
    (path) => saved[path] !== now[path],
  );
  if (changed.length === 0) return;
  let how = "Changed";
  if (changed.every((path) => now[path] === "absent")) how = "No longer there";
  else if (changed.every((path) => !saved[path])) how = "New";
  throw new FoldwiseError("INPUT_CHANGED", {
    problem: `The data is not what this run began with. ${how}: ${changed.slice(0, 8).join(", ")}.`,
    remedy: "Put it back as it was, or start a new run; --from RUN/solution.json carries the solution over.",
  });
}
