import { z } from "zod";
import { defineOperator, type Operator } from "../operator.js";

const portion = z.number().gt(0).max(1);

const common = {
  seed: z.int().min(0).default(0),
  maxRows: z.int().min(10).nullable().default(null).describe("Fit on a sample of this many rows"),
  logTarget: z.boolean().default(false).describe("Fit log1p of a numeric target"),
};

const boosting = {
  rounds: z.int().min(1).default(1000).describe("The most; a fold stops early on its validation rows"),
  learningRate: portion.default(0.05),
  loss: z.enum(["l2", "l1", "huber"]).default("l2").describe("For a numeric target"),
  rowShare: portion.default(0.8),
  columnShare: portion.default(0.8),
  l2: z.number().min(0).default(1),
  categories: z.enum(["native", "codes"]).default("native"),
};

const forest = {
  rounds: z.int().min(1).default(200).describe("Trees"),
  minLeaf: z.int().min(1).default(1),
  columnShare: portion.default(0.4),
};

export function defineModel(family: string, description: string, params: z.ZodRawShape): Operator {
  return defineOperator({
    type: `model.${family}`,
    description,
    accepts: ["features"],
    arity: [1, Infinity],
    output: "predictions",
    scope: "label-reading",
    params: z.strictObject({ ...params, ...common }),
  });
}

export const models = [
  defineModel("linear", "Ridge or logistic regression on scaled numbers, one-hot categories and n-gram bags.", {
    l2: z.number().positive().default(1),
    numberWeight: z.number().positive().default(0.3).describe("The scale of numbers beside one-hot columns"),
  }),
  defineModel("random_forest", "scikit-learn's random forest.", forest),
  defineModel("extra_trees", "scikit-learn's extremely randomised trees.", forest),
  defineModel("lightgbm", "LightGBM.", {
    ...boosting,
    leaves: z.int().min(2).max(4096).default(31),
    minLeaf: z.int().min(1).default(20),
    maxBins: z.int().min(3).max(4095).default(255),
    extraTrees: z.boolean().default(false),
  }),
  defineModel("code", "Python that defines fit(X, y, ctx) and predict(model, X, ctx). It runs in the sandbox.", {
    code: z.string().min(1),
  }),
  defineModel("xgboost", "XGBoost.", {
    ...boosting,
    depth: z.int().min(1).max(16).default(6),
    minChildWeight: z.number().min(0).default(1),
  }),
  defineModel("catboost", "CatBoost.", {
    ...boosting,
    depth: z.int().min(1).max(12).default(6),
    randomStrength: z.number().min(0).default(0.8),
    combinations: z.int().min(1).max(4).default(1).describe("The most categories crossed in one statistic"),
  }),
];
