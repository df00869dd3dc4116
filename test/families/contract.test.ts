// What every family for flat tables must do. A new one is held to it as soon as it is in FAMILIES.
import { describe, expect, it } from "vitest";
import { fitSize } from "../../src/budget/sizing.js";
import { asLoss } from "../../src/competition/metrics.js";
import { mean } from "../../src/core/lists.js";
import { installedPython } from "../../src/execution/python-environment.js";
import { ALL_ROWS } from "../../src/execution/scheduler.js";
import type { Family } from "../../src/families/family.js";
import { FAMILIES } from "../../src/families/index.js";
import type { Params } from "../../src/solution/graph.js";
import { shape } from "../support/accounts.js";
import { type Dice, type Recipe, type Row, round } from "../support/competitions.js";
import { fitted, graphFor, type TestContext, useContexts } from "../support/context.js";
import { submittedAndLoaded } from "../support/saved-model.js";

const contextFor = useContexts();

const LEAST_SQUARES = `
def design(X):
    numbers = X.select_dtypes("number").fillna(0).to_numpy()
    return np.column_stack([np.ones(len(X)), numbers])

def fit(X, y, ctx):
    wanted = np.eye(ctx["classes"])[np.asarray(y).astype(int)] if ctx["classes"] else np.asarray(y)[:, None]
    return np.linalg.lstsq(design(X), wanted, rcond=None)[0]

def predict(model, X, ctx):
    return np.clip(design(X) @ model, 0.01, 0.99) if ctx["classes"] else design(X) @ model
`;

/** The params that have no default. */
const REQUIRED: Record<string, Params> = {
  code: { code: LEAST_SQUARES },
  script: { code: LEAST_SQUARES },
  multitask: { outcomes: ["later"] },
};

/** The signal is in a number with gaps and in a category. A tenth of test has a level that train lacks. */
function table(label: (signal: number) => Row, hidden = ["y"]): Recipe {
  const row = (random: Dice, index: number): Row => {
    const [size, colour] = [round(random.normal()), random.pick(["red", "blue", "grey"])];
    const signal = size + (colour === "red" ? 0.5 : 0) + 0.2 * random.normal();
    return {
      size: index % 25 === 0 ? "" : size,
      colour: index >= 600 && index % 10 === 3 ? "mauve" : colour,
      shop: `shop ${random.whole(12)}`,
      later: round(signal + random.normal()),
      ...label(signal),
    };
  };
  return { row, hidden: [...hidden, "later"], train: 600 };
}

const grade = (signal: number): number => Number(signal > -0.4) + Number(signal > 0.6);
const NUMBER = table((signal) => ({ y: round(signal) }));
const TWO_CLASSES = table((signal) => ({ y: Number(signal > 0) }));

/** Each bar is far better than a constant does. */
const TASKS: [name: string, recipe: Recipe, settings: object, bar: number][] = [
  ["a number", NUMBER, { metric: "r2" }, 0.6],
  ["two classes", TWO_CLASSES, { metric: "auc" }, 0.88],
  ["three classes", table((signal) => ({ y: "abc"[grade(signal)] ?? "" })), { metric: "accuracy" }, 0.6],
  ["grades", table((signal) => ({ y: 1 + grade(signal) })), { metric: "qwk" }, 0.65],
  [
    "two targets",
    table((signal) => ({ y: round(signal), z: round(-10 * signal) }), ["y", "z"]),
    { metric: "r2", target: ["y", "z"] },
    0.6,
  ],
  ["a ranking", TWO_CLASSES, { metric: "gauc", group: "shop" }, 0.88],
];

const paramsOf = (family: Family): Params => REQUIRED[family.name] ?? {};

const predictions = (context: TestContext, family: Family) =>
  submittedAndLoaded(context, family.name, paramsOf(family));

/** A number to learn, or two classes for a family that takes nothing else. */
async function simplest(family: Family, recipe: (label: (signal: number) => Row) => Recipe, settings: object = {}) {
  const given = { target: "y", ...settings };
  const numeric = await contextFor(
    recipe((signal) => ({ y: round(signal) })),
    { ...given, metric: "rmse" },
  );
  if (family.suits(numeric.shape)) return numeric;
  const classes = recipe((signal) => ({ y: Number(signal > 0) }));
  const binary = await contextFor(classes, { ...given, metric: "logloss" });
  return family.suits(binary.shape) ? binary : contextFor(classes, { ...given, metric: "gauc", group: "shop" });
}

