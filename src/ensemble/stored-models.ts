import { chunk } from "es-toolkit/array";
import type { Competition } from "../competition/competition.js";
import { outputSuffixes } from "../competition/task.js";
import { percent } from "../core/format.js";
import { at, sortBy } from "../core/lists.js";
import { JobFailure, type PredictionLayout } from "../execution/jobs.js";
import type { ScoredModel } from "../execution/ledger.js";
import { type Graph, isStored, node, STORED } from "../solution/graph.js";
import { compare } from "../training/comparison.js";
import type { FitContext } from "../training/context.js";
import type { Ensemble } from "./blending.js";
import { type Source, unfitPredictions } from "./prediction-sources.js";

/** A job's results wait for its last model, and more jobs than workers even out their lengths. */
const MODELS_A_JOB = 25;
const MOST_COMPARED = 40;
/** Honest models seldom lead a run's own best by this share of its loss. */
const SUSPECT = { gain: 0.12, sigmas: 3 };

/** The names that a file of predictions may give its columns. */
export function layoutOf({ task, submission: { fields }, id, trainText }: Competition): PredictionLayout {
  const namesOf = (target: number, code?: number) =>
    fields.flatMap((field) =>
      field.holds !== "key" &&
      field.target === target &&
      (code === undefined || (field.holds === "class" && field.code === code))
        ? field.name
        : [],
    );
  return {
    trainFileRows: trainText.rows,
    keys: [id, ...fields.flatMap((field) => (field.holds === "key" ? field.name : []))],
    suffixes: outputSuffixes(task),
    targets: task.targets.map(({ name, classes }, target) => ({
      names: [name, ...(namesOf(target).length === 1 ? namesOf(target) : [])],
      classes,
      classColumns: classes.map((each, code) => [each, `${name}_${each}`, ...namesOf(target, code)]),
    })),
  };
}

export interface StoredModel extends ScoredModel {
  source: Source;
}

/** Reads and scores models that were fitted elsewhere. A file of the user's that will not do is an error. */
export async function adopt(context: FitContext, sources: readonly Source[]): Promise<StoredModel[]> {
  const { scheduler, ledger, budget, competition } = context;
  // A resumed run reads its files again, under the ids that they had.
  const earlier = new Set(
    ledger
      .nodes()
      .filter(isStored)
      .map(({ id }) => id),
  );
  const idOf = ({ origin, name }: Source) =>
    earlier.delete(`${origin}/${name}`) ? `${origin}/${name}` : ledger.freeId(`${origin}/${name}`);
  const adoptSome = async (some: Source[]) => {
    const nodes = some.map(idOf).map((id) => node(id, STORED, [], { name: id }));
    const checked = scheduler.check(
      [
        ...nodes,
        node(
          "",
          "ensemble.blend",
          nodes.map(({ id }) => id),
        ),
      ],
      "predictions",
    );
    const input = { layout: layoutOf(competition), sources: some };
    const { models, constantLoss } = await scheduler.job("adopt", checked, input, budget.urgently("delivery"));
    ledger.addNodes(nodes);
    return models.flatMap((model, index): StoredModel[] => {
      const [source, { id, key }] = [at(some, index), at(checked, index)];
      if ("problem" in model) {
        if (!source.family) throw unfitPredictions(model.problem);
        ledger.warn(`Models of another run are left out where they lack rows that are validated here.`);
        return [];
      }
      if (!source.family && model.measure.loss > constantLoss)
        ledger.warn(
          `${source.oof} does worse than a constant. Check its rows' order, and that it holds probabilities of the right class.`,
        );
      const fit = { foldLosses: [], rounds: [], importance: {}, seconds: 0 };
      return [
        { status: "scored", stage: "load", id, key, family: source.family ?? id, source, ...model.measure, ...fit },
      ];
    });
  };
  return (await Promise.all(chunk(sources, MODELS_A_JOB).map(adoptSome))).flat();
}

/** Sets each model of the user's against the best that Foldwise fitted itself, and warns of a lead that is too great. */
export async function measureStored(
  context: FitContext,
  stored: readonly StoredModel[],
  reference: Graph,
  { members }: Ensemble,
): Promise<void> {
  const { ledger } = context;
  const own = sortBy(
    stored.filter(({ source }) => !source.family),
    ({ id, loss }) => (id in members ? -1 : loss),
  );
  const measureOne = async ({ id, source, score }: StoredModel, rank: number) => {
    const found =
      rank < MOST_COMPARED ? await compare(context, ledger.graphOf(id), reference).catch(JobFailure.ignore) : undefined;
    ledger.record({
      type: "own_work_measured",
      kind: "predictions",
      id,
      name: source.name,
      score,
      gain: found?.blend ?? null,
    });
    if (found && found.own.gain > Math.max(SUSPECT.gain, SUSPECT.sigmas * found.own.sigma))
      ledger.warn(
        `${source.oof} looks fitted on its own labels: its loss is ${percent(found.own.gain)} below the best of Foldwise's own. If it is not truly out of fold, the blend and its expected score are wrong: take it out.`,
      );
  };
  await Promise.all(own.map(measureOne));
}
