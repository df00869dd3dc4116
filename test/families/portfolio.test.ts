import { describe, expect, it } from "vitest";
import { LEARNED, portfolioFor, presetsFor } from "../../src/families/portfolio.js";
import { shape } from "../support/accounts.js";

const namesOf = (presets: readonly { name: string }[]) => presets.map(({ name }) => name);

describe("the portfolio", () => {
  it.each(LEARNED)("is the learned one for about $rows rows, with classes: $hasClasses", (learned) => {
    const { rows, hasClasses, presets } = learned;
    const usual = portfolioFor(shape({ rows: 1.5 * rows, hasClasses })).filter(({ family }) => !family.needs);
    expect(presets.length).toBeGreaterThan(5);
    expect(usual.map(({ name, place }) => ({ name, seconds: place.share }))).toEqual(presets);
  });

  it("has no two presets of one name", () => {
    const names = namesOf(presetsFor(shape({ outputs: 30 })));
    expect(new Set(names).size).toBe(names.length);
  });

  it("begins with what suits text or many classes, which it was not learned on", () => {
    const first = (changes: object) => portfolioFor(shape(changes))[0];
    expect([first({ hasText: true }), first({ outputs: 250 })]).toMatchObject([
      { name: "linear", place: { isRequired: true } },
      { name: "discriminant", place: { isRequired: true } },
    ]);
  });

  it("has a required model of each family that is asked for, though it would not have chosen one", () => {
    expect(namesOf(portfolioFor(shape()))).not.toContain("mlp");
    const asked = portfolioFor(shape(), ["mlp", "lightgbm"]);
    expect(new Set(asked.map(({ family }) => family.name))).toEqual(new Set(["lightgbm", "mlp"]));
    expect(asked.slice(0, 2)).toMatchObject([
      { name: "lightgbm", place: { isRequired: true } },
      { name: "mlp", place: { isRequired: true } },
    ]);
  });
});
