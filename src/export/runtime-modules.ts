import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { RUNTIME_FOLDER } from "../core/paths.js";
import type { Recipe, RecipeStep } from "../execution/recipe.js";
import { familyName, isModel } from "../solution/graph.js";

export const RUNTIME = "foldwise_runtime";
/** The distribution that each import needs, where their names differ. */
const DISTRIBUTIONS: Record<string, string[]> = {
  chronos: ["chronos-forecasting"],
  huggingface_hub: ["huggingface-hub"],
  sklearn: ["scikit-learn"],
  xgboost: ["xgboost", "xgboost-cpu"],
};

const read = (path: string): string => readFileSync(join(RUNTIME_FOLDER, path), "utf8");

/** The files of the runtime that some operators and `more` modules need, by path, found by following their imports. */
export function runtimeModules(steps: readonly RecipeStep[], more: readonly string[]): Map<string, string> {
  const modules = new Map<string, string>();
  const add = (path: string): void => {
    if (modules.has(path)) return;
    modules.set(path, read(path));
    add(posix.join(posix.dirname(path), "__init__.py"));
    for (const [, module = "", names = ""] of read(path).matchAll(
      /^from (foldwise_runtime[\w.]*) import ([\w, ]*)/gm,
    )) {
      for (const name of ["", ...names.split(", ")]) addModule(posix.join(module.replaceAll(".", "/"), name));
    }
  };
  const addModule = (stem: string): void => {
    const inside = (name: string) => existsSync(join(RUNTIME_FOLDER, name));
    // The sandbox's files import one another by relative names, and it needs them all.
    if (stem.endsWith("/sandbox"))
      for (const name of readdirSync(join(RUNTIME_FOLDER, stem)).filter((each) => each.endsWith(".py")))
        add(`${stem}/${name}`);
    else if (/^\w[\w/]*$/.test(stem) && inside(`${stem}.py`)) add(`${stem}.py`);
  };
  const registry = new Map(
    [...read(`${RUNTIME}/operators.py`).matchAll(/"([\w.]+)": "([\w.]+):/g)].map(([, type, module = ""]) => [
      type,
      module,
    ]),
  );
  const moduleOf = (type: string) =>
    isModel({ type }) ? `models.${familyName({ type })}` : (registry.get(type) ?? []);
  for (const module of [...more, ...steps.flatMap(({ type }) => moduleOf(type))])
    addModule(`${RUNTIME}/${module.replaceAll(".", "/")}`);
  return modules;
}

/** The top-level names that some modules, and the code in some steps, import. */
export function importsOf(modules: ReadonlyMap<string, string>, steps: readonly RecipeStep[]): string[] {
  const sources = [...modules.values(), ...steps.map(({ params }) => String(params.code ?? ""))];
  return sources.flatMap((source) => [...source.matchAll(/^\s*(?:from|import) (\w+)/gm)].map(([, name = ""]) => name));
}

/** The pinned lines for the packages that provide some imports. A version that the model was `saved` with stands. */
export function requirementsOf(imported: readonly string[], saved: Recipe["libraries"] = {}): string {
  const pins = ["core", "dev", "torch", "deep", "chronos"].flatMap((name) =>
    read(`requirements/${name}.txt`).split("\n"),
  );
  const wanted = new Set(imported.flatMap((name) => (name === "lightgbm" ? [name, "sklearn"] : name)));
  const lines = [...wanted].flatMap((name) =>
    (DISTRIBUTIONS[name] ?? [name]).flatMap((distribution) => {
      const own = pins.filter((line) => line.startsWith(`${distribution}==`));
      const platform = (line: string) => /sys_platform [!=]= '\w+'/.exec(line) ?? [];
      return name in saved
        ? own.map((line) => [`${distribution}==${saved[name]}`, ...platform(line)].join(" ; "))
        : own;
    }),
  );
  return `${[...new Set(lines)].sort().join("\n")}\n`;
}
