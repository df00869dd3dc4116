import type { Extra } from "../execution/python-environment.js";
import type { Catalogue } from "../solution/operator.js";
import { closingOperators, featureOperators } from "../solution/operators/general.js";
import { boostedLinear } from "./boosted-linear.js";
import { catboost } from "./catboost.js";
import { chronos } from "./chronos.js";
import { code } from "./code.js";
import { deepfm } from "./deepfm.js";
import { discriminant } from "./discriminant.js";
import { ets } from "./ets.js";
import { extraTrees } from "./extra-trees.js";
import type { Family } from "./family.js";
import { fm } from "./fm.js";
import { gaussianProcess } from "./gaussian-process.js";
import { globalLightgbm } from "./global-lightgbm.js";
import { intermittent } from "./intermittent.js";
import { kernel } from "./kernel.js";
import { lightgbm } from "./lightgbm.js";
import { lightgbmBinary } from "./lightgbm-binary.js";
import { lightgbmRank } from "./lightgbm-rank.js";
import { linear } from "./linear.js";
import { mlp } from "./mlp.js";
import { multitask } from "./multitask.js";
import { randomForest } from "./random-forest.js";
import { realmlp } from "./realmlp.js";
import { rule } from "./rule.js";
import { script } from "./script.js";
import { tabicl } from "./tabicl.js";
import { tabm } from "./tabm.js";
import { theta } from "./theta.js";
import { xgboost } from "./xgboost.js";

/** Where several can fill a role, the earlier is preferred. */
export const FAMILIES: readonly Family[] = [
  lightgbm,
  discriminant,
  linear,
  xgboost,
  catboost,
  boostedLinear,
  realmlp,
  tabm,
  gaussianProcess,
  kernel,
  mlp,
  randomForest,
  extraTrees,
  tabicl,
  lightgbmBinary,
  lightgbmRank,
  fm,
  deepfm,
  multitask,
  rule,
  theta,
  ets,
  intermittent,
  globalLightgbm,
  chronos,
  code,
  script,
];

export const FAMILY_NAMES: readonly string[] = FAMILIES.map(({ name }) => name);

export const CATALOGUE: Catalogue = new Map(
  [...featureOperators, ...FAMILIES, ...closingOperators].map((operator) => [operator.type, operator]),
);

/** Undefined for a type that an author made up, and for one that is no model. */
export const findFamily = (type: string): Family | undefined => FAMILIES.find((family) => family.type === type);

/** For a model of a graph that has been checked. */
export function familyOf({ type }: { type: string }): Family {
  const family = findFamily(type);
  if (!family) throw new Error(`${type} is not a model family.`);
  return family;
}

/** The Python packages, beyond the core ones, that some operators need. */
export const extrasOf = (types: readonly string[]): Extra[] => [
  ...new Set(types.flatMap((type) => findFamily(type)?.needs ?? [])),
];
