import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { cacheFolder } from "../../src/core/paths.js";
import { type KnowledgeOptions, openKnowledge } from "../../src/knowledge/index.js";
import { scratchFolder } from "./folders.js";

const SHARED = cacheFolder();

/** Points FOLDWISE_CACHE at an empty folder for this test, borrowing only the named parts of the real one. */
export function scratchCache(...borrowed: ("python" | "models")[]): string {
  const cache = scratchFolder();
  mkdirSync(join(SHARED, "models"), { recursive: true });
  for (const name of readdirSync(SHARED)) {
    if (borrowed.some((part) => name.startsWith(part))) symlinkSync(join(SHARED, name), join(cache, name));
  }
  vi.stubEnv("FOLDWISE_CACHE", cache);
  onTestFinished(() => void vi.unstubAllEnvs());
  return cache;
}

/** Opens a knowledge base as a run would, until the current test ends. */
export async function open(options: Pick<KnowledgeOptions, "folders"> & Partial<KnowledgeOptions>) {
  const warnings: string[] = [];
  const onWarning = (message: string) => warnings.push(message);
  const base = await openKnowledge({
    download: false,
    interpreter: process.env.FOLDWISE_PYTHON,
    onWarning,
    ...options,
  });
  onTestFinished(() => base?.close());
  return { base, warnings };
}

export const notebook = (...cells: [kind: string, source: string][]): string =>
  JSON.stringify({
    nbformat: 4,
    cells: cells.map(([kind, source]) => ({
      cell_type: kind,
      source: source.split(/(?<=\n)/),
      outputs: [{ output_type: "stream", text: ["printed output"] }],
    })),
  });
