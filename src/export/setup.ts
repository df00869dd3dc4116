import { gunzipSync } from "node:zlib";
import { mapValues } from "es-toolkit/object";
import type { Facts } from "../competition/facts.js";
import { at } from "../core/lists.js";
import type { Recipe, RecipeStep } from "../execution/recipe.js";
import { refitOfPart } from "../execution/scheduler.js";

const VALIDATES = 2;

/** The run's folds, and what it takes to make others like them. */
function splitOf({ setup }: Recipe, { rows, validation }: Facts) {
  const roles = gunzipSync(Buffer.from(setup.folds, "base64"));
  const folds = roles.length / rows.train;
  const validated = roles.reduce((total, role) => total + Number(role === VALIDATES), 0);
  const share = validated / folds / (rows.train - rows.outside);
  const parts = Math.max(2, Math.round(1 / share));
  return {
    folds,
    share,
    parts,
    isStratified: validation.kind === "stratified",
    gap: validation.gap ?? 0,
    stored: setup.folds,
  };
}

/** An earlier release's recipe names rows and columns by their places, and so suits no other files. */
const isByPlace = ({ setup }: Recipe): boolean => setup.testKeys === undefined;

/** All that the exported Python needs besides its own calls, which may leave out the params that `unshown` gives. */
export function setupOf(recipe: Recipe, facts: Facts, unshown: (step: RecipeStep) => object) {
  const { folds: _, ...setup } = recipe.setup;
  return {
    formatVersion: 1,
    ...setup,
    files: mapValues(setup.files, (file) => ({ ...file, ...(isByPlace(recipe) && { isPinned: true }) })),
    columns: recipe.columns ?? at(recipe.steps, 0).columns,
    metric: facts.task.metric.title,
    split: splitOf(recipe, facts),
    steps: recipe.steps.map((step) => ({ ...step, params: unshown(step) })),
    fits: mapValues(recipe.copies, (fits) => fits.map((fit) => ({ ...fit, ...refitOfPart(fit.part) }))),
  };
}
