import { describe, expect, it } from "vitest";
import { METHODS, pickBest } from "../../src/ensemble/pick.js";
import { isSafer } from "../../src/trust/safer-pick.js";

const judging = (metric: object, train = 10_000) => ({
  competition: { rows: { train }, task: { metric: { higherIsBetter: true, ...metric } } },
});
const [AUC, ACCURACY, EVALUATOR] = [judging({}), judging({ isStep: true }), judging({ isExternal: true })];
const measured = (method: string, score: number, loss: number) => ({
  method,
  measure: { score, loss, foldScores: [] },
});

describe("the final pick", () => {
  it("may be the best single model", () => {
    const single = measured(METHODS.single, 0.91, 0.3);
    expect(pickBest(AUC, [measured(METHODS.greedy, 0.9, 0.31), single])).toBe(single);
  });

  it("asks a larger lead of a single model on few rows", () => {
    const [blend, single] = [measured(METHODS.greedy, 0.9, 0.3), measured(METHODS.single, 0.903, 0.291)];
    expect([10_000, 500].map((rows) => pickBest(judging({}, rows), [blend, single]))).toEqual([single, blend]);
  });

  it("does not follow a lucky score whose loss is clearly worse", () => {
    const [blend, lucky] = [measured(METHODS.greedy, 0.9, 0.3), measured(METHODS.single, 0.901, 0.33)];
    expect(pickBest(AUC, [lucky, blend])).toBe(blend);
  });

  it("goes by the loss for a metric that moves in steps, and by the score alone for an evaluator", () => {
    const [smooth, sharp] = [measured(METHODS.greedy, 0.8, 0.3), measured(METHODS.single, 0.85, 0.31)];
    expect([pickBest(ACCURACY, [smooth, sharp]), pickBest(EVALUATOR, [smooth, sharp])]).toEqual([smooth, sharp]);
  });

  it("asks a clear lead of an ensemble whose members were chosen on the rows that measure it", () => {
    const blend = measured(METHODS.greedy, 0.9, 0.3);
    const [level, ahead] = [measured(METHODS.stack, 0.9001, 0.2999), measured(METHODS.stack, 0.901, 0.298)];
    expect([pickBest(AUC, [level, blend]), pickBest(AUC, [ahead, blend])]).toEqual([blend, ahead]);
  });

  it("asks more of the best single model, which is the luckiest of many", () => {
    const [blend, single] = [measured(METHODS.greedy, 0.9, 0.3), measured(METHODS.single, 0.901, 0.298)];
    expect(pickBest(AUC, [single, blend])).toBe(blend);
  });

  it("keeps a delivered solution against any that scores worse, and in a tie", () => {
    const delivered = measured(METHODS.greedy, 0.85, 0.31);
    const [worse, same] = [measured(METHODS.greedy, 0.84, 0.2), measured(METHODS.greedy, 0.85, 0.31)];
    const better = measured(METHODS.greedy, 0.86, 0.3);
    expect(pickBest(ACCURACY, [worse, same], delivered)).toBe(delivered);
    expect(pickBest(ACCURACY, [worse, better], delivered)).toBe(better);
  });

  it("tells perfect scores apart by their loss", () => {
    const surer = measured(METHODS.single, 1, 0.01);
    expect(pickBest(AUC, [measured(METHODS.greedy, 1, 0.2), surer])).toBe(surer);
  });
});

describe("a safer submission", () => {
  it.each([
    ["is offered when it is close", 0.898, 0.305, true],
    ["is not when it scores far worse", 0.88, 0.305, false],
    ["is not when its loss is far worse", 0.899, 0.4, false],
    ["is not when it is the submission again", 0.9, 0.3, false],
  ])("%s", (_, score, loss, isOffered) => {
    expect(isSafer(AUC, measured(METHODS.safer, score, loss), measured(METHODS.greedy, 0.9, 0.3))).toBe(isOffered);
  });
});
