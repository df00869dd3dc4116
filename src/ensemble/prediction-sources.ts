import { readdirSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { FoldwiseError } from "../core/errors.js";
import type { StoredFiles } from "../execution/jobs.js";

/** A model that is known only by its predictions. */
export interface Source extends StoredFiles {
  /** The name of its folder, or of its run. */
  origin: string;
  name: string;
  /** Where a run made it: its family there. */
  family?: string | undefined;
}

export const unfitPredictions = (problem: string): FoldwiseError =>
  new FoldwiseError("PREDICTIONS_UNFIT", {
    problem,
    remedy:
      "Each model needs NAME.oof.csv with train's ids and NAME.test.csv with test's, both laid out as the sample submission; or .npy files in the rows' order.",
  });

const FILE = /^(.+)\.(oof|test)\.(csv|npy)$/i;

/** The models in a folder of NAME.oof.csv and NAME.test.csv. */
export function sourcesIn(folder: string, hasTest: boolean, origin = basename(resolve(folder))): Source[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) throw unfitPredictions(`${folder} is not a folder.`);
  const models = new Map<string, Partial<StoredFiles>>();
  for (const file of readdirSync(folder).sort()) {
    const [, name, side] = FILE.exec(file) ?? [];
    if (name && side) models.set(name, { [side.toLowerCase()]: join(folder, file), ...models.get(name) });
  }
  if (models.size === 0) throw unfitPredictions(`${folder} holds no predictions.`);
  return [...models].map(([name, { oof, test }]) => {
    if (!oof || (hasTest && !test))
      throw unfitPredictions(`${oof ?? test} has no ${name}.${oof ? "test" : "oof"}.csv beside it.`);
    return { origin, name, oof, test };
  });
}
