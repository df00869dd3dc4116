import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { layerProblems } from "../../scripts/layers.js";
import { PACKAGE_ROOT } from "../../src/core/paths.js";

const problemsOf = (sources: Record<string, string>) => layerProblems(new Map(Object.entries(sources)));

describe("the check of the layers", () => {
  it("lets a folder import from below it, and from beside it", () => {
    const source = 'import { a } from "../core/a.js";\nimport { b } from "../trust/b.js";';
    expect(problemsOf({ "search/tree.ts": source })).toEqual([]);
  });

  it.each([
    [{ "core/a.ts": 'import type { Run } from "../stages/run.js";' }, /core\/a.ts imports stages\/run.ts.*above/],
    [{ "core/a.ts": 'await import("../cli/main.js");' }, /above/],
    [{ "core/a.ts": 'export { solve } from "../index.js";' }, /above/],
    [{ "search/a.ts": 'import "../trust/b.js";', "trust/b.ts": 'import "../search/c.js";' }, /search → trust → search/],
    [{ "misc/a.ts": "" }, /in no layer/],
    [{ "search/a.ts": 'import type { Clock } from "../core/clock.js";' }, /reads the clock/],
    [{ "search/a.ts": 'node("m", "model.lightgbm", [])' }, /names the family lightgbm/],
    [{ "training/a.ts": 'family === "catboost"' }, /names the family catboost/],
  ])("%#: refuses what breaks them", (sources, problem) => {
    expect(problemsOf(sources)).toEqual([expect.stringMatching(problem)]);
  });
});

it("has each folder of tests named for a folder of the source", () => {
  const folders = (name: string) => readdirSync(join(PACKAGE_ROOT, name));
  expect(folders("test").filter((name) => !folders("src").includes(name))).toEqual(["fixtures", "scripts", "support"]);
});
