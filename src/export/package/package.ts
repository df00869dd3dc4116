import { savedSchema } from "../../competition/saved-schema.js";
import { FoldwiseError } from "../../core/errors.js";
import { FILES, lookupFile } from "../../core/run-folder.js";
import { asset, fill } from "../../core/templates.js";
import type { Recipe } from "../../execution/recipe.js";
import { scoresOf } from "../../reporting/account.js";
import type { RunRecord } from "../../reporting/record.js";
import { importsOf, RUNTIME, requirementsOf, runtimeModules } from "../runtime-modules.js";
import { modelCard } from "./model-card.js";
import { packageSetup } from "./setup.js";

export const DEFAULT_NAME = "foldwise_model";
const KEYWORDS =
  "and as assert async await break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield False None True";

function requireImportable(name: string, imported: readonly string[]): void {
  const refuse = (cause: string) =>
    new FoldwiseError("SETTING_INVALID", {
      problem: `--name is "${name}", ${cause}.`,
      remedy: "Pass letters, digits and underscores that begin with a letter, such as churn_model.",
    });
  if (!/^[a-z](\w{0,62}[a-z\d])?$/i.test(name) || KEYWORDS.split(" ").includes(name))
    throw refuse("which Python cannot import");
  if (name.includes(RUNTIME) || imported.includes(name)) throw refuse("which would hide a module that the model needs");
}

/** A package's text files, and the run's files that are copied into it, by their paths in it. */
export function packageOf(
  name: string,
  record: RunRecord,
  recipe: Recipe,
): { texts: Map<string, string>; copies: Map<string, string> } {
  const schema = record.folder.readJson(FILES.schema, savedSchema);
  const modules = runtimeModules(recipe.steps, ["exported.model"]);
  const imported = importsOf(modules, recipe.steps);
  requireImportable(name, imported);
  const dependencies = requirementsOf(imported, recipe.libraries).trim().split("\n");
  const setup = packageSetup(recipe, record.competition, schema, scoresOf(record.ledger).submitted?.score ?? null);
  // Under the package's own name, so that two models of different releases can be installed side by side.
  const vendored = [...modules].map(
    ([path, source]) => [`${name}/${path}`, source.replaceAll(`from ${RUNTIME}`, `from ${name}.${RUNTIME}`)] as const,
  );
  const lookups = [...schema.joins.keys()].map(lookupFile);
  return {
    texts: new Map([
      ["pyproject.toml", fill(asset("export/package/pyproject.toml.hbs"), { name, dependencies })],
      ["README.md", modelCard(name, record, schema, recipe)],
      [`${name}/__init__.py`, asset("export/package/__init__.py.hbs")],
      [`${name}/trained/setup.json`, JSON.stringify(setup)],
      ...vendored,
    ]),
    copies: new Map([
      [`${name}/trained/model.joblib`, record.folder.require(FILES.model)],
      ...lookups.map((path) => [`${name}/trained/${path}`, record.folder.require(path)] as const),
    ]),
  };
}
