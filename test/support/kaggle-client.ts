import { join } from "node:path";
import { expect } from "vitest";
import { type KaggleOptions, openKaggle } from "../../src/kaggle/index.js";
import { scratchFolder } from "./folders.js";
import { type StandInCompetition, startKaggle } from "./kaggle-server.js";

export const SLUG = "harbour-delays";
export const FILES = {
  "train.csv": `id,tide,late\n${Array.from({ length: 3000 }, (_, id) => `${id},${Math.sin(id)},${id % 2}\n`).join("")}`,
  "test.csv": "id,tide\n3000,0.5\n",
  "sample_submission.csv": "id,late\n3000,0\n",
};

/** A stand-in with a small competition, a client that barely pauses between attempts, and a place for the data. */
export async function harbour(changes: Partial<StandInCompetition> = {}, patience: KaggleOptions["patience"] = {}) {
  const kaggle = await startKaggle({ slug: SLUG, files: FILES, ...changes });
  const warnings: string[] = [];
  const client = openKaggle({
    env: kaggle.env,
    onWarning: (message) => warnings.push(message),
    patience: { pauseMs: 1, ...patience },
  });
  return { kaggle, client, warnings, folder: join(scratchFolder(), SLUG) };
}

export const failure = (code: string, text: string) => ({ code, message: expect.stringContaining(text) });
