import { clamp } from "../run/lists.js";

import { DATA, familyOf, node } from "../solution/graph.js";
import { type FeatureSet, type FeatureSets, setOf } from "./feature-sets.js";
import { type Cast, castOf } from "./ranking.js";
import type { Shape } from "./shape.js";
import type { Workbench } from "./workbench.js";

/** A model to try. The clock sets its rounds, and may raise its learning rate. */
export interface ModelPlan {
  name: string;
  type: string;
  /** One of the lab's sets as it then stands, or features of the plan's own. */
  features: keyof FeatureSets | FeatureSet;
  params: Record<string, unknown>;
  /** Its claim on the time, beside the other plans'. */
  share: number;
  /** When time is short, a required model is cut down; any other is skipped. */
  isRequired: boolean;
  /** Present on an LLM's plan, for the account of what it was worth. */
  proposal?: { name: string; hypothesis: string; tokens: number };
}

const plan = (
  name: string,
  family: string,
  features: ModelPlan["features"],
  share: number,
  params: ModelPlan["params"],
  isRequired = false,
): ModelPlan => ({
  name,
  type: `model.${family}`,
  features,
  params,
  share,
  isRequired,
});

type Choice = Pick<Workbench, "competition" | "shape" | "settings" | "hasTorch">;

const allowed = ({ models }: Choice["settings"], plans: ModelPlan[]): ModelPlan[] =>
  plans.filter((each) => models?.some((family) => `${familyOf(each)}_`.startsWith(`${family}_`)) ?? true);

/** LightGBM's own limit of 32 lets it learn a category of many levels by heart. */
const SPLIT_LEVELS = 4;

const objective = (shape: Shape) => ({ loss: shape.isAbsolute ? "huber" : "l2", logTarget: shape.isSkewed });

/** The quick LightGBM that gives the first submission, and by which feature ideas are judged. */
export function yardstick(shape: Shape, coreSeconds: number): Record<string, unknown> {
  const affordableRows = Math.round(
    (clamp(coreSeconds, 60, 600) * 12_000) / (Math.max(10, shape.columns) * shape.outputs),
  );
  return {
    ...objective(shape),
    rounds: 300,
    learningRate: shape.isSmall ? 0.1 : 0.15,
    leaves: shape.isSmall ? 8 : 24,
    minLeaf: clamp(Math.round(shape.rows / 100), 2, 20),
    rowShare: 1,
    columnShare: 0.5,
    l2: 3,
    splitLevels: SPLIT_LEVELS,
    maxRows: affordableRows < shape.rows ? Math.max(500, affordableRows) : null,
  };
}

/** Leaves that grow with the data keep a forest's size, and its time, in bounds. */
const forestLeaf = (shape: Shape): number =>
  Math.ceil((shape.rows * Math.sqrt(shape.outputs)) / 6000) + (shape.hasClasses ? 1 : 0);

/** Bins multiply the width of a matrix, which few rows cannot support and very many cannot afford. */
export const suitsBins = ({ isSmall, rows }: Shape): boolean => !isSmall && rows <= 200_000;

/** Cheap models on the base features, for workers that would idle while features are being judged. */
export function warmUps({ competition, shape, settings }: Choice): ModelPlan[] {
  if (competition.task.group) return [];
  return allowed(settings, [
    plan("extra_trees_raw", "extra_trees", "base", 0.4, {
      minLeaf: forestLeaf(shape),
      columnShare: 0.5,
      logTarget: shape.isSkewed,
    }),
    plan("linear_raw", "linear", "base", 0.3, { l2: 3, logTarget: shape.isSkewed }),
  ]);
}

function rankingPortfolio({ competition, shape, hasTorch }: Choice, { user, item, attributes }: Cast): ModelPlan[] {
  // Every field enters every interaction of a factorisation machine, so it gets few.
  const fields = (count: number): FeatureSet => {
    const others = attributes
      .filter(({ kind, name }) => kind !== "text" && name !== competition.validation.timeColumn)
      .slice(0, count);
    const ids = node("ids", "features.raw_categorical", [DATA.id], { columns: [user, item ?? []].flat() });
    return others.length > 0
      ? setOf(ids, node(`fields_${count}`, "features.columns", [DATA.id], { columns: others.map(({ name }) => name) }))
      : setOf(ids);
  };
  const boosted = {
    learningRate: 0.04,
    leaves: shape.isSmall ? 8 : 31,
    minLeaf: clamp(Math.round(shape.rows / 500), 2, 100),
    columnShare: 0.4,
    l2: 10,
  };
  const { outcomes } = competition;
  return [
    plan("fm", "fm", fields(1), 1.5, {}, true),
    plan("lightgbm_binary", shape.hasClasses ? "lightgbm_binary" : "lightgbm", "best", 1.5, boosted, true),
    ...outcomes.slice(0, 1).map((outcome) => plan("fm_outcome", "fm", fields(1), 1.5, { outcome })),
    plan("lightgbm_rank", "lightgbm_rank", "best", 1.5, boosted, true),
    plan("catboost", "catboost", "best", 1.5, { learningRate: 0.06, depth: 6, columnShare: 0.5, l2: 10 }),
    ...(hasTorch ? [plan("deepfm", "deepfm", fields(6), 1.5, {})] : []),
    ...(hasTorch && outcomes.length > 0
      ? [plan("multitask", "multitask", fields(6), 1.5, { outcomes: outcomes.slice(0, 6) })]
      : []),
  ];
}

