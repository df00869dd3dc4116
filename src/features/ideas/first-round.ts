import { combinations, uniqBy } from "es-toolkit/array";
import { at, sortBy } from "../../core/lists.js";
import { node } from "../../solution/graph.js";
import { ARITHMETIC } from "../../solution/operators/row-features.js";
import { BASELINE_ID, type Baseline } from "../../training/baseline.js";
import type { Context } from "../../training/context.js";
import { areTablesBehind, REACH } from "../../training/forecasting.js";
import type { BaseFeatures } from "../base-features.js";
import type { Idea } from "../idea.js";
import { alikeNumbers } from "./alike-numbers.js";
import { historyIdeas } from "./history.js";
import { neighbourIdeas } from "./neighbours.js";
import { notebookIdeas } from "./notebooks.js";
import { recipeIdeas } from "./recipes.js";
import { relatedIdeas } from "./related.js";
import { type Screen, screenOf } from "./screening.js";
import { idea, type Material, sourcesOf, standardIdeas } from "./standard.js";

const SCREENED_COLUMNS = 12;
const KEPT_PAIRS = 16;

const pressing = (each: Idea): Idea => ({ ...each, isPressing: true });

async function materialOf({ competition, shape }: Context, base: BaseFeatures, baseline: Baseline): Promise<Material> {
  const outcome = await baseline.outcome;
  const importance = new Map(Object.entries(outcome?.status === "scored" ? outcome.importance : {}));
  return { competition, shape, columns: sortBy(base.columns, ({ name }) => -(importance.get(name) ?? 0)) };
}

/** Of the pairs of leading numbers and of alike ones, those that best explain what the baseline gets wrong. */
async function screenedArithmetic({ competition, columns }: Material, screen: Screen): Promise<Idea[]> {
  const numbers = columns.filter(({ kind, distinct }) => kind === "number" && distinct > 2);
  const names = numbers.map(({ name }) => name);
  const leading = combinations(names.slice(0, SCREENED_COLUMNS), 2).flatMap((pair) =>
    ARITHMETIC.map((op) => ({ left: at(pair, 0), op, right: at(pair, 1) })),
  );
  const gaps = alikeNumbers(competition.samples, names).flatMap(([left, right]) =>
    (["-", "/"] as const).map((op) => ({ left, op, right })),
  );
  const pairs = uniqBy([...leading, ...gaps], (pair) => JSON.stringify(pair));
  const arithmetic = (chosen: Readonly<typeof pairs>) =>
    node("arithmetic", "features.arithmetic", sourcesOf(numbers), { pairs: chosen });
  const ranked = (await screen(pairs, arithmetic)).map(({ item }) => item);
  const distinct = uniqBy(ranked, ({ left, right }) => JSON.stringify([left, right]));
  return distinct.length > 0
    ? [
        idea("arithmetic", "Ratios and differences expose what axis-parallel splits miss.", [
          arithmetic(distinct.slice(0, KEPT_PAIRS)),
        ]),
      ]
    : [];
}

/** The built-in author's ideas. They wait for the baseline, which says which columns matter. */
export async function firstIdeas(context: Context, base: BaseFeatures, baseline: Baseline): Promise<Idea[]> {
  const material = await materialOf(context, base, baseline);
  if (areTablesBehind(context, REACH.ofFeatures)) return [];
  const screen: Screen = baseline.scored
    ? screenOf(context, base.nodes, BASELINE_ID, context.budget.during("ideas"))
    : async () => [];
  const [arithmetic, neighbours, fromNotebooks] = await Promise.all([
    screenedArithmetic(material, screen),
    neighbourIdeas(material, screen),
    notebookIdeas(context),
  ]);
  // A recipe that names its columns, or that the user chose, must not be what the clock cuts off.
  const recipes = await context.recipes;
  const chosen = recipes.filter(
    ({ slots }) => context.settings.knowledge !== undefined || slots.some(({ pattern }) => pattern),
  );
  const general = recipes.filter((recipe) => !chosen.includes(recipe));
  return [
    ...recipeIdeas(chosen, material, "recipe", 6),
    ...relatedIdeas(material).map(pressing),
    ...fromNotebooks,
    ...historyIdeas(material).map(pressing),
    ...neighbours.map(pressing),
    // Keyword columns are named after words in the cells, and a column's name may reach a prompt.
    ...standardIdeas(material)
      .toSpliced(3, 0, ...arithmetic)
      .filter(({ name }) => name !== "keywords" || !context.settings.private),
    ...recipeIdeas(general, material, "general_recipe", 4),
  ];
}