/** How much higher the test rows with a positive `size` are predicted than the rest. */
function slope({ answers }: TestContext, predicted: readonly number[]): number {
  const where = (isWanted: boolean) => predicted.filter((_, row) => Number(answers[row]?.size) > 0 === isWanted);
  return mean(where(true)) - mean(where(false));
}

for (const family of FAMILIES.filter(({ isForecaster }) => !isForecaster)) {
  const isInstalled =
    !family.needs || (await installedPython({ interpreter: process.env.FOLDWISE_PYTHON, extras: [family.needs] }));

  // A test downloads no weights, and random ones would learn nothing.
  const hasWeights = !family.checkpoints || process.env.FOLDWISE_PRETRAINED;

  describe.runIf(isInstalled && hasWeights)(family.name, () => {
    it.for(TASKS)(
      "learns %s through gaps and unseen levels, and predicts the same once saved",
      async ([, recipe, settings, bar], { skip }) => {
        const context = await contextFor(recipe, { target: "y", ...settings });
        skip(!family.suits(context.shape));
        const { score, submitted, loaded } = await predictions(context, family);

        const { metric } = context.competition.task;
        expect(asLoss(metric, score)).toBeLessThan(asLoss(metric, bar));
        expect(submitted.filter(Number.isFinite)).toHaveLength(100 * context.shape.targets);
        expect(loaded).toEqual(submitted.map((value) => expect.closeTo(value, 5)));
      },
    );

    it.runIf(family.usesWeights)("follows the rows that weigh most", async () => {
      // Two rows in three say the opposite, and weigh next to nothing.
      const contested = (label: (signal: number) => Row): Recipe => ({
        row(random, index) {
          const [size, isHeavy] = [random.pick([-1, 1]), index % 3 === 0];
          const signal = (isHeavy ? size : -size) + 0.3 * random.normal();
          const shop = `shop ${random.whole(12)}`;
          return { size, shop, later: random.whole(9), weight: isHeavy ? 30 : 1, ...label(signal) };
        },
        hidden: ["y", "later", "weight"],
        train: 600,
      });
      const context = await simplest(family, contested, { weight: "weight" });
      expect(slope(context, (await predictions(context, family)).submitted)).toBeGreaterThan(0.3);
    });

    it("uses both of only two columns", async () => {
      const both = (label: (signal: number) => Row): Recipe => ({
        row(random) {
          const [size, shop] = [round(random.normal()), random.whole(4)];
          return { size, shop: `shop ${shop}`, later: random.whole(9), ...label(size + 0.3 * (shop - 1.5)) };
        },
        hidden: ["y", "later"],
        train: 600,
      });
      const context = await simplest(family, both);
      expect(context.shape.columns).toBe(2);
      expect(slope(context, (await predictions(context, family)).submitted)).toBeGreaterThan(0.3);
    });

    const hasRounds = family.effort?.param === "rounds";

    it.runIf(hasRounds || family.isGenerated)("stops when its time is up, and leaves a worker that works", async () => {
      const context = await simplest(family, table);
      const endless = hasRounds ? { rounds: 100_000 } : { code: LEAST_SQUARES.replace("wanted =", "while True: _ =") };
      await fitted(context, "before", family.name, paramsOf(family));
      const graph = graphFor(context, "endless", family.name, { ...paramsOf(family), ...endless });
      const nodes = context.scheduler.check(graph, "predictions");

      await expect(
        context.scheduler.fit(nodes, { fold: ALL_ROWS, part: ALL_ROWS }, { priority: 0, deadline: 0.3 }),
      ).rejects.toMatchObject({ cause: "timeout" });
      expect((await fitted(context, "after", family.name, { ...paramsOf(family), seed: 1 })).foldScores).toHaveLength(
        2,
      );
    });

    it.skipIf(family.isGenerated)("has a cost that fewer rows lower, so that a sample keeps it on time", () => {
      const cost = (change: object) => family.cost(paramsOf(family), fitSize(shape({ rows: 50_000, ...change })));
      expect(cost({ rows: 5000 })).toBeLessThan(cost({}) / 2);
      expect(cost({ targets: 10, outputs: 10 })).toBeGreaterThan(cost({}));
    });
  });
}
