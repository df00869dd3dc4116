import { z } from "zod";
import { STORED } from "../graph.js";
import { defineOperator, type Operator } from "../operator.js";
import { fittedFeatures } from "./fitted-features.js";
import { historyFeatures } from "./history-features.js";
import { rowFeatures } from "./row-features.js";
import { writtenFeatures } from "./written-features.js";

const none = z.strictObject({});
const ensemble = {
  accepts: ["predictions"],
  arity: [1, Infinity],
  output: "predictions",
  scope: "label-reading",
} as const;

const submit = {
  accepts: ["predictions"],
  arity: [1, 1],
  output: "submission",
  scope: "label-reading",
  params: none,
} as const;

/** The table, and what makes features of it. */
export const featureOperators: Operator[] = [
  defineOperator({
    type: "data.table",
    description: "The typed columns of train and test, without the labels.",
    accepts: [],
    arity: [0, 0],
    output: "table",
    scope: "row-local",
    params: none,
  }),
  ...rowFeatures,
  ...fittedFeatures,
  ...historyFeatures,
  ...writtenFeatures,
];

/** What combines models, and the last step. */
export const closingOperators: Operator[] = [
  defineOperator({
    type: STORED,
    description: "The predictions of another run or program, which `--predictions` and `blend` add.",
    accepts: [],
    arity: [0, 0],
    output: "predictions",
    scope: "label-reading",
    params: z.strictObject({ name: z.string() }),
  }),
  defineOperator({
    type: "ensemble.blend",
    description: "A weighted mean of models. With no weights it is a soft vote.",
    ...ensemble,
    params: z.strictObject({
      weights: z.array(z.number().positive()).nullable().default(null).describe("One for each input"),
      logOdds: z.boolean().optional().describe("Mix probabilities as log odds"),
    }),
  }),
  defineOperator({
    type: "ensemble.stack",
    description: "A linear model over the out-of-fold predictions of other models.",
    ...ensemble,
    params: none,
  }),
  defineOperator({
    type: "ensemble.rank_average",
    description: "The mean of the models' percentiles, for metrics of order.",
    ...ensemble,
    params: none,
  }),
  defineOperator({
    type: "ensemble.seed_bag",
    description: "The mean of one model under several seeds.",
    ...ensemble,
    params: none,
  }),
  defineOperator({
    type: "submit.table",
    description: "Fit the output to the metric: a threshold, class weights, cut points, a temperature or a scale.",
    ...submit,
  }),
  defineOperator({
    type: "submit.rank",
    description: "Give each row a score, of which only the order within its group counts.",
    ...submit,
  }),
];
