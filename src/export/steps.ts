import { pickBy } from "es-toolkit/object";
import { oneLine } from "../core/format.js";
import { asset, fill } from "../core/templates.js";
import type { RecipeStep } from "../execution/recipe.js";
import { CATALOGUE } from "../families/index.js";
import type { GraphNode } from "../solution/graph.js";
import { pythonCall } from "./python-literal.js";

/** In characters of JSON. Past this, a list of columns or pairs only hides what a step does. */
const LONGEST_SHOWN = 240;

/** A formula's tree is for the runtime; the reader is shown its expression. */
const isShown = (name: string, value: unknown): boolean =>
  name !== "tree" && (typeof value === "string" || JSON.stringify(value ?? null).length <= LONGEST_SHOWN);

export const unshownParams = ({ params }: RecipeStep): object => pickBy(params, (value, name) => !isShown(name, value));

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);

function notesOn(step: RecipeStep, earlier: readonly RecipeStep[], written: readonly GraphNode[]): string[] {
  const expression = written.find(({ id }) => id === step.id)?.params.expression;
  const unshown = Object.keys(unshownParams(step)).filter((name) => name !== "tree");
  const notes = [
    !earlier.some(({ type }) => type === step.type) && CATALOGUE.get(step.type)?.description,
    expression,
    unshown.length > 0 && `The setup holds its ${unshown.map(snakeCase).join(" and ")}.`,
  ];
  return notes.filter((note) => typeof note === "string").map(oneLine);
}

/** The solution as calls of `pipeline.add`, in three parts. `written` is its graph before the params were lowered. */
export function stepsCode(steps: readonly RecipeStep[], written: readonly GraphNode[], indent = "") {
  const code = (kinds: readonly string[]) => {
    const own = steps.filter(({ type }) => kinds.some((kind) => type.startsWith(`${kind}.`)));
    const calls = own.map((step, index) => {
      const shown = Object.entries(step.params).filter(([name, value]) => isShown(name, value));
      const named = Object.fromEntries(shown.map(([name, value]) => [snakeCase(name), value]));
      const call = pythonCall("pipeline.add", [step.id, step.type, step.inputs], named, indent);
      return { notes: notesOn(step, own.slice(0, index), written), call };
    });
    return fill(asset("export/steps.py.hbs"), { calls, indent }).trimEnd();
  };
  return { features: code(["data", "features"]), models: code(["model"]), blend: code(["ensemble", "submit"]) };
}
