import { copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { commandFor } from "../core/command-line.js";
import { FoldwiseError } from "../core/errors.js";
import { FILES, RunFolder } from "../core/run-folder.js";
import { asset, fill } from "../core/templates.js";
import { type Recipe, recipeSchema } from "../execution/recipe.js";
import { asSaved, openRun, type RunRecord, requireFitted, storedWarnings } from "../reporting/record.js";
import { headline } from "../reporting/sections/opening.js";
import { savedSolution } from "../solution/saved.js";
import { notebookOf } from "./notebook.js";
import { DEFAULT_NAME, packageOf } from "./package/package.js";
import { importsOf, requirementsOf, runtimeModules } from "./runtime-modules.js";
import { setupOf } from "./setup.js";
import { stepsCode, unshownParams } from "./steps.js";

const BODY = " ".repeat(4);

/** The script, the notebook and what they need, by path. */
function retrainingFiles(record: RunRecord, recipe: Recipe): Map<string, string> {
  const { folder, competition: facts } = record;
  const { steps } = recipe;
  const readsWorkbook = Object.values(recipe.setup.files).some(({ sheet }) => sheet !== undefined);
  const modules = runtimeModules(steps, ["exported.standalone", ...(readsWorkbook ? ["workbook"] : [])]);
  const { nodes } = folder.readJson(FILES.solution, savedSolution);
  const parts = {
    facts,
    modules,
    headline: headline(record),
    sql: `${recipe.sql.join(";\n\n")};\n`,
    setup: setupOf(recipe, facts, unshownParams),
    requirements: requirementsOf(importsOf(modules, steps), recipe.libraries),
  };
  return new Map([
    ["solution.py", fill(asset("export/solution.py.hbs"), { ...parts, ...stepsCode(steps, nodes, BODY) })],
    ["solution.ipynb", notebookOf({ ...parts, code: stepsCode(steps, nodes) })],
    ["requirements.txt", parts.requirements],
    ["load.sql", parts.sql],
    ["setup.json", `${JSON.stringify(parts.setup, null, 2)}\n`],
    [FILES.solution, readFileSync(folder.path(FILES.solution), "utf8")],
    ...modules,
  ]);
}

/** Writes a script and a notebook that retrain a run's solution, and a package of it. Gives the names of the files. */
export function exportRun(
  run: string,
  out: string,
  name = DEFAULT_NAME,
): { out: string; files: string[]; warnings: string[] } {
  const record = asSaved(openRun(run));
  requireFitted(record.folder);
  record.folder.require(FILES.recipe, `Finish the run first: ${commandFor("resume", record.folder.root)}`);
  const recipe = record.folder.readJson(FILES.recipe, recipeSchema);
  const target = new RunFolder(resolve(out));
  if (existsSync(target.root) && readdirSync(target.root).length > 0) {
    throw new FoldwiseError("EXPORT_FOLDER_TAKEN", {
      problem: `${target.root} is not empty, and an export would overwrite what you may have edited.`,
      remedy: "Pass --out with a new folder.",
    });
  }

  const inPackage = (files: Map<string, string>) =>
    [...files].map(([path, value]) => [`package/${path}`, value] as const);
  const packaged = packageOf(name, record, recipe);
  const texts = new Map([...retrainingFiles(record, recipe), ...inPackage(packaged.texts)]);
  const copies = new Map(inPackage(packaged.copies));
  for (const [path, content] of texts) target.write(path, content);
  for (const [path, source] of copies) copyFileSync(source, target.place(path));
  return { out: target.root, files: [...texts.keys(), ...copies.keys()], warnings: storedWarnings(record.folder) };
}
