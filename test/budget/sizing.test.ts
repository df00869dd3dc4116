import { describe, expect, it } from "vitest";
import { closingCosts } from "../../src/budget/closing.js";
import {
  type Allowance,
  allowanceOf,
  baselineRows,
  leastFoldSeconds,
  paceOf,
  partialFolds,
  plainEffort,
  probeAmounts,
  rowsInMemory,
  type Sizable,
  sizeByCost,
  sizeByPace,
} from "../../src/budget/sizing.js";
import { boostingEffort } from "../../src/families/shared/boosting.js";
import { shape } from "../support/accounts.js";

const SIZE = { rows: 100_000, columns: 10, targets: 1, outputs: 1, predictedRows: 0 };
const COSTING = { size: SIZE, slowdown: 1, distance: undefined };
const allowance = (foldSeconds: number, changes: Partial<Allowance> = {}): Allowance => ({
  ...COSTING,
  foldSeconds,
  mostFoldSeconds: 10 * foldSeconds,
  ...changes,
});

const EPOCHS = plainEffort({ param: "rounds", fewest: 10, most: 200, probe: [1, 9] });
/** A round takes a second for each million rows. */
const model = (changes: Partial<Sizable> = {}): Sizable => ({
  params: {},
  isRequired: false,
  effort: EPOCHS,
  cost: ({ rounds = 100 }, { rows }) => (Number(rounds) * rows) / 1e6,
  ...changes,
});

describe("a probe", () => {
  it("tells the set-up from the cost of a round", () => {
    expect(paceOf({ amounts: [2, 10], seconds: [1.2, 2] })).toEqual({
      setupSeconds: expect.closeTo(1),
      roundSeconds: expect.closeTo(0.1),
    });
  });

  it("never finds rounds to be free, though cold caches made the first fit the slower", () => {
    expect(paceOf({ amounts: [2, 10], seconds: [2, 1.5] }).roundSeconds).toBeCloseTo(0.05);
  });

  it("is shortened when it would use up much of the grant", () => {
    const dear = model({ cost: ({ rounds }) => Number(rounds) });
    expect([probeAmounts(model(), EPOCHS, SIZE, 50), probeAmounts(dear, EPOCHS, SIZE, 50)]).toEqual([
      [1, 9],
      [1, 5],
    ]);
  });
});

describe("a timed model", () => {
  const pace = { setupSeconds: 1, roundSeconds: 0.1 };

  it.each([
    [6, { rounds: 50 }],
    [600, { rounds: 200 }],
    [1.5, undefined],
  ])("gets the rounds that %d s hold, within its bounds", (seconds, params) => {
    expect(sizeByPace(model(), EPOCHS, pace, allowance(seconds))).toEqual(params);
  });

  it("is cut down to a sample when it is required", () => {
    const params = sizeByPace(model({ isRequired: true }), EPOCHS, pace, allowance(0.5));
    expect(params).toEqual({ rounds: 10, maxRows: 25_000 });
  });

  it("makes up for fewer rounds of boosting with larger steps", () => {
    const effort = boostingEffort({ reach: () => 1 });
    const rateIn = (seconds: number) =>
      sizeByPace(model({ params: { learningRate: 0.02 } }), effort, pace, allowance(seconds, { distance: 8 }))
        ?.learningRate;
    expect([rateIn(1000), rateIn(21), rateIn(11)]).toEqual([0.02, 0.05, 0.1]);
  });
});

describe("a model whose cost is reckoned", () => {
  const levelled = (isRequired: boolean) => model({ isRequired, effort: { ...EPOCHS, levels: [10, 40, 160] } });

  it("gets the highest level that fits, and the lowest only if it is required", () => {
    expect(sizeByCost(levelled(false), allowance(5))).toEqual({ rounds: 40 });
    expect(sizeByCost(levelled(false), allowance(0.5))).toBeUndefined();
    expect(sizeByCost(levelled(true), allowance(0.5))).toEqual({ rounds: 10 });
  });

  it("is sampled when it has no effort to turn down, and harder on a slow machine near the deadline", () => {
    const plain = model({ effort: undefined });
    expect(sizeByCost(plain, allowance(20))).toEqual({});
    expect(sizeByCost(plain, allowance(5))).toEqual({ maxRows: 50_000 });
    expect(sizeByCost(plain, allowance(5, { mostFoldSeconds: 5, slowdown: 4 }))).toEqual({ maxRows: 12_500 });
  });

  it("keeps twenty rows of each class, however short the time", () => {
    const size = { ...SIZE, outputs: 250 };
    expect(sizeByCost(model({ effort: undefined }), allowance(0.001, { size }))).toEqual({ maxRows: 5000 });
  });
});

describe("costs", () => {
  it("put a model's cheapest form at its least effort, and a required one's at its least sample", () => {
    expect(leastFoldSeconds(model(), { ...COSTING, slowdown: 2 })).toBeCloseTo(0.4);
    expect(leastFoldSeconds(model({ isRequired: true }), COSTING)).toBeCloseTo(0.02);
  });

  it("count the waves in which folds share the workers", () => {
    const grant = { coreSeconds: 100, mostSeconds: 120 };
    expect(allowanceOf(grant, { folds: 5, workers: 2 }, COSTING).foldSeconds).toBeCloseTo(13);
    expect(allowanceOf({ ...grant, mostSeconds: 1000 }, { folds: 5, workers: 2 }, COSTING).foldSeconds).toBe(20);
  });

  it("count test rows and outputs in the closing steps", () => {
    const save = (changes: object) => closingCosts(shape(changes)).save;
    expect(save({ testRows: 500_000 })).toBeGreaterThan(10 * save({}));
    expect(save({ outputs: 250 })).toBeGreaterThan(10 * save({}));
  });

  it("give the baseline fewer rows of a table with many outputs", () => {
    expect([baselineRows({ columns: 20, outputs: 1 }, 120), baselineRows({ columns: 20, outputs: 10 }, 120)]).toEqual([
      72_000, 7200,
    ]);
  });

  it("let a long run use more of the memory", () => {
    expect([rowsInMemory(100, 1e9, 60, 1e7), rowsInMemory(100, 1e9, 6000, 1e7)]).toEqual([100_000, 1_000_000]);
  });

  it("try ideas on fewer folds when the time covers little of their full cross-validation", () => {
    expect([0.9, 0.6, 0.2].map((covered) => partialFolds(covered, 5))).toEqual([undefined, 2, 1]);
  });
});
