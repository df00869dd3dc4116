import { range } from "es-toolkit/math";
import { z } from "zod";
import { defineFeatures, type FeatureKind, LeakError } from "../operator.js";
import { columnList, numberColumn } from "./row-features.js";

const DENSE: FeatureKind[] = ["number", "category", "text", "datetime"];
/** As in the runtime's target encoder. */
export const MOST_ENCODED_OUTPUTS = 10;

export const crossName = (key: readonly string[]): string => `key(${key.join(", ")})`;

const steps = z.int().min(-1000).max(1000);
const neighbourMeasure = z.union([
  z.strictObject({ stat: z.enum(["count", "gap"]), steps }),
  z.strictObject({ stat: z.enum(["mean", "offset"]), steps, value: z.string() }),
]);
export type NeighbourMeasure = z.infer<typeof neighbourMeasure>;

export function neighbourName(measure: NeighbourMeasure, time: string, by: readonly string[]): string {
  const where = measure.steps === 0 ? "at" : `${Math.abs(measure.steps)} ${measure.steps < 0 ? "before" : "after"}`;
  const value = "value" in measure ? `${measure.value}, ` : "";
  return `${measure.stat}(${value}${where} ${time}${by.length > 0 ? ` by ${by.join(", ")}` : ""})`;
}

const labelMeans = (type: `features.${string}`, prefix: string, description: string) =>
  defineFeatures({
    type,
    description,
    scope: "label-reading",
    params: z.strictObject({
      columns: columnList("Category columns"),
      smoothing: z.number().positive().default(10).describe("How many rows the overall mean counts for"),
    }),
    columns: ({ columns }, { use, outputs }) =>
      columns.flatMap((name) =>
        range(Math.min(outputs, MOST_ENCODED_OUTPUTS)).map((output) =>
          numberColumn(`${prefix}${outputs > 1 ? output : ""}(${name})`, use(name, "category", "text")),
        ),
      ),
  });

export const fittedFeatures = [
  defineFeatures({
    type: "features.cross",
    description:
      "Make a category of each combination of some columns, named key(a, b). A key of one number reads it as a code.",
    scope: "label-free",
    params: z.strictObject({ keys: z.array(columnList("Columns to combine")).min(1) }),
    columns: ({ keys }, { use }) =>
      keys.map((key) => ({ name: crossName(key), kind: "category", from: key.map((name) => use(name, ...DENSE)) })),
  }),
  defineFeatures({
    type: "features.frequency",
    description: "How many rows of train and test share the value.",
    scope: "label-free",
    countsRows: () => true,
    params: z.strictObject({ columns: columnList("Input columns") }),
    columns: ({ columns }, { use }) => columns.map((name) => numberColumn(`count(${name})`, use(name, ...DENSE))),
  }),
  defineFeatures({
    type: "features.group_stats",
    description: "A statistic of `value` among the rows that share `by`. `offset` is the row's distance from the mean.",
    scope: "label-free",
    countsRows: () => true,
    params: z.strictObject({
      aggregates: z
        .array(
          z.strictObject({ value: z.string(), by: z.string(), stat: z.enum(["mean", "std", "offset", "distinct"]) }),
        )
        .min(1),
    }),
    columns: ({ aggregates }, { use }) =>
      aggregates.map(({ value, by, stat }) =>
        numberColumn(
          `${stat}(${value} by ${by})`,
          stat === "distinct" ? use(value, ...DENSE) : use(value, "number", "datetime"),
          use(by, ...DENSE),
        ),
      ),
  }),
  defineFeatures({
    type: "features.neighbours",
    description:
      "The rows that share `by` at the next `steps` moments of `time` (earlier ones if negative, the row's own at 0): their count, the gap to the farthest, their mean `value`, or the row's offset from it.",
    scope: "label-free",
    countsRows: () => true,
    params: z.strictObject({
      time: z.string(),
      by: z.array(z.string()).default([]),
      measures: z.array(neighbourMeasure).min(1),
    }),
    columns: ({ time, by, measures }, inputs) => {
      const order = [inputs.use(time, "datetime", "number"), ...by.map((name) => inputs.use(name, ...DENSE))];
      return measures.map((measure) => {
        if (inputs.time && measure.steps > 0 && "value" in measure)
          throw new LeakError(
            `In a forecast, a later row's "${measure.value}" may hold this row's label. Use negative steps.`,
          );
        const value = "value" in measure ? [inputs.use(measure.value, "number")] : [];
        return numberColumn(neighbourName(measure, time, by), ...order, ...value);
      });
    },
  }),
  labelMeans(
    "features.target_encode",
    "target",
    "The smoothed mean label of each category, taken from other rows only.",
  ),
  labelMeans("features.outside_means", "outside_target", "The same among the rows of --extra-train alone."),
  defineFeatures({
    type: "features.tfidf",
    description:
      "A TF-IDF bag of word or character n-grams, named word_grams(a) or char_grams(a), for linear models or features.svd.",
    scope: "label-free",
    params: z.strictObject({
      column: z.string(),
      unit: z.enum(["word", "char"]),
      maxTerms: z.int().min(1).max(500_000).default(40_000),
    }),
    columns: ({ column, unit }, { use }) => [
      { name: `${unit}_grams(${column})`, kind: "sparse", from: [use(column, "text", "category")] },
    ],
  }),
  defineFeatures({
    type: "features.svd",
    description: "Reduce a bag of n-grams to a few numbers that trees can use.",
    scope: "label-free",
    params: z.strictObject({ column: z.string(), components: z.int().min(1).max(300).default(24) }),
    columns: ({ column, components }, { use }) =>
      range(components).map((index) => numberColumn(`svd${index}(${column})`, use(column, "sparse"))),
  }),
];
