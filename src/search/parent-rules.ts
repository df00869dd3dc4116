import { MOVE_CLASSES, type MoveClass } from "../execution/search-step.js";
import { familyOf } from "../families/index.js";
import type { Graph } from "../solution/graph.js";
import { modelOf } from "../solution/patches.js";
import type { Baseline } from "../training/baseline.js";

/** What the search may do from a parent. */
export interface ParentRules {
  /** The built-in author's moves. */
  classes: readonly MoveClass[];
  /** Whether other families' models are tried on its features. */
  lendsFeatures: boolean;
  /** Whether a draft that beats it has shown anything. */
  isRival: boolean;
}

const USUAL: ParentRules = { classes: MOVE_CLASSES, lendsFeatures: true, isRival: true };

/**
 * The baseline is there to try features on. A better version of it would still trail the others, what helps it reaches
 * them as a transfer, and most models beat it.
 */
const OF_BASELINE: ParentRules = {
  classes: ["features", "pruning", "model swap"],
  lendsFeatures: false,
  isRival: false,
};

/** A forecaster makes its own features. */
const OF_FORECASTER: ParentRules = { classes: ["parameters", "ensembling"], lendsFeatures: false, isRival: true };

export function rulesFor(parent: Graph, baseline: Baseline): ParentRules {
  if (familyOf(modelOf(parent)).isForecaster) return OF_FORECASTER;
  return baseline.is(modelOf(parent)) ? OF_BASELINE : USUAL;
}
