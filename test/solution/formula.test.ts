import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { preparePython, pythonVariables } from "../../src/execution/python-environment.js";
import { type ColumnKind, FORMULA_REFERENCE, FormulaError, parseFormula } from "../../src/solution/formula/index.js";

const COLUMNS = new Map<string, ColumnKind>([
  ["Age", "number"],
  ["Fare paid", "number"],
  ["Port", "category"],
  ["Home", "category"],
  ["Name", "text"],
  ["Boarded", "datetime"],
]);
const NUMBERS = { Age: [2.5, -3, 0, null], "Fare paid": [10, 20, 30, 40], Boarded: [0, 86_400, 90_000, null] };
const STRINGS = { Port: ["S", "S", "C", null], Home: ["S", "Q", "C", null], Name: ["Mr. A", "MRS. Bé", "C", null] };
const EVALUATE = `
import json, sys, numpy as np, pandas as pd
from foldwise_runtime.formula import apply_formula, fit_formula
trees, numbers, strings = json.load(sys.stdin)
table = {name: np.array(cells, dtype=float) for name, cells in numbers.items()}
table |= {name: pd.Categorical(cells) for name, cells in strings.items()}
results = [apply_formula(tree, fit_formula(tree, table), table).tolist() for tree in trees]
print(json.dumps(results).replace("NaN", "null"))
`;

/** Each formula's values from the real runtime, with null for a missing one. */
async function evaluate(formulas: string[]): Promise<(number | null)[][]> {
  const python = await preparePython({ interpreter: process.env.FOLDWISE_PYTHON });
  const input = JSON.stringify([formulas.map((formula) => parseFormula(formula, COLUMNS).tree), NUMBERS, STRINGS]);
  return JSON.parse(execFileSync(python, ["-c", EVALUATE], { input, env: pythonVariables(), encoding: "utf8" }));
}

test("a formula is lowered to a tree that knows its columns", () => {
  expect(parseFormula('Math.log1p(col("Fare paid") / groupCount(Port))', COLUMNS)).toEqual({
    kind: "number",
    sources: ["Fare paid", "Port"],
    tree: {
      op: "log1p",
      args: [
        {
          op: "/",
          args: [
            { op: "column", name: "Fare paid" },
            { op: "groupCount", keys: [{ op: "column", name: "Port" }] },
          ],
        },
      ],
    },
  });
});

test("the runtime gives each function its documented meaning", async () => {
  const expected = {
    "30 / Age": [12, -10, null, null],
    "Age ?? -1": [2.5, -3, 0, -1],
    "Age ** 2 + pow(Age, 0)": [7.25, 10, 1, null],
    "floor(Boarded / 3600) % 24": [0, 0, 1, null],
    'Port == "S"': [1, 1, 0, 0],
    '"S" !== Port': [0, 0, 1, 1],
    "Port == Home": [1, 0, 1, 0],
    "isMissing(Port) + isMissing(log(Age)) + (Name != null)": [1, 2, 2, 2],
    "Age > 0 ? Age : NaN": [2.5, null, null, null],
    "length(Name)": [5, 7, 1, null],
    'contains(Name, "mrs.")': [0, 1, 0, 0],
    "groupCount(Port, Age < 5)": [2, 2, 1, 1],
    'groupMean(col("Fare paid"), Port)': [15, 15, 30, 40],
    "groupMax(Age, Port) - groupMin(Age, Port)": [5.5, 5.5, 0, null],
    "round(groupStd(Age, Port))": [4, 4, null, null],
    "groupRank(Age, Port)": [0.75, 0.25, 0.5, null],
  };

  expect(await evaluate(Object.keys(expected))).toEqual(Object.values(expected));
  for (const [name] of Object.keys(expected)
    .join()
    .matchAll(/\b(group\w+|isMissing|length|contains)\b/g)) {
    expect(FORMULA_REFERENCE).toContain(name);
  }
});

