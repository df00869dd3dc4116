import { expect, it } from "vitest";
import { baseFeatures } from "../../src/features/base-features.js";
import { FeatureJudge } from "../../src/features/feature-judge.js";
import { idea } from "../../src/features/ideas/standard.js";
import { DATA, node } from "../../src/solution/graph.js";
import { Baseline } from "../../src/training/baseline.js";
import { type Recipe, round } from "../support/competitions.js";
import { useContexts } from "../support/context.js";

const contextFor = useContexts();

const GAP: Recipe = {
  row(random) {
    const a = round(10 * random.normal());
    const gap = round(random.normal());
    return { a, b: round(a - gap), y: round(gap + 0.1 * random.normal()) };
  },
  hidden: ["y"],
  description: "Scored by RMSE.",
};

const combining = (name: string, op: string) =>
  idea(name, "", [node(name, "features.arithmetic", [DATA.id], { pairs: [{ left: "a", op, right: "b" }] })]);

it("measures only the pressing ideas when the baseline has used up the ideas' time", async () => {
  const context = await contextFor(GAP);
  const base = baseFeatures(context.competition);
  const baseline = new Baseline(context, base);
  await baseline.outcome;
  context.clock.moment = context.budget.endOf("ideas");

  const ideas = [combining("ratio", "/"), { ...combining("gap", "-"), isPressing: true }];
  const judged = await new FeatureJudge(context, base, baseline).judge(ideas, "built-in");
  expect(judged.map(({ verdict }) => verdict)).toEqual(["not measured", "kept"]);
});
