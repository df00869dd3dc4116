import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { operatorDocs } from "../../scripts/operator-docs.js";
import { preparePython, pythonVariables } from "../../src/execution/python-environment.js";
import { CATALOGUE } from "../../src/families/index.js";
import { checkGraph, type Source } from "../../src/solution/check.js";
import { DATA, type Graph, isModel, node } from "../../src/solution/graph.js";
import { GraphError } from "../../src/solution/operator.js";
import { applyPatches, diffOf, type Patch } from "../../src/solution/patches.js";

const SOURCE: Source = {
  columns: [
    { name: "a", kind: "number" },
    { name: "k", kind: "category" },
    { name: "t", kind: "datetime" },
  ],
  forbidden: new Map([
    ["y", "is the target"],
    ["clicks", "is not known for test rows"],
  ]),
  targets: ["y"],
  outcomes: ["clicks"],
  outputs: 1,
  time: { column: "t", span: 10 },
  fingerprint: "f",
};
const RAW = node("raw", "features.columns", ["data"], { columns: ["a", "k"] });
const MEANS = node("means", "features.target_encode", ["raw"], { columns: ["k"] });
const model = (...inputs: string[]) => node("model", "model.lightgbm", inputs);
const GRAPH: Graph = [DATA, RAW, MEANS, model("raw", "means")];
const check = (graph: Graph) => checkGraph(graph, SOURCE, "predictions", CATALOGUE);
const withFeature = (type: string, params: Record<string, unknown>) => [
  DATA,
  node("new", type, ["data"], params),
  model("new"),
];

describe("a graph's checks", () => {
  it("let a forecast read the numbers of earlier rows, but not of later ones", () => {
    const around = (steps: number) =>
      check(withFeature("features.neighbours", { time: "t", measures: [{ stat: "mean", value: "a", steps }] }));
    expect(around(-2)[1]?.columns.map(({ name }) => name)).toEqual(["mean(a, 2 before t)"]);
    expect(() => around(2)).toThrow(/a later row's "a" may hold this row's label/);
  });

  it.each([
    [[DATA, RAW, RAW, model("raw")], /Two nodes have the id "raw"/],
    [[DATA, node("raw", "features.magic", ["data"]), model("raw")], /unknown type/],
    [[DATA, RAW, model("rwa")], /"rwa", which is not in the graph/],
    [[{ ...RAW, inputs: ["means"] }, MEANS, model("means")], /cycle/],
    [[DATA, model()], /has 0 inputs/],
    [[DATA, model("data")], /takes features, but "data" gives table/],
    [[DATA, RAW, MEANS, model("raw")], /one terminal/],
    [withFeature("features.columns", { columns: ["clicks"] }), /"clicks" is not known for test rows/],
    [withFeature("features.lags", { series: [], lags: [9], windows: [1] }), /shorter than the test horizon/],
    [withFeature("features.date_parts", { column: "a", parts: ["year"] }), /"a" is number, but must be datetime/],
  ])("%#: refuse a broken one before any compute", (graph, message) => expect(() => check(graph)).toThrow(message));

  it("give every column its lineage", () => {
    expect(check(GRAPH)[2]?.columns).toEqual([
      { name: "target(k)", kind: "number", sources: ["k"], readsLabel: true, timeScope: "earlier-rows" },
    ]);
  });

  it("change the cache key of a changed node and of what it feeds, and no other", () => {
    const keys = (graph: Graph) => check(graph).map(({ key }) => key);
    const changed = keys(applyPatches(GRAPH, [{ op: "replace_params", id: "means", params: { smoothing: 3 } }]));
    expect(keys(GRAPH).map((key, index) => key === changed[index])).toEqual([true, true, false, false]);
  });
});

describe("patches", () => {
  const id = fc.constantFrom("data", "raw", "means", "model", "x", "z");
  const patch: fc.Arbitrary<Patch> = fc.oneof(
    fc.record({ op: fc.constant("replace_params"), id, params: fc.constantFrom({ smoothing: 2 }, { leaves: 4 }) }),
    fc.record({
      op: fc.constant("add_node"),
      node: fc
        .tuple(id, fc.array(id, { maxLength: 1 }))
        .map(([name, inputs]) => node(name, "features.frequency", inputs, { columns: ["k"] })),
    }),
    fc.record({ op: fc.constant("add_node"), node: id.map((name) => node(name, "model.linear", [])) }),
    fc.record({ op: fc.constant("remove_node"), id }),
    fc.record({ op: fc.constant("rewire"), id, inputs: fc.array(id, { maxLength: 2 }) }),
    fc.record({ op: fc.constant("bag_node"), seeds: fc.constant(2) }),
  );

  it("give a graph that runs or an error for its author, and never touch the original", () => {
    const original = structuredClone(GRAPH);
    let valid = 0;
    fc.assert(
      fc.property(fc.array(patch, { maxLength: 4 }), (patches) => {
        try {
          const models = check(applyPatches(GRAPH, patches)).filter(isModel);
          expect(models).toHaveLength(patches.some(({ op }) => op === "bag_node") ? 2 : 1);
          valid++;
        } catch (error) {
          expect(error).toBeInstanceOf(GraphError);
        }
        expect(GRAPH).toEqual(original);
      }),
      { seed: 1, numRuns: 500 },
    );
    expect(valid).toBeGreaterThan(100);
  });

  it("show as a diff", () => {
    const patched = applyPatches(GRAPH, [
      { op: "remove_node", id: "means" },
      { op: "replace_params", id: "model", params: { leaves: 4 } },
    ]);
    expect(diffOf(GRAPH, patched)).toEqual([
      "- means features.target_encode",
      "~ model.leaves: default → 4",
      "~ model takes raw",
    ]);
  });
});

describe("the catalogue", () => {
  it("names the same operators as the runtime", async () => {
    const script = [
      "from pathlib import Path",
      "from foldwise_runtime import models, operators",
      "files = Path(models.__file__).parent.glob('*.py')",
      "families = [f'model.{file.stem}' for file in files if '\\nMODEL = ' in file.read_text()]",
      "print(operators.SOURCE, operators.STORED, *operators.OPERATORS, *families)",
    ].join("\n");
    const printed = execFileSync(await preparePython({ interpreter: process.env.FOLDWISE_PYTHON }), ["-c", script], {
      env: pythonVariables(),
    });
    expect(String(printed).trim().split(" ").sort()).toEqual([...CATALOGUE.keys()].sort());
  });

  it("is what docs/operators.md lists", async () => {
    const [prose] = readFileSync("docs/operators.md", "utf8").split(/(?<=## The operators\n\n)/);
    await expect(prose + operatorDocs()).toMatchFileSnapshot("../../docs/operators.md");
  });
});
