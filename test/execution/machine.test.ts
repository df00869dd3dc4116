import { expect, test } from "vitest";
import { capacityFor } from "../../src/execution/machine.js";

const GB = 2 ** 30;
const CELLS = 100_000_000;

test("every core gets a worker while the memory holds them", () => {
  const { workers, cellsPerFit } = capacityFor(CELLS, { bytes: 64 * GB, cores: 8 });
  expect(workers).toBe(8);
  expect(cellsPerFit).toBeGreaterThan(CELLS);
});

test("less memory costs workers first, and rows only when one is left", () => {
  const fewer = capacityFor(CELLS, { bytes: 8 * GB, cores: 8 });
  expect(fewer.workers).toBe(2);
  expect(fewer.cellsPerFit).toBeGreaterThan(CELLS);
  const sampled = capacityFor(CELLS, { bytes: 3 * GB, cores: 8 });
  expect(sampled.workers).toBe(1);
  expect(sampled.cellsPerFit).toBeLessThan(CELLS);
  expect(sampled.cellsPerFit).toBeGreaterThan(CELLS / 2);
});

test("the user's number of workers stands, and their samples shrink", () => {
  const { workers, cellsPerFit } = capacityFor(CELLS, { bytes: 8 * GB, cores: 8 }, 4);
  expect(workers).toBe(4);
  expect(cellsPerFit).toBeLessThan(CELLS / 2);
});
