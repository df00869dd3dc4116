import type { Budget } from "../budget/budget.js";
import type { Competition } from "../competition/competition.js";
import type { Shape } from "../competition/shape.js";
import type { RunFolder } from "../core/run-folder.js";
import type { Dataset } from "../execution/dataset.js";
import type { Evaluator } from "../execution/evaluator.js";
import type { Ledger } from "../execution/ledger.js";
import type { Extra } from "../execution/python-environment.js";
import type { Loading } from "../execution/recipe.js";
import type { Scheduler } from "../execution/scheduler.js";
import type { Notebook } from "../knowledge/notebooks.js";
import type { Recipe } from "../knowledge/recipes.js";
import type { Settings } from "../settings/settings.js";

/** What it takes to fit and score a model. */
export interface FitContext {
  competition: Competition;
  shape: Shape;
  dataset: Dataset;
  scheduler: Scheduler;
  ledger: Ledger;
  budget: Budget;
}

/** One task, and the means of computing on it. */
export interface Context extends FitContext {
  settings: Settings;
  folder: RunFolder;
  evaluator: Evaluator;
  /** The installed packages, beyond the core ones, that a family needs. */
  extras: readonly Extra[];
  /** As many as a worker's memory holds. */
  cellsPerFit: number;
  loading: Loading;
  recipes: Promise<Recipe[]>;
  notebooks: Promise<Notebook[]>;
}
