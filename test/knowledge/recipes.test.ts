import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../src/core/paths.js";
import { matchRecipes, readRecipes } from "../../src/knowledge/index.js";
import { notebook } from "../support/embedding-cache.js";
import { scratchFolder } from "../support/folders.js";

const block = (yaml: string) => `\`\`\`recipe\nhypothesis: Try $a\n${yaml}\n\`\`\`\n`;
const COLUMNS = [
  { name: "Fare", kind: "number" },
  { name: 'Port "of" call', kind: "category" },
  { name: "Age", kind: "number" },
  { name: "Ticket price", kind: "number" },
];

function read(files: Record<string, string>) {
  const warnings: string[] = [];
  return { recipes: readRecipes([scratchFolder(files)], (message) => warnings.push(message)), warnings };
}

test("a formula is bound to the most informative columns first", () => {
  const { recipes } = read({
    "a.md": block("columns: { a: number, max: category }\nformula: max(a, 1) / groupMean(a, max)"),
  });

  const ideas = matchRecipes(recipes, COLUMNS, 10);

  expect(ideas[0]).toEqual({
    source: expect.stringMatching(/\/a\.md$/),
    hypothesis: "Try Fare",
    type: "features.formula",
    params: {
      name: expect.stringMatching(/^recipe_Fare_Port_of_call_\w+$/),
      expression: 'max(col("Fare"), 1) / groupMean(col("Fare"), col("Port \\"of\\" call"))',
    },
  });
  expect(ideas.map(({ hypothesis }) => hypothesis)).toEqual(["Try Fare", "Try Age", "Try Ticket price"]);
});

test("an operator in a notebook has its placeholders filled at any depth", () => {
  const recipe = block(
    "columns: { a: category }\noperator: features.count\nparams: { keys: [$a], least: 2, unit: US$ }",
  );
  const { recipes } = read({ "a.ipynb": notebook(["markdown", recipe], ["code", block("not read")]) });
  expect(matchRecipes(recipes, COLUMNS, 10)).toMatchObject([
    { type: "features.count", params: { keys: ['Port "of" call'], least: 2, unit: "US$" } },
  ]);
});

test("recipes take turns within the limit: those that name columns lead, and repeats and misfits drop out", () => {
  const general = block("columns: { a: number }\nformula: sqrt(a)");
  const named = block('columns: { b: number, a: { kind: number, name: "cost | *PRICE" } }\nformula: a - b');
  const misfit = block("columns: { a: datetime }\nformula: isMissing(a)");
  const { recipes } = read({ "a.md": general + misfit, "b.md": general + named });
  expect(matchRecipes(recipes, COLUMNS, 3).map(({ params }) => params.expression)).toEqual([
    'col("Ticket price") - col("Fare")',
    'sqrt(col("Fare"))',
    'col("Ticket price") - col("Age")',
  ]);
});

test("whatever the columns are called, slots get different ones and features get different names", () => {
  const { recipes } = read({ "a.md": block("columns: { a: number, b: number }\nformula: a / b") });
  fc.assert(
    fc.property(fc.uniqueArray(fc.string({ unit: "binary" }), { minLength: 3, maxLength: 6 }), (names) => {
      const columns = names.map((name) => ({ name, kind: "number" }));
      const ideas = matchRecipes(recipes, columns, 10);
      expect(ideas[0]?.params.expression).toBe(`col(${JSON.stringify(names[0])}) / col(${JSON.stringify(names[1])})`);
      expect(new Set(ideas.map(({ params }) => params.name)).size).toBe(3);
    }),
  );
});

test.each([
  ["columns: { a: number", "Flow map"],
  ["columns: { a: integer }\nformula: a", "columns.a.kind"],
  ["columns: { a: number }\nformular: a", "formular"],
  ["columns: { a: number }", "either a formula"],
  ["columns: {}\nformula: '1'", "from 1 to 8 columns"],
  ["columns: { a: number }\nformula: a +", "not an expression"],
  ["columns: { a: number }\nformula: a + b", 'uses "b"'],
  ["columns: { a: number }\noperator: features.x\nparams: { column: $b }", 'uses "b"'],
  ["columns: { a: number, b: text }\nformula: a", 'never uses its column "b"'],
])("the malformed recipe %j is a warning, and its neighbour survives", (yaml, cause) => {
  const { recipes, warnings } = read({ "a.md": block("columns: { a: number }\nformula: a") + block(yaml) });
  expect(recipes).toHaveLength(1);
  expect(warnings).toEqual([expect.stringMatching(/recipe 2 of .*a\.md/)]);
  expect(warnings[0]).toContain(cause);
});

test("the shipped recipes are well formed and name no column", () => {
  const recipes = readRecipes([join(PACKAGE_ROOT, "knowledge")], expect.fail);
  expect(recipes.length).toBeGreaterThanOrEqual(3);
  expect(recipes.flatMap(({ slots }) => slots).filter(({ pattern }) => pattern)).toEqual([]);
});
