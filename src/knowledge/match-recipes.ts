import { createHash } from "node:crypto";
import { fillPlaceholders, type Recipe, type Slot } from "./recipes.js";

export interface RecipeColumn {
  name: string;
  kind: string;
}

export interface RecipeIdea {
  source: string;
  hypothesis: string;
  type: string;
  params: Record<string, unknown>;
}

/** The column that each slot stands for. */
type Binding = ReadonlyMap<string, string>;

const BINDINGS_A_RECIPE = 3;
const BEAM = 24;

/**
 * Binds recipes to `columns`, which come most informative first. Every recipe gets its best binding in before any
 * gets its second, and those that ask for columns by name go first, since they were written for data like this.
 */
export function matchRecipes(
  recipes: readonly Recipe[],
  columns: readonly RecipeColumn[],
  limit: number,
): RecipeIdea[] {
  const namesColumns = ({ slots }: Recipe) => Number(slots.some(({ pattern }) => pattern));
  const ordered = recipes.toSorted((a, b) => namesColumns(b) - namesColumns(a));
  const ideas = new Map<string, RecipeIdea>();
  for (let round = 0; round < BINDINGS_A_RECIPE; round++) {
    for (const recipe of ordered) {
      if (ideas.size >= limit) return [...ideas.values()];
      const binding = bestBindings(recipe.slots, columns)[round];
      if (!binding) continue;
      const idea = bind(recipe, binding);
      const key = JSON.stringify([idea.type, idea.params]);
      if (!ideas.has(key)) ideas.set(key, idea);
    }
  }
  return [...ideas.values()];
}

/** A beam search for the distinct columns with the lowest total rank, the choosiest slot first. */
function bestBindings(slots: readonly Slot[], columns: readonly RecipeColumn[]): Binding[] {
  const choices = slots.map((slot) => ({
    slot: slot.name,
    fitting: columns.filter(({ name, kind }) => kind === slot.kind && (slot.pattern?.test(name) ?? true)),
  }));
  let beam = [{ binding: new Map<string, string>(), cost: 0 }];
  for (const { slot, fitting } of choices.sort((a, b) => a.fitting.length - b.fitting.length)) {
    const candidates = fitting.slice(0, slots.length + BINDINGS_A_RECIPE);
    beam = beam
      .flatMap(({ binding, cost }) =>
        candidates
          .filter(({ name }) => ![...binding.values()].includes(name))
          .map((column) => ({
            binding: new Map(binding).set(slot, column.name),
            cost: cost + columns.indexOf(column),
          })),
      )
      .sort((a, b) => a.cost - b.cost)
      .slice(0, BEAM);
  }
  // a / b and b / a tell a tree the same thing, so each set of columns is tried once.
  const sets = beam.map(({ binding }) => JSON.stringify([...binding.values()].sort()));
  return beam.filter((_, at) => sets.indexOf(sets[at] ?? "") === at).map(({ binding }) => binding);
}

function bind({ source, hypothesis: template, slots, step }: Recipe, binding: Binding): RecipeIdea {
  const hypothesis = template.replace(/\$(\w+)/g, (text, slot: string) => binding.get(slot) ?? text);
  if ("operator" in step) {
    return {
      source,
      hypothesis,
      type: step.operator,
      params: fillPlaceholders(step.params, (slot) => binding.get(slot)),
    };
  }
  const expression = step.formula
    .map((part) => (typeof part === "string" ? part : `col(${JSON.stringify(binding.get(part.slot))})`))
    .join("");
  const columns = slots.map(({ name }) => binding.get(name)).join("_");
  const digest = createHash("sha256").update(expression).digest("hex").slice(0, 6);
  const name = `recipe_${columns.replace(/\W+/g, "_").slice(0, 40)}_${digest}`;
  return { source, hypothesis, type: "features.formula", params: { name, expression } };
}