/** With time for only a few fits like the yardstick's, three models that converge beat ten that are cut short. */
export function lean(plans: readonly ModelPlan[], shape: Shape): ModelPlan[] {
  const shares: Record<string, number> = {
    lightgbm: 3,
    linear: 0.3,
    mlp: 1.5,
    ...(shape.outputs === 1 && { catboost: 3 }),
    // Its cost grows with the rows, and hardly with the columns or the classes.
    ...(shape.rows <= 10_000 && { kernel: 1.5 }),
  };
  return plans.flatMap((each) => (each.name in shares ? [{ ...each, share: shares[each.name] ?? each.share }] : []));
}

/** One of each family, then variants that tend to earn a place in the blend by differing from those. */
export function portfolio(choice: Choice): ModelPlan[] {
  const { competition, shape, settings } = choice;
  const cast = castOf(competition);
  if (cast) return allowed(settings, rankingPortfolio(choice, cast));
  const { isSmall, hasClasses } = shape;
  const boosted = objective(shape);
  const logTarget = shape.isSkewed;
  const minLeaf = (usual: number) => clamp(Math.round(shape.rows / 80), 2, usual);
  const linear = { l2: shape.hasText ? 0.7 : 3, numberWeight: shape.hasText ? 0.1 : 0.3, logTarget };
  return allowed(settings, [
    plan("linear", "linear", "wide", 0.4, linear, true),
    plan(
      "lightgbm",
      "lightgbm",
      "best",
      2,
      {
        ...boosted,
        learningRate: 0.025,
        leaves: isSmall ? 8 : clamp(Math.round(Math.sqrt(shape.rows) / 7), hasClasses ? 31 : 63, 255),
        minLeaf: minLeaf(clamp(Math.round(shape.rows / 5000), hasClasses ? 20 : 8, 200)),
        columnShare: 0.4,
        splitLevels: SPLIT_LEVELS,
        ...(!isSmall && { pathSmoothing: 20 }),
      },
      true,
    ),
    plan(
      "catboost",
      "catboost",
      "categorical",
      3,
      { ...boosted, learningRate: 0.04, depth: isSmall ? 5 : hasClasses ? 6 : 7, rowShare: 0.9, columnShare: 1, l2: 3 },
      true,
    ),
    plan("kernel", "kernel", "best", 1, { logTarget }),
    plan("extra_trees", "extra_trees", "best", 0.7, { minLeaf: forestLeaf(shape), columnShare: 0.4, logTarget }, true),
    plan(
      "xgboost",
      "xgboost",
      "best",
      1.2,
      {
        ...boosted,
        learningRate: 0.03,
        depth: isSmall ? 4 : hasClasses ? 6 : 8,
        rowShare: 0.75,
        columnShare: 0.5,
        minChildWeight: hasClasses ? 1 : 3,
        categories: "codes",
      },
      true,
    ),
    plan("mlp", "mlp", "best", 1.2, {
      logTarget,
      l2: hasClasses ? 25 : 5,
      stopsEarly: true,
      ...(suitsBins(shape) && { bins: 16 }),
    }),
    plan(
      "random_forest",
      "random_forest",
      "best",
      0.4,
      { minLeaf: forestLeaf(shape) + 1, columnShare: 0.25, logTarget },
      true,
    ),
    plan("lightgbm_random_splits", "lightgbm", "best", 1.2, {
      ...boosted,
      learningRate: 0.03,
      leaves: isSmall ? 16 : 48,
      minLeaf: minLeaf(5),
      rowShare: 0.9,
      columnShare: 0.5,
      extraTrees: true,
      splitLevels: SPLIT_LEVELS,
    }),
    plan("lightgbm_shallow", "lightgbm", "base", 0.8, {
      loss: shape.isAbsolute ? "l1" : "l2",
      learningRate: 0.04,
      leaves: isSmall ? 4 : 10,
      minLeaf: minLeaf(5),
      rowShare: 0.95,
      columnShare: 0.6,
      maxBins: 1023,
    }),
    plan("linear_tight", "linear", "wide", 0.3, { ...linear, l2: linear.l2 * 5 }),
  ]);
}
