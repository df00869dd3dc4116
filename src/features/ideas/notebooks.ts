import { chunk, uniqBy } from "es-toolkit/array";
import { groupBy } from "../../core/lists.js";
import { JobFailure, type JobResult } from "../../execution/jobs.js";
import type { Notebook } from "../../knowledge/notebooks.js";
import { type FeatureSet, joined } from "../../solution/feature-set.js";
import { DATA, type GraphNode, node, type Params } from "../../solution/graph.js";
import { GraphError } from "../../solution/operator.js";
import type { Context } from "../../training/context.js";
import type { Idea } from "../idea.js";

type Step = NonNullable<JobResult<"notebooks">["features"][number][number]["steps"]>[number];

interface Feature {
  name: string;
  /** The notebook and the cell. */
  credit: string;
  steps: Step[];
}

const MOST = { notebooks: 200, features: 120, ideas: 20 };

/** The last step under another name, if it is one that is freely named. */
function named({ params }: Step, name: string): Params {
  if (Array.isArray(params.parts) && "pattern" in Object(params.parts[0]))
    return { parts: [{ ...params.parts[0], name }] };
  return "expression" in params ? { ...params, name } : params;
}

function nodesOf({ name, steps }: Feature, number: number): FeatureSet {
  const nodes: GraphNode[] = [];
  for (const [index, step] of steps.entries()) {
    const params = index === steps.length - 1 ? named(step, `${name} (notebook ${number})`) : step.params;
    nodes.push(node(`notebook_${number}_${index + 1}`, step.type, [DATA.id, ...nodes.map(({ id }) => id)], params));
  }
  return { nodes, outputs: nodes.slice(-1).map(({ id }) => id) };
}

/** False where it needs a column that is not here, or the target. */
function suits({ scheduler }: Context, feature: Feature): boolean {
  try {
    scheduler.check([DATA, ...nodesOf(feature, 0).nodes], "features");
    return true;
  } catch (error) {
    if (error instanceof GraphError) return false;
    throw error;
  }
}

async function featuresIn(context: Context, all: readonly Notebook[]): Promise<Feature[]> {
  const { scheduler, dataset, budget } = context;
  const quoted = dataset.source.columns.flatMap(({ name }) => [`"${name}"`, `'${name}'`, `.${name}`]);
  const notebooks = all
    .filter(({ cells }) => cells.some((code) => quoted.some((name) => code?.includes(name))))
    .slice(0, MOST.notebooks);
  if (notebooks.length === 0) return [];
  const input = { notebooks: notebooks.map(({ cells }) => cells) };
  const read = await scheduler.job("notebooks", [], input, budget.during("ideas")).catch(JobFailure.ignore);
  return notebooks.flatMap(({ source }, index) =>
    (read?.features[index] ?? []).flatMap(({ name, cell, steps }) =>
      steps ? [{ name, steps, credit: `${source}, cell ${cell}` }] : [],
    ),
  );
}

/** The columns that the knowledge base's notebooks make from those of this table. Many are judged a few at a time. */
export async function notebookIdeas(context: Context): Promise<Idea[]> {
  const read = await featuresIn(context, await context.notebooks);
  const distinct = uniqBy(read, (feature) => JSON.stringify(nodesOf({ ...feature, name: "" }, 0)));
  const features = distinct.filter((feature) => suits(context, feature)).slice(0, MOST.features);
  const size = Math.max(1, Math.ceil(features.length / MOST.ideas));
  return [...groupBy(features, ({ credit }) => credit)].flatMap(([credit, ofCell]) =>
    chunk(ofCell, size).map((some) => ({
      name: some.map(({ name }) => name.slice(0, 40)).join(", "),
      hypothesis: `Made in a notebook (from ${credit})`,
      source: credit,
      ...joined(...some.map((feature) => nodesOf(feature, features.indexOf(feature) + 1))),
    })),
  );
}
