import { range } from "es-toolkit/math";
import { z } from "zod";
import { listed } from "../../core/lists.js";
import { defineFeatures, GraphError, type Inputs, LeakError, type Operator } from "../operator.js";
import { columnList, numberColumn } from "./row-features.js";

const history = {
  outcomes: z.array(z.string()).default([]).describe("Train-only columns to summarise beside the label"),
  smoothing: z.number().positive().default(5).describe("How many rows the prior counts for"),
};

export function outcomePositions(names: readonly string[], { outcomes }: Inputs): number[] {
  const unknown = names.find((name) => !outcomes.includes(name));
  if (unknown === undefined) return names.map((name) => outcomes.indexOf(name));
  throw new GraphError(`"${unknown}" is not an outcome. The outcomes are: ${listed(outcomes) || "none"}.`);
}

const lowered = ({ outcomes, smoothing }: { outcomes: string[]; smoothing: number }, inputs: Inputs) => ({
  outcomes: outcomePositions(outcomes, inputs),
  smoothing,
  // Never the author's to choose: any other column could make later rows look earlier.
  time: inputs.time && inputs.use(inputs.time.column) ? inputs.time.column : null,
});

const summarised = ({ outcomes }: { outcomes: string[] }): string[] => ["target", ...outcomes];
const key = ({ use }: Inputs, name: string): string => use(name, "number", "category", "text");

function timeOf(inputs: Inputs): NonNullable<Inputs["time"]> {
  if (!inputs.time) throw new GraphError("It needs a competition that is validated by time.");
  inputs.use(inputs.time.column);
  return inputs.time;
}

const keyHistory = (type: string, role: string, description: string): Operator =>
  defineFeatures({
    type,
    description,
    scope: "label-reading",
    params: z.strictObject({ key: z.string().describe(`The column that names the ${role}`), ...history }),
    columns: (params, inputs) =>
      ["rows", ...summarised(params)].map((what) =>
        numberColumn(`past_${what}(${params.key})`, key(inputs, params.key)),
      ),
    lower: (params, inputs) => ({ key: params.key, ...lowered(params, inputs) }),
  });

export const historyFeatures = [
  keyHistory("features.user_history", "user", "How many earlier rows the user has, and their mean label and outcomes."),
  keyHistory(
    "features.item_popularity",
    "item",
    "How many earlier rows the item has, and their mean label and outcomes.",
  ),
  defineFeatures({
    type: "features.user_category_affinity",
    description: "How the user's earlier labels and outcomes in the row's category differ from that user's usual.",
    scope: "label-reading",
    params: z.strictObject({ user: z.string(), categories: columnList("Attributes of the item"), ...history }),
    columns: (params, inputs) =>
      params.categories.flatMap((category) =>
        summarised(params).map((what) =>
          numberColumn(`lift_${what}(${params.user}, ${category})`, key(inputs, params.user), key(inputs, category)),
        ),
      ),
    lower: (params, inputs) => ({ user: params.user, categories: params.categories, ...lowered(params, inputs) }),
  }),
  defineFeatures({
    type: "features.duration_buckets",
    description:
      "Bin a number that describes the item, such as its duration, and give the user's affinity for that bin.",
    scope: "label-reading",
    params: z.strictObject({ user: z.string(), column: z.string(), edges: z.array(z.number()).min(1), ...history }),
    columns: (params, inputs) =>
      ["bucket", ...summarised(params).map((what) => `bucket_lift_${what}`)].map((what) =>
        numberColumn(
          `${what}(${params.column})`,
          key(inputs, params.user),
          inputs.use(params.column, "number", "datetime"),
        ),
      ),
    lower: (params, inputs) => ({
      user: params.user,
      categories: [params.column],
      edges: params.edges.toSorted((a, b) => a - b),
      ...lowered(params, inputs),
    }),
  }),
  defineFeatures({
    type: "features.temporal",
    description:
      "A row's place in its key's timeline: earlier rows, time since the last and the first, and rows at the same moment.",
    scope: "label-free",
    countsRows: () => true,
    params: z.strictObject({ key: z.string() }),
    columns: (params, inputs) =>
      ["earlier_rows", "since_last", "since_first", "same_moment"].map((what) =>
        numberColumn(`${what}(${params.key})`, key(inputs, params.key), timeOf(inputs).column),
      ),
    lower: (params, inputs) => ({ key: params.key, time: timeOf(inputs).column }),
  }),
  defineFeatures({
    type: "features.lags",
    description:
      "The mean label of a series' last few rows, as it stood a lag ago. No lag may be shorter than the test horizon.",
    scope: "label-reading",
    params: z.strictObject({
      series: z.array(z.string()),
      lags: z.array(z.number().positive()).min(1).describe("In seconds, or in the units of a numeric time column"),
      windows: z.array(z.int().min(1)).min(1).describe("In rows"),
    }),
    columns({ series, lags, windows }, inputs) {
      const { column, span } = timeOf(inputs);
      if (Math.min(...lags) < span)
        throw new LeakError(
          `A lag of ${Math.min(...lags)} is shorter than the test horizon of ${span}, so test rows would not have it.`,
        );
      const unit = (lag: number) =>
        inputs.kinds.get(column) === "datetime" ? `${Number((lag / 86_400).toFixed(3))}d` : lag;
      return lags.flatMap((lag) =>
        windows.map((window) =>
          numberColumn(
            `lag_${unit(lag)}_mean_${window}(${series.join(", ")})`,
            column,
            ...series.map((name) => key(inputs, name)),
          ),
        ),
      );
    },
    lower: (params, inputs) => ({ ...params, time: timeOf(inputs).column }),
  }),
  defineFeatures({
    type: "features.raw_categorical",
    description: "Read columns as categories whatever they hold, such as numeric ids.",
    scope: "label-free",
    params: z.strictObject({ columns: columnList("Input columns") }),
    columns: ({ columns }, inputs) =>
      columns.map((name) => ({ name: `code(${name})`, kind: "category", from: [key(inputs, name)] })),
  }),
  defineFeatures({
    type: "features.co_occurrence",
    description: "Vectors for two keys from which of their values appear together, and how well the row's pair agrees.",
    scope: "label-free",
    countsRows: () => true,
    params: z.strictObject({ left: z.string(), right: z.string(), components: z.int().min(1).max(64).default(8) }),
    columns: ({ left, right, components }, inputs) =>
      [
        ...range(components).map((index) => `taste${index}(${left} by ${right})`),
        ...range(components).map((index) => `taste${index}(${right} by ${left})`),
        `agreement(${left}, ${right})`,
      ].map((name) => numberColumn(name, key(inputs, left), key(inputs, right))),
  }),
];
