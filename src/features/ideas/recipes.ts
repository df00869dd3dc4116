import { sortBy } from "../../core/lists.js";
import { matchRecipes } from "../../knowledge/match-recipes.js";
import type { Recipe } from "../../knowledge/recipes.js";
import { DATA, node } from "../../solution/graph.js";
import type { Idea } from "../idea.js";
import { idea, type Material } from "./standard.js";

/** The knowledge base's recipes, bound to the columns that matter most. */
export function recipeIdeas(
  recipes: readonly Recipe[],
  { competition, columns }: Material,
  prefix: string,
  most: number,
): Idea[] {
  const rank = new Map(columns.map(({ name }, position) => [name, position]));
  const ordered = sortBy(competition.profile.columns, ({ name }) => rank.get(name) ?? columns.length);
  return matchRecipes(recipes, ordered, most).map(({ source, hypothesis, type, params }, index) => {
    const name = `${prefix}_${index + 1}`;
    return idea(name, `${hypothesis} (from ${source})`, [node(name, type, [DATA.id], params)], { source });
  });
}
