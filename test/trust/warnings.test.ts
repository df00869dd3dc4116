import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { singleModel } from "../../src/ensemble/blending.js";
import { measureDrift } from "../../src/trust/drift.js";
import { findShifts } from "../../src/trust/shifted-columns.js";
import { dependence } from "../../src/trust/suspects.js";
import { CHURN, type Dice, dice, type Recipe, type Row, round } from "../support/competitions.js";
import { fitted, scoredModel, useContexts } from "../support/context.js";

const contextFor = useContexts();

/** Churn, with some of each row replaced. Its test rows start at 300. */
const churnWith = (change: (row: Row, index: number, random: Dice) => Row): Recipe => ({
  ...CHURN,
  row(random, index) {
    const row = CHURN.row(random, index);
    return { ...row, ...change(row, index, random) };
  },
});

describe("drift", () => {
  it("is not found where test is like train", async () => {
    const context = await contextFor(CHURN);
    await measureDrift(context);
    expect([context.ledger.all("drift_measured")[0]?.hasDrifted, context.ledger.warnings()]).toEqual([false, []]);
  });

  it("is put down to the column that moved", async () => {
    const context = await contextFor(churnWith(({ months }, index) => ({ months: +months + (index < 300 ? 0 : 40) })));
    await measureDrift(context);
    expect(context.ledger.warnings()).toEqual([expect.stringMatching(/drifted.*mostly by "months"\./)]);
  });
});

describe("a shifted column", () => {
  it("is named when the model leans on it, and not otherwise", async () => {
    const inCents = (value: number, index: number) => round(index < 300 ? value : 100 * value);
    const context = await contextFor(
      churnWith(({ price, left }, index) => ({
        price: inCents(+price, index),
        spare: inCents(1 + (index % 2), index),
        left: +price > 0 ? "yes" : left,
      })),
    );
    await fitted(context, "trees", "lightgbm", { rounds: 5 });
    const shifts = await findShifts(context, singleModel(context, scoredModel(context, "trees")));
    expect(shifts.map(({ column }) => column)).toEqual(["price"]);
  });
});

describe("a score that may be too good", () => {
  const warningsOf = async (recipe: Recipe) => (await contextFor(recipe)).competition.warnings;

  it("is put down to a column that gives the target away", async () => {
    const recipe = churnWith(({ left }, _, random) => ({ refund: round(+(left === "yes") + random.uniform() / 2) }));
    expect(await warningsOf(recipe)).toEqual([expect.stringContaining('"refund" alone all but gives "left" away')]);
  });

  it("is put down to an id that follows the target", async () => {
    const recipe = churnWith((_, index) => ({ left: Math.floor(index / 30) % 2 ? "yes" : "no" }));
    expect(await warningsOf(recipe)).toContainEqual(expect.stringContaining('The id "id" predicts the target'));
  });

  it("is not suspected of an honest table", async () => expect(await warningsOf(CHURN)).toEqual([]));

  it("is found by a measure of any shape of dependence", () => {
    const random = dice();
    const [wave, noise] = [range(2000).map((row) => Math.sin(row / 100)), range(2000).map(random.normal)];
    expect([dependence(wave, false), dependence(noise, false)]).toEqual([expect.closeTo(1, 1), expect.closeTo(0, 1)]);
    expect(dependence([0, 0, 0, 0, 1, 1, 1, 1, 1], true)).toBeCloseTo(0.75, 2);
  });
});
