import { readFileSync } from "node:fs";
import { range, sum } from "es-toolkit/math";
import { describe, expect, it, vi } from "vitest";
import { FILES } from "../../src/core/run-folder.js";
import { greedyBlend, measureEnsembles, singleModel } from "../../src/ensemble/blending.js";
import { finalSolution } from "../../src/ensemble/final-solution.js";
import { METHODS } from "../../src/ensemble/pick.js";
import { Publisher } from "../../src/ensemble/publisher.js";
import { refit, refitWeight, withoutRefit } from "../../src/ensemble/refit.js";
import { saveModel } from "../../src/stages/submission/artifacts.js";
import { writeSaferPick } from "../../src/trust/safer-pick.js";
import { type Recipe, round } from "../support/competitions.js";
import { AMPLE, fitted, rethrow, scoredModel, type TestContext, useContexts } from "../support/context.js";

const contextFor = useContexts();
const WAIT = { timeout: 60_000, interval: 10 };

/** A line, which trees follow badly, and a step, which a line cannot follow. */
const MIXED: Recipe = {
  row(random) {
    const [a, b, c, d] = [random.normal(), random.normal(), random.normal(), random.normal()].map(round);
    return { a, b, c, d, y: round(a + b + c + 1.2 * Number(Math.abs(d) > 0.7) + 0.3 * random.normal()) };
  },
  hidden: ["y"],
  description: "Scored by RMSE.",
};
const STUMP = { rounds: 1, leaves: 2 };

async function withModels(settings: object = {}): Promise<TestContext> {
  const context = await contextFor(MIXED, settings);
  await fitted(context, "line", "linear");
  await fitted(context, "trees", "lightgbm", { minLeaf: 3, leaves: 4, learningRate: 0.2 });
  await fitted(context, "stump", "lightgbm", STUMP);
  return context;
}

const alone = (context: TestContext, id: string) => singleModel(context, scoredModel(context, id));
const onDisk = ({ folder }: TestContext) => readFileSync(folder.path(FILES.submission), "utf8");

describe("blending", () => {
  it("beats each of two models that err differently, and leaves out one that adds nothing", async () => {
    const context = await withModels();
    const { members, measure } = await greedyBlend(context, AMPLE);
    expect(Object.keys(members).sort()).toEqual(["line", "trees"]);
    expect(sum(Object.values(members).map(Number))).toBeCloseTo(1, 3);
    expect(measure.score).toBeLessThan(0.98 * Math.min(...context.ledger.scoredModels().map(({ score }) => score)));
  });

  it("measures the best single model beside the ensembles, and is left with it when there is no time", async () => {
    const context = await withModels();
    const methods = async (deadline: number) =>
      (await measureEnsembles(context, { priority: 0, deadline })).map(({ method }) => method);
    expect(await methods(600)).toEqual(
      expect.arrayContaining([METHODS.greedy, METHODS.vote, METHODS.stack, METHODS.single]),
    );
    expect(await methods(0)).toEqual([METHODS.single]);
  });

  it("ends with the blend of all models, however well an interim one measured", async () => {
    const context = await withModels();
    const lucky = {
      ...alone(context, "line"),
      method: METHODS.greedy,
      measure: { score: 0.01, loss: 0.01, foldScores: [] },
    };
    const picked = await finalSolution(context, { blend: lucky, delivered: undefined }, () => {});
    expect(Object.keys(picked?.ensemble.members ?? {}).sort()).toEqual(["line", "trees"]);
  });

  it("never uses a model whose fits have left the cache", async () => {
    const context = await withModels();
    context.ledger.record({ type: "models_retired", ids: ["trees", "stump"] });
    expect((await greedyBlend(context, AMPLE)).members).toEqual({ line: 1 });
  });
});

