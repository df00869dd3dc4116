import { range } from "es-toolkit/math";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type Fold, givenFolds, groupFolds, latestFolds, randomFolds } from "../../src/competition/folds.js";

const column = fc.array(fc.nat(25), { minLength: 60, maxLength: 200 });
const check = (property: (values: number[]) => void) =>
  fc.assert(fc.property(column, property), { seed: 1, numRuns: 40 });
const valuesAt = (values: readonly number[], rows: Int32Array) => Array.from(rows, (row) => values[row] ?? 0);
const validated = (folds: Fold[]) => folds.flatMap(({ valid }) => [...valid]).sort((a, b) => a - b);

describe("folds", () => {
  it("deal every row out once, and each class evenly", () =>
    check((values) => {
      const classes = values.map((value) => value % 3);
      const folds = randomFolds(values.length, 5, 7, classes);
      const counts = folds.map(({ valid }) => valuesAt(classes, valid).filter((code) => code === 0).length);
      expect(validated(folds)).toEqual(range(values.length));
      expect(Math.max(...counts) - Math.min(...counts)).toBeLessThanOrEqual(1);
    }));

  it("keep groups whole", () =>
    check((groups) => {
      const folds = groupFolds(groups, 5, 7);
      expect(validated(folds)).toEqual(range(groups.length));
      for (const { train, valid } of folds)
        expect(valuesAt(groups, valid).filter((group) => valuesAt(groups, train).includes(group))).toEqual([]);
    }));

  it("validate on what is strictly later, overall or within each group", () =>
    check((times) => {
      for (const groups of [undefined, times.map((_, row) => row % 2)]) {
        const folds = latestFolds(times, 3, 0.2, groups);
        expect(folds.length).toBeGreaterThan(0);
        for (const { train, valid } of folds) {
          const ofGroup = (rows: Int32Array) =>
            valuesAt(
              times,
              rows.filter((row) => !groups?.[row]),
            );
          expect(Math.max(...ofGroup(train))).toBeLessThan(Math.min(...ofGroup(valid)));
        }
      }
    }));

  it("follow the user's column, in which -1 only ever trains", () => {
    expect(givenFolds(["a", "-1", "b", "a"]).map(({ train, valid }) => [[...train], [...valid]])).toEqual([
      [
        [1, 2],
        [0, 3],
      ],
      [[0, 1, 3], [2]],
    ]);
  });
});
