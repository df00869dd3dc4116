import { describe, expect, it } from "vitest";
import { FAMILIES } from "../../src/families/index.js";
import { presetsFor } from "../../src/families/portfolio.js";
import { baselineModel, quickBaselineModel } from "../../src/families/roles.js";
import { shape } from "../support/accounts.js";

const SHAPES = [
  shape(),
  shape({ hasClasses: false, isSkewed: true, isAbsolute: true }),
  shape({ rows: 40, isSmall: true }),
  shape({ outputs: 250 }),
  shape({ targets: 150, outputs: 150, hasText: true }),
  shape({ isRanking: true, outcomes: ["clicks"] }),
];

describe("the baseline", () => {
  it("is boosted trees, unless a tree for each of many outputs would take too long", () => {
    const shapes = [shape(), shape({ outputs: 250 }), shape({ hasClasses: false, targets: 150, outputs: 150 })];
    expect(shapes.map((each) => baselineModel(each, 60).family.name)).toEqual(["lightgbm", "discriminant", "linear"]);
  });

  it("sees a sample of a large table, and the quick one a smaller sample", () => {
    const large = shape({ rows: 1e6 });
    expect(baselineModel(shape(), 120).params.maxRows).toBeNull();
    expect([baselineModel(large, 120).params.maxRows, quickBaselineModel(large, 5).params.maxRows]).toEqual([
      72_000, 4000,
    ]);
  });
});

describe("what a family proposes", () => {
  it.each(SHAPES)("%#: is valid by its own params", (each) => {
    const proposed = presetsFor(each);
    const varied = proposed.flatMap(({ family, params }) =>
      [...(family.variants?.(params, each) ?? []), family.contrast?.(each)].flatMap((variant) =>
        variant ? [{ family, params: { ...params, ...variant.params } }] : [],
      ),
    );
    const all = [...proposed, ...varied, baselineModel(each, 60), quickBaselineModel(each, 5)];
    expect(all.length).toBeGreaterThan(20);
    expect(all.filter(({ family, params }) => !family.params.safeParse(params).success)).toEqual([]);
  });

  it("includes both ends of its search space", () => {
    const corners = FAMILIES.flatMap((family) =>
      Object.entries(family.space ?? {}).flatMap(([name, span]) =>
        ("choices" in span ? span.choices : [span.low, span.high]).map((value) => ({ family, name, value })),
      ),
    );
    expect(corners.length).toBeGreaterThan(20);
    expect(corners.filter(({ family, name, value }) => !family.params.safeParse({ [name]: value }).success)).toEqual(
      [],
    );
  });
});
