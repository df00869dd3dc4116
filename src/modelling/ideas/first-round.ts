import { sortBy } from "../../run/lists.js";
import type { FeatureLab, Idea } from "../feature-lab.js";
import { stageEnd, type Workbench } from "../workbench.js";
import { arithmeticNode, screenPairs } from "./arithmetic.js";
import { historyIdeas } from "./history.js";
import { recipeIdeas } from "./recipes.js";
import { idea, type Material, standardIdeas } from "./standard.js";

const SCREENED_COLUMNS = 12;
const KEPT_PAIRS = 16;

export async function materialOf({ competition, shape }: Workbench, lab: FeatureLab): Promise<Material> {
  const baseline = await lab.baseline;
  const importance = new Map(Object.entries(baseline.status === "scored" ? baseline.importance : {}));
  return { competition, shape, columns: sortBy(lab.base.columns, ({ name }) => -(importance.get(name) ?? 0)) };
}

/** The built-in author's ideas. They wait for the baseline, which says which columns matter. */
export async function firstIdeas(bench: Workbench, lab: FeatureLab): Promise<Idea[]> {
  const material = await materialOf(bench, lab);
  const numbers = material.columns
    .filter(({ kind, distinct }) => kind === "number" && distinct > 2)
    .slice(0, SCREENED_COLUMNS);
  const deadline = stageEnd(bench, "feature_engineering");
  const pairs = lab.reference ? await screenPairs(bench, lab.base, numbers, "baseline", deadline) : [];
  const hypothesis = "Ratios and differences expose what axis-parallel splits miss.";
  const arithmetic =
    pairs.length > 0
      ? [idea("arithmetic", hypothesis, [arithmeticNode("arithmetic", numbers, pairs.slice(0, KEPT_PAIRS))])]
      : [];
  // A recipe that names its columns, or that the user chose, must not be what the clock cuts off.
  const recipes = await bench.recipes;
  const chosen = recipes.filter(
    ({ slots }) => bench.settings.knowledge !== undefined || slots.some(({ pattern }) => pattern),
  );
  const general = recipes.filter((recipe) => !chosen.includes(recipe));
  return [
    ...recipeIdeas(chosen, material, "recipe", 6),
    ...historyIdeas(material),
    ...standardIdeas(material).toSpliced(3, 0, ...arithmetic),
    ...recipeIdeas(general, material, "general_recipe", 4),
  ];
}
