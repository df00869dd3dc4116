import { describe, expect, it } from "vitest";
import { isBehind, leadingStudies, Tuner, toldOf } from "../../src/search/tuner.js";
import { CHURN } from "../support/competitions.js";
import { fitted, useContexts } from "../support/context.js";

const contextFor = useContexts();
const PENALTY = { l2: { low: 0.1, high: 10, log: true, integer: false } };

describe("a trial", () => {
  it("is behind once more than a quarter of those that got as far did better", () => {
    const past = [[1, 3], [2, 4], [3], [4]];
    expect([isBehind([1.5], past), isBehind([2.5], past), isBehind([2.5, 1], past)]).toEqual([false, true, false]);
  });

  it("that was pruned is told by how far it trailed on its own folds, and one outside the space not at all", () => {
    const history = [
      { params: { l2: 1, seed: 0 }, foldLosses: [4, 2] },
      { params: { l2: 2, seed: 1 }, foldLosses: [3.5] },
      { params: { l2: 99, seed: 2 }, foldLosses: [1, 1] },
    ];
    expect(toldOf(history, PENALTY)).toEqual([
      { params: { l2: 2 }, loss: -0.5 },
      { params: { l2: 1 }, loss: 0 },
    ]);
  });
});

describe("the tuner", () => {
  it("makes as many trials as it is allowed, inside the space, and improves on a poor leader", async () => {
    const context = await contextFor(CHURN, { trials: 4 });
    const leader = await fitted(context, "stiff", "linear", { l2: 5000 });
    const results = await new Tuner(context).tune([{ leader: "stiff", space: PENALTY }]);

    const penalties = context.ledger.nodes().flatMap(({ id, params }) => (id.includes("trial") ? [params.l2] : []));
    expect(results).toHaveLength(4);
    expect(new Set(penalties.filter((l2) => Number(l2) >= 0.1 && Number(l2) <= 10)).size).toBe(4);
    expect(Math.min(...context.ledger.scoredModels().map(({ loss }) => loss))).toBeLessThan(0.8 * leader.loss);
    // As after a resume.
    expect(await new Tuner(context).tune([{ leader: "stiff", space: PENALTY }])).toEqual([]);
  });

  it("gives up on a space whose trials fail", async () => {
    const context = await contextFor(CHURN, { trials: 40 });
    await fitted(context, "line", "linear");
    const results = await new Tuner(context).tune([{ leader: "line", space: { l2: { choices: [-1, -2] } } }]);
    expect(results.length).toBeLessThan(4);
    expect(results[0]?.outcome).toMatchObject({ status: "failed", cause: "invalid" });
  });

  it("starts no trial when the time for fits is over", async () => {
    const context = await contextFor(CHURN);
    await fitted(context, "line", "linear");
    context.clock.moment = context.budget.endOf("search");
    expect(await new Tuner(context).tune(leadingStudies(context))).toEqual([]);
  });

  it("studies the best model of each of the two best families", async () => {
    const context = await contextFor(CHURN);
    await fitted(context, "line", "linear");
    await fitted(context, "stiffer", "linear", { l2: 30 });
    await fitted(context, "trees", "lightgbm");
    await fitted(context, "twig", "extra_trees", { rounds: 1 });
    const leaders = leadingStudies(context).map(({ leader }) => leader);
    expect(leaders).toEqual([expect.stringMatching(/^(line|stiffer)$/), "trees"]);
  });
});
