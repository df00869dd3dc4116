import { describe, expect, it } from "vitest";
import { baseFeatures } from "../../src/features/base-features.js";
import { Baseline } from "../../src/training/baseline.js";
import { crossValidate } from "../../src/training/cross-validation.js";
import type { ModelPlan } from "../../src/training/plans.js";
import { Trainer } from "../../src/training/trainer.js";
import { CHURN, type Recipe, round } from "../support/competitions.js";
import { AMPLE, graphFor, scoredModel, useContexts } from "../support/context.js";

const contextFor = useContexts();

const plan = (family: string, changes: Partial<ModelPlan> = {}): ModelPlan => ({
  name: family,
  type: `model.${family}`,
  features: "best",
  params: {},
  share: 1,
  isRequired: false,
  ...changes,
});

async function trainerFor(recipe: Recipe = CHURN) {
  const context = await contextFor(recipe);
  const base = baseFeatures(context.competition);
  const baseline = new Baseline(context, base);
  await baseline.outcome;
  const another = () => new Trainer(context, baseline, { sets: { base, best: base, categorical: base, wide: base } });
  return { context, trainer: another(), another };
}

describe("the trainer", () => {
  it("freezes the effort that the clock allowed into the model's params", async () => {
    const { context, trainer } = await trainerFor();
    const [training] = await trainer.trainAll([plan("lightgbm")]);
    expect(training?.outcome?.status).toBe("scored");
    expect(context.ledger.graphOf("lightgbm").at(-1)?.params).toEqual({ learningRate: 0.05, rounds: 8000 });
  });

  it("fits a plan once, however often it is asked for", async () => {
    const { context, trainer, another } = await trainerFor();
    const [first, second] = await trainer.trainAll([plan("linear"), plan("linear", { name: "again" })]);
    const [third] = await another().trainAll([plan("linear")]);
    expect([second?.outcome, third?.outcome]).toEqual([first?.outcome, first?.outcome]);
    expect(context.ledger.scoredModels().map(({ id }) => id)).toEqual(["baseline", "linear"]);
  });

  it("late in the run, fits what is required and skips the rest", async () => {
    const { context, trainer } = await trainerFor();
    context.clock.moment = context.budget.endOf("search") - 2;
    const slow = plan("mlp", { params: { width: 2048, depth: 6 } });
    const trained = await trainer.trainAll([slow, plan("linear", { isRequired: true })]);
    expect(trained.map(({ outcome }) => outcome?.status)).toEqual([undefined, "scored"]);
  });

  it("fits no more of a family that is far behind, unless it is required", async () => {
    const { trainer } = await trainerFor();
    await trainer.trainAll([plan("linear", { params: { l2: 1e6 } }), plan("lightgbm")]);
    const later = [plan("linear"), plan("lightgbm", { params: { leaves: 4 } })];
    expect((await trainer.trainAll(later)).map(({ outcome }) => outcome?.status)).toEqual([undefined, "scored"]);
    const [required] = await trainer.trainAll([plan("linear", { params: { l2: 2 }, isRequired: true })]);
    expect(required?.outcome?.status).toBe("scored");
  });

  it("stops a preset that adds nothing to the blend after one fold, but not one that errs differently", async () => {
    const { context, trainer } = await trainerFor({
      row(random) {
        const [a, b, c] = [round(random.normal()), round(random.normal()), round(random.normal())];
        return { a, b, c, y: round(3 * a + 3 * b + Math.sign(c) + 0.3 * random.normal()) };
      },
      hidden: ["y"],
      train: 2000,
    });
    const mean = plan("lightgbm", { name: "mean", params: { minLeaf: 900 } });
    const proposed = { ...mean, params: { minLeaf: 800 }, proposal: { name: "mean", hypothesis: "h", tokens: 0 } };
    const trained = await trainer.trainAll([plan("linear"), mean, { ...proposed, isRequired: true }]);

    expect(trained.map(({ outcome }) => outcome)).toMatchObject([
      { status: "scored" },
      { status: "pruned", foldLosses: [expect.any(Number)] },
      { status: "scored" },
    ]);
    expect(scoredModel(context, "linear").loss).toBeGreaterThan(scoredModel(context, "baseline").loss);
  });

  it("records an author's mistake as that model's failure, and goes on", async () => {
    const { trainer } = await trainerFor();
    const trained = await trainer.trainAll([plan("magic"), plan("linear", { params: { l2: -1 } }), plan("linear")]);
    expect(trained.map(({ outcome }) => outcome)).toMatchObject([
      { status: "failed", cause: "invalid", message: expect.stringContaining("unknown type") },
      { status: "failed", cause: "invalid", message: expect.stringContaining("l2") },
      { status: "scored" },
    ]);
  });
});

describe("cross-validation", () => {
  it("stops a hopeless model after its first fold, and never ranks it", async () => {
    const context = await contextFor(CHURN, { folds: 5 });
    const graph = graphFor(context, "model", "linear");
    const outcome = await crossValidate(context, { graph, stage: "tune", isHopeless: () => true }, AMPLE);
    expect(outcome).toMatchObject({ status: "pruned", foldLosses: [expect.any(Number)] });
    expect(context.ledger.scoredModels()).toEqual([]);
  });

  it("records a score that cannot be believed as a leak", async () => {
    const context = await contextFor(CHURN);
    const graph = graphFor(context, "model", "linear");
    const outcome = await crossValidate(context, { graph, stage: "train", doubt: () => "Too good." }, AMPLE);
    expect(outcome).toMatchObject({ status: "failed", cause: "leak", message: "Too good." });
  });
});
