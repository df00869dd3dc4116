import { range } from "es-toolkit/math";
import { expect, it } from "vitest";
import { alikeNumbers } from "../../src/features/ideas/alike-numbers.js";
import { dice } from "../support/competitions.js";

it("finds the numbers that move together, whatever their tails and gaps", () => {
  const random = dice();
  const billed = range(1000).map(() => Math.exp(3 * random.normal()));
  const samples = new Map([
    ["billed", billed],
    ["age", billed.map(() => random.normal())],
    ["paid", billed.map((amount, row) => (row % 20 === 1 ? null : amount * (1 + 0.1 * random.normal())))],
    ["constant", billed.map(() => 1)],
  ]);
  expect(alikeNumbers(samples, [...samples.keys(), "made later"])).toEqual([["billed", "paid"]]);
});
