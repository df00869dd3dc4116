import { PRIORITY } from "../../execution/job-queue.js";
import { JobFailure } from "../../execution/jobs.js";
import type { Idea } from "../../modelling/feature-lab.js";
import { at, combinations, sortBy } from "../../run/lists.js";
import { DATA, node, upstream } from "../../solution/graph.js";
import { ARITHMETIC } from "../../solution/operators/row-features.js";
import { type Brief, builtIn } from "../stage.js";
import { idea, type Material, sourcesOf, standardIdeas } from "./ideas.js";

const SCREENED_COLUMNS = 12;
const KEPT_PAIRS = 16;

/** Of all the pairs of leading numbers, those that best explain what the baseline gets wrong. */
async function screenedArithmetic({ columns }: Material, { run, deadline }: Brief): Promise<Idea[]> {
  const { bench, lab } = run.modeller;
  const numbers = columns.filter(({ kind, distinct }) => kind === "number" && distinct > 2).slice(0, SCREENED_COLUMNS);
  const pairs = combinations(numbers, 2).flatMap((pair) =>
    ARITHMETIC.map((op) => ({ left: at(pair, 0).name, op, right: at(pair, 1).name })),
  );
  if (pairs.length === 0 || (await lab.baseline).status !== "scored") return [];

  const arithmetic = (chosen: typeof pairs) =>
    node("arithmetic", "features.arithmetic", sourcesOf(numbers), { pairs: chosen });
  const baseline = bench.scheduler.check(upstream(bench.ledger.nodes(), "baseline"), "predictions");
  const all = bench.scheduler.check(upstream([DATA, ...lab.base.nodes, arithmetic(pairs)], "arithmetic"), "features");
  const { gains } = await bench.scheduler.job(
    "screen",
    [...baseline, ...all],
    { model: "baseline" },
    { priority: PRIORITY.stage, deadline },
  );
  const ranked = sortBy([...pairs.entries()], ([index]) => -at(gains, index)).map(([, pair]) => pair);
  const distinct = ranked.filter(
    (pair) => ranked.find(({ left, right }) => left === pair.left && right === pair.right) === pair,
  );
  return [
    idea("arithmetic", "Ratios and differences expose what axis-parallel splits miss.", [
      arithmetic(distinct.slice(0, KEPT_PAIRS)),
    ]),
  ];
}

/** An idea that failed, for want of memory say, comes back on the leading half of its columns. */
function halved(failed: Idea, attempt: number): Idea {
  const rename = (id: string) => (failed.nodes.some((each) => each.id === id) ? `${id}_${attempt}` : id);
  const cut = (value: unknown) =>
    Array.isArray(value) ? value.slice(0, Math.ceil(value.length / 2 ** (attempt - 1))) : value;
  return {
    ...failed,
    nodes: failed.nodes.map(({ id, type, inputs, params }) =>
      node(
        rename(id),
        type,
        inputs.map(rename),
        Object.fromEntries(Object.entries(params).map(([name, value]) => [name, cut(value)])),
      ),
    ),
    outputs: failed.outputs.map(rename),
    categories: failed.categories?.map(rename),
    wide: failed.wide?.map(rename),
  };
}

export const builtInFeatures = builtIn<Idea[]>(async (brief) => {
  const { bench, lab } = brief.run.modeller;
  const baseline = await lab.baseline;
  const importance = new Map(Object.entries(baseline.status === "scored" ? baseline.importance : {}));
  const columns = sortBy(lab.base.columns, ({ name }) => -(importance.get(name) ?? 0));
  const material = { competition: bench.competition, shape: bench.shape, columns };
  const arithmetic = await screenedArithmetic(material, brief).catch((error: unknown) => {
    if (error instanceof JobFailure) return [];
    throw error;
  });
  const ideas = standardIdeas(material).toSpliced(3, 0, ...arithmetic);
  if (brief.attempt === 1) return ideas;
  return ideas
    .filter(({ name }) => brief.feedback.some(({ subject }) => subject === name))
    .map((each) => halved(each, brief.attempt));
});
