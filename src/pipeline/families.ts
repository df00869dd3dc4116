import { FoldwiseError } from "../core/errors.js";
import { listed } from "../core/lists.js";
import { FAMILY_NAMES } from "../families/index.js";
import type { Settings } from "../settings/settings.js";

export function requireFamilies({ models = [] }: Settings): void {
  const unknown = models.filter((name) => !FAMILY_NAMES.includes(name));
  if (unknown.length === 0) return;
  throw new FoldwiseError("SETTING_INVALID", {
    problem: `--models, or "models" in the settings, names ${listed(unknown)}, which is no model family.`,
    remedy: `The families are: ${FAMILY_NAMES.join(", ")}.`,
  });
}
