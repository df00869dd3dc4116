import { existsSync, readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { commandFor } from "../core/command-line.js";
import { FoldwiseError } from "../core/errors.js";
import { FILES, RunFolder } from "../core/run-folder.js";
import { asset, fill } from "../core/templates.js";
import { type RecipeStep, recipeSchema } from "../execution/recipe.js";
import { roundsOfPart } from "../execution/scheduler.js";
import { CATALOGUE } from "../families/index.js";
import { openRun } from "../reporting/record.js";
import { headline } from "../reporting/sections/opening.js";
import { pythonLiteral } from "./python-literal.js";
import { requirementsOf, runtimeModules } from "./runtime-modules.js";

const ARGUMENT = " ".repeat(8);

function stepValues({ id, type, inputs, params, columns, readsLabel }: RecipeStep) {
  const gives = Object.fromEntries(columns.map(({ name, kind }) => [name, kind]));
  const literals = Object.entries({ id, type, inputs, params, gives }).map(([name, value]) => [
    name,
    pythonLiteral(value, ARGUMENT),
  ]);
  return { ...Object.fromEntries(literals), readsLabel, description: CATALOGUE.get(type)?.description ?? type };
}

/** The template is cut into cells before it is filled, so that no value can start a cell. */
function notebook(values: object): object {
  const [, ...parts] = asset("export/notebook.py.hbs").split(/^# %%(.*)\n/m);
  const cells = parts.flatMap((mark, index) => {
    if (index % 2 === 1) return [];
    const source = fill(parts[index + 1] ?? "", values)
      .trimEnd()
      .split(/(?<=\n)/);
    const cell = {
      id: `cell-${index / 2}`,
      source,
      metadata: mark.includes("hidden") ? { jupyter: { source_hidden: true }, "_kg_hide-input": true } : {},
    };
    return mark.includes("markdown")
      ? { cell_type: "markdown", ...cell }
      : { cell_type: "code", ...cell, execution_count: null, outputs: [] };
  });
  return {
    nbformat: 4,
    nbformat_minor: 5,
    metadata: { kernelspec: { name: "python3", display_name: "Python 3", language: "python" } },
    cells,
  };
}

/** Writes a script and a notebook that retrain a run's solution. Gives the names of the files. */
export function exportRun(run: string, out: string): { out: string; files: string[] } {
  const record = openRun(run);
  record.folder.require(FILES.recipe, `Finish the run first: ${commandFor("resume", record.folder.root)}`);
  const { sql, setup, steps, copies: foldModels } = record.folder.readJson(FILES.recipe, recipeSchema);
  const target = new RunFolder(resolve(out));
  if (existsSync(target.root) && readdirSync(target.root).length > 0) {
    throw new FoldwiseError("EXPORT_FOLDER_TAKEN", {
      problem: `${target.root} is not empty, and an export would overwrite what you may have edited.`,
      remedy: "Pass --out with a new folder.",
    });
  }

  const readsWorkbook = Object.values(setup.files).some(({ sheet }) => sheet !== undefined);
  const modules = runtimeModules(
    steps.map(({ type }) => type),
    readsWorkbook ? ["workbook"] : [],
  );
  const requirements = requirementsOf([...modules.values(), ...steps.map(({ params }) => String(params.code ?? ""))]);
  const fits = Object.entries(foldModels).map(([id, own]) => [
    id,
    own.map((fit) => ({ ...fit, ...(roundsOfPart(fit.part) && { rounds: roundsOfPart(fit.part) }) })),
  ]);
  const values = {
    headline: headline(record),
    steps: fill(asset("export/steps.py.hbs"), {
      steps: steps.map(stepValues),
      foldModels: pythonLiteral(Object.fromEntries(fits)),
    }),
  };
  const script = `${sql.join(";\n\n")};\n`;
  const embedded = {
    requirements: pythonLiteral(requirements),
    sql: pythonLiteral(script),
    setup: pythonLiteral(JSON.stringify(setup)),
    modules: [...modules].map(([path, source]) => ({ path: pythonLiteral(path), source: pythonLiteral(source) })),
  };
  const files = new Map([
    ["solution.py", fill(asset("export/solution.py.hbs"), values)],
    ["solution.ipynb", `${JSON.stringify(notebook({ ...values, ...embedded }), null, 1)}\n`],
    ["requirements.txt", requirements],
    ["load.sql", script],
    ["setup.json", `${JSON.stringify({ formatVersion: 1, ...setup }, null, 2)}\n`],
    [FILES.solution, readFileSync(record.folder.path(FILES.solution), "utf8")],
    ...modules,
  ]);
  for (const [name, content] of files) target.write(name, content);
  return { out: target.root, files: [...files.keys()] };
}
