import { statSync } from "node:fs";
import { FoldwiseError } from "../core/errors.js";
import { sourcesIn } from "../ensemble/prediction-sources.js";
import type { Settings } from "../settings/settings.js";

export const OWN_WORK = ["features", "model", "predictions"] as const;

/** So that a slip in a name is found before anything is read or fitted. */
export function requireOwnWork(settings: Settings): void {
  for (const folder of settings.predictions ?? []) sourcesIn(folder, false);
  for (const flag of ["features", "model"] as const) {
    const absent = settings[flag]?.find((path) => !statSync(path, { throwIfNoEntry: false })?.isFile());
    if (absent !== undefined)
      throw new FoldwiseError("FILE_NOT_FOUND", {
        problem: `--${flag} is ${absent}, which is not a file.`,
        remedy:
          flag === "model"
            ? "Give a Python file that defines fit and predict. --models chooses among the built-in families."
            : "Give a Python file that defines build(train_df, target_df, ctx).",
      });
  }
}