describe("the publisher", () => {
  it("writes the first model's submission unasked, and replaces it when a better one comes", async () => {
    const context = await contextFor(MIXED);
    const publisher = new Publisher(context, rethrow);
    const written = () => context.ledger.all("submission_written");
    await fitted(context, "stump", "lightgbm", STUMP);
    await vi.waitUntil(() => written().length === 1, WAIT);
    const first = onDisk(context);
    await fitted(context, "line", "linear");
    await vi.waitUntil(() => written().length === 2, WAIT);
    await publisher.close();

    expect(first.trim().split("\n")).toHaveLength(101);
    expect(onDisk(context)).not.toBe(first);
    expect(written()[1]?.score).toBeLessThan(Number(written()[0]?.score) / 2);
  });

  it("leaves a finished run's files alone until the final pick, which keeps them against a worse solution", async () => {
    const context = await withModels();
    const earlier = new Publisher(context, rethrow);
    await earlier.close();
    const delivered = await finalSolution(context, earlier, () => {});
    if (!delivered) throw new Error("Nothing was picked.");
    await earlier.publish(delivered);
    await saveModel(context, delivered);
    const before = onDisk(context);

    // What is left to choose from is all worse.
    context.ledger.record({ type: "models_retired", ids: ["line", "trees"] });
    const publisher = new Publisher(context, rethrow);
    await fitted(context, "another", "lightgbm", { ...STUMP, rounds: 3 });
    await publisher.close();
    const picked = await finalSolution(context, publisher, () => {});

    expect(onDisk(context)).toBe(before);
    expect([picked?.ensemble.members, picked?.foldModels]).toEqual([delivered.ensemble.members, delivered.foldModels]);
  });

  it("writes a safer submission beside the best, and takes away one that no longer goes with it", async () => {
    const context = await withModels();
    const publisher = new Publisher(context, rethrow);
    await publisher.close();
    const [blend, line] = [await greedyBlend(context, AMPLE), alone(context, "line")];
    const vote = (await measureEnsembles(context, AMPLE)).find(({ method }) => method === METHODS.vote);
    const best = { ensemble: blend, foldModels: withoutRefit(context, blend) };
    const safer = () => readFileSync(context.folder.path(FILES.safer), "utf8");

    await writeSaferPick(context, publisher, best, vote);
    expect(safer().trim().split("\n")).toHaveLength(101);
    await writeSaferPick(context, publisher, best, line);
    expect(safer).toThrow(/ENOENT/);
  });
});

describe("the refit", () => {
  it("joins the fold models under four seeds, with more rounds than they stopped at", async () => {
    const context = await withModels();
    const { trees = [] } = await refit(context, alone(context, "trees"));
    const rounds = Math.min(...scoredModel(context, "trees").rounds);

    expect(trees.map(({ fold, share }) => [fold, share.toFixed(3)])).toEqual([
      ["0", "0.190"],
      ["1", "0.190"],
      ...range(4).map(() => ["all", "0.155"]),
    ]);
    expect(Number(trees[2]?.part.split("-")[1])).toBeGreaterThan(rounds);
    const { key } = scoredModel(context, "trees");
    const onTest = trees.map(({ part }) => readFileSync(context.folder.path(FILES.nodes, key, `${part}.test`), "hex"));
    expect(new Set(onTest).size).toBe(6);
  });

  it("is repeated for a stack's members too", async () => {
    const context = await withModels();
    const stack = (await measureEnsembles(context, AMPLE)).find(({ method }) => method === METHODS.stack);
    const { trees = [] } = stack ? await refit(context, stack) : {};
    expect(trees.filter(({ fold }) => fold === "all")).toHaveLength(4);
  });

  it("is made once of a model that has no seed", async () => {
    const context = await withModels();
    const { line = [] } = await refit(context, alone(context, "line"));
    expect(line.map(({ share }) => share)).toEqual([0.275, 0.275, 0.45]);
  });

  it("is left out when its time has passed", async () => {
    const context = await withModels();
    context.clock.moment = context.budget.refitEnd;
    const ensemble = alone(context, "trees");
    expect(await refit(context, ensemble)).toEqual(withoutRefit(context, ensemble));
  });

  it("weighs more beside fewer folds, and stands alone in a forecast", () => {
    expect([refitWeight(15, false), refitWeight(5, false), refitWeight(1, false), refitWeight(1, true)]).toEqual([
      0.3, 0.45, 0.6, 1,
    ]);
  });
});
