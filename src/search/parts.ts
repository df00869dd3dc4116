import type { Publisher } from "../ensemble/publisher.js";
import type { FeatureJudge } from "../features/feature-judge.js";
import type { Idea } from "../features/idea.js";
import type { Baseline } from "../training/baseline.js";
import type { Context } from "../training/context.js";
import type { Tuner } from "./tuner.js";

/** What the search needs of the modelling that came before it. */
export interface SearchParts {
  context: Context;
  baseline: Baseline;
  features: Pick<FeatureJudge, "base" | "sets">;
  firstIdeas: Promise<Idea[]>;
  publisher: Pick<Publisher, "current">;
  tuner: Tuner;
}
