import { z } from "zod";
import { defineOperator, type Inputs, type Operator } from "../operator.js";
import { outcomePositions } from "./history-features.js";

const portion = z.number().gt(0).max(1);

const common = {
  seed: z.int().min(0).default(0),
  maxRows: z.int().min(10).nullable().default(null).describe("Fit on a sample of this many rows"),
  logTarget: z.boolean().default(false).describe("Fit log1p of a numeric target"),
};

// A node's key holds its params with their defaults, so a param that is added later is optional and has none.
const bins = z.int().min(2).max(64).optional().describe("Also give each number as this many overlapping bins");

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

const lightgbm = {
  ...boosting,
  leaves: z.int().min(2).max(4096).default(31),
  minLeaf: z.int().min(1).default(20),
  maxBins: z.int().min(3).max(4095).default(255),
  extraTrees: z.boolean().default(false),
  pathSmoothing: z.number().min(0).optional().describe("Pulls a small leaf toward its parent, as so many rows would"),
  linearLeaves: z.boolean().optional(),
  splitLevels: z
    .int()
    .min(1)
    .optional()
    .describe(
      "The most levels of a category that one split may set apart. Setting it also triples the penalty on such splits",
    ),
};

const deep = {
  rounds: z.int().min(1).default(20).describe("The most epochs"),
  factors: z.int().min(1).max(256).default(16),
  width: z.int().min(1).max(1024).default(64),
  l2: z.number().min(0).default(2),
};

export const needsTorch = (type: string): boolean => type === "model.deepfm" || type === "model.multitask";

function defineModel(family: string, description: string, params: z.ZodRawShape): Operator {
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

export const models: Operator[] = [
  defineModel("linear", "Ridge or logistic regression on scaled numbers, one-hot categories and n-gram bags.", {
    l2: z.number().positive().default(1),
    numberWeight: z.number().positive().default(0.3).describe("The scale of numbers beside one-hot columns"),
    bins,
  }),
  defineModel("kernel", "Kernel ridge regression on columns scaled by their relevance.", {
    centres: z.int().min(10).max(12_000).default(2000).describe("With fewer than the rows, the fit is approximate"),
    bandwidth: z.number().positive().default(2).describe("In mean distances between rows"),
    passes: z.int().min(0).max(5).default(2).describe("How often the relevance is re-estimated"),
    bins,
  }),
  defineModel("mlp", "A multi-layer perceptron.", {
    rounds: z.int().min(1).default(40).describe("Epochs"),
    width: z.int().min(2).max(2048).default(128),
    depth: z.int().min(1).max(6).default(2),
    step: portion.default(0.003),
    l2: z.number().min(0).default(10),
    stopsEarly: z.boolean().optional().describe("Once a fold's validation loss has clearly turned"),
    bins,
  }),
  defineModel("random_forest", "scikit-learn's random forest.", forest),
  defineModel("extra_trees", "scikit-learn's extremely randomised trees.", forest),
  defineModel("lightgbm", "LightGBM.", lightgbm),
  defineModel("lightgbm_binary", "LightGBM on each row's own label, in a ranking.", lightgbm),
  defineModel("lightgbm_rank", "LightGBM's LambdaRank, on the order within each group.", lightgbm),
  {
    ...defineModel("fm", "A Bayesian factorisation machine, with every column a field.", {
      rounds: z.int().min(1).default(100).describe("Sweeps of the sampler"),
      factors: z.int().min(1).max(128).default(8),
      outcome: z.string().nullable().default(null).describe("A train-only column to learn in place of the label"),
    }),
    lower: (params: { outcome: string | null }, inputs: Inputs) => ({
      ...params,
      outcome: params.outcome === null ? null : outcomePositions([params.outcome], inputs)[0],
    }),
  },
  defineModel("deepfm", "DeepFM, with every column a field. It needs PyTorch.", deep),
  {
    ...defineModel("multitask", "DeepFM that also learns other outcomes of the training rows. It needs PyTorch.", {
      ...deep,
      outcomes: z.array(z.string()).min(1),
      outcomeWeight: z.number().positive().default(0.5),
    }),
    lower: (params: { outcomes: string[] }, inputs: Inputs) => ({
      ...params,
      outcomes: outcomePositions(params.outcomes, inputs),
    }),
  },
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