test("the runtime agrees with JavaScript on random formulas", async () => {
  const operators = fc.constantFrom("+", "-", "*", "%", "<", "<=", ">", ">=", "==", "!=", "&&", "||");
  const functions = fc.constantFrom("-", "!", "+", "Math.abs", "Math.floor", "Math.ceil", "Math.round", "Math.sqrt");
  const { formula } = fc.letrec<{ formula: string }>((tie) => ({
    formula: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom("Age", "0", "2", "0.5", "true"),
      fc.tuple(functions, tie("formula")).map(([name, x]) => `${name}(${x})`),
      fc.tuple(tie("formula"), operators, tie("formula")).map(([x, operator, y]) => `(${x}) ${operator} (${y})`),
      fc
        .tuple(fc.constantFrom("min", "max"), tie("formula"), tie("formula"))
        .map(([f, x, y]) => `Math.${f}(${x}, ${y})`),
      fc.tuple(tie("formula"), tie("formula"), tie("formula")).map(([test, x, y]) => `(${test}) ? (${x}) : (${y})`),
    ),
  }));
  const formulas = [
    ...fc.sample(formula, { seed: 1, numRuns: 500 }).filter((text) => text.includes("Age")),
    "Math.sin(Age * Math.PI / 7) + Math.cos(Age) + Math.exp(Age) + Math.log1p(Age)",
  ];
  const inJavaScript = (text: string) =>
    NUMBERS.Age.map((age) => Number(new Function("Age", `return ${text}`)(age ?? Number.NaN))).map((value) =>
      Number.isNaN(value) ? null : expect.closeTo(value, 9),
    );

  const results = await evaluate(formulas);

  expect(Object.fromEntries(formulas.map((text, index) => [text, results[index]]))).toEqual(
    Object.fromEntries(formulas.map((text) => [text, inJavaScript(text)])),
  );
});

test.each([
  ["Survived + 1", 'no input column "Survived". The columns are: Age, Fare paid'],
  ["fare_paid", 'Write col("Fare paid")'],
  ["Fare paid / 2", "not valid JavaScript"],
  ["Age; Age", "exactly one expression"],
  ["", "exactly one expression"],
  ["1 + 2", "reads no column"],
  ["Age ^ 2", "Write ** for a power"],
  ["Port + 1", "`Port` holds strings"],
  ["Port == 1", "`1` must be a quoted string"],
  ['Age == "old"', '`"old"` is not a finite number'],
  ["Age * 1e999", "not a finite number"],
  ["log(Age, 2)", "the form log(x)"],
  ["max(Age)", "the form max(x, y, ...)"],
  ["groupMean(Age)", "the form groupMean(value, key, ...)"],
  ["length(Age)", "a text or category column"],
  ["contains(Name, Port)", '"literal"'],
  ["col(Name)", 'the form col("name")'],
  ['Name.includes("Mr")', "The functions are: log1p"],
  ["process.exit(Age)", "`process.exit` is not a function here"],
  ["constructor(Age)", "is not a function here"],
  ["Age.constructor", "is not allowed"],
  ["Age = 1", "is not allowed"],
  ["(() => Age)", "is not allowed"],
  ["max(...Age, 1)", "is not allowed"],
  ["typeof Age", "uses typeof"],
  [`${"!".repeat(40)}Age`, "more than 40 levels"],
  [`Age${" ".repeat(1000)}`, "longer than 1000 characters"],
])("a refusal says what to write instead: case %#", (formula, advice) => {
  expect(() => parseFormula(formula, COLUMNS)).toThrow(advice);
});

test("any text gives either a FormulaError or plain JSON over known columns", () => {
  const tokens = fc.constantFrom(
    ...["Age", "Port", "Name", "col", "groupMean", "contains", "Math", "this", "null", "1", "1n", '"Age"', "/a/"],
    ...["(", ")", "(", ")", ",", ".", "?.", "[", "]", "`", "+", "-", "==", "=>", "?", ":", "new ", " "],
  );
  const texts = fc.oneof(
    fc.string(),
    fc.array(tokens, { maxLength: 7 }).map((parts) => parts.join("")),
  );
  const outcomeOf = (text: string) => {
    try {
      const { tree, sources } = parseFormula(text, COLUMNS);
      expect(JSON.parse(JSON.stringify(tree))).toStrictEqual(tree);
      return sources.every((name) => COLUMNS.has(name));
    } catch (error) {
      return error instanceof FormulaError;
    }
  };
  fc.assert(fc.property(texts, outcomeOf), { seed: 1, numRuns: 5000, examples: [[`${"(".repeat(997)}Age`]] });
});
