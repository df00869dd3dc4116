import { z } from "zod";
import { defineFeatures, GraphError, type NewColumn } from "../operator.js";

export const columnList = (description: string) => z.array(z.string()).min(1).describe(description);
export const numberColumn = (name: string, ...from: string[]): NewColumn => ({ name, kind: "number", from });

export const DATE_PARTS = [
  "year",
  "month",
  "week",
  "day",
  "day_of_year",
  "weekday",
  "date",
  "hour",
  "minute",
  "time_of_day",
] as const;
export const ARITHMETIC = ["/", "-", "*", "+"] as const;
const SHAPES = ["length", "words", "digits", "capitals", "marks"];

function requireOneGroup(pattern: string): void {
  const groups = pattern.replace(/\\.|\[[^\]]*\]/g, "").match(/\((?!\?)/g)?.length ?? 0;
  if (groups !== 1) throw new GraphError(`The pattern ${pattern} has ${groups} capture groups, and needs exactly one.`);
}

export const rowFeatures = [
  defineFeatures({
    type: "features.columns",
    description: "Pass columns on as they are.",
    scope: "row-local",
    params: z.strictObject({ columns: columnList("Input columns") }),
    columns: ({ columns }, inputs) =>
      columns.map((name) => ({ name, kind: inputs.kinds.get(name) ?? "number", from: [inputs.use(name)] })),
  }),
  defineFeatures({
    type: "features.date_parts",
    description: "Calendar parts of a date.",
    scope: "row-local",
    params: z.strictObject({ column: z.string(), parts: z.array(z.enum(DATE_PARTS)).min(1) }),
    columns: ({ column, parts }, { use }) =>
      parts.map((part) => numberColumn(`${part}(${column})`, use(column, "datetime"))),
  }),
  defineFeatures({
    type: "features.extract",
    description: "Cut parts out of structured strings, each by an RE2 pattern with one capture group.",
    scope: "row-local",
    params: z.strictObject({
      parts: z
        .array(
          z.strictObject({
            name: z.string(),
            column: z.string(),
            pattern: z.string(),
            kind: z.enum(["category", "number"]),
          }),
        )
        .min(1),
    }),
    columns: ({ parts }, { use }) =>
      parts.map(({ name, column, pattern, kind }) => {
        requireOneGroup(pattern);
        return { name, kind, from: [use(column, "category", "text")] };
      }),
  }),
  defineFeatures({
    type: "features.text_shape",
    description: "Count a string's characters, words, digits, capitals and marks.",
    scope: "row-local",
    params: z.strictObject({ columns: columnList("Text or category columns") }),
    columns: ({ columns }, { use }) =>
      columns.flatMap((name) =>
        SHAPES.map((shape) => numberColumn(`${shape}(${name})`, use(name, "category", "text"))),
      ),
  }),
  defineFeatures({
    type: "features.keywords",
    description: "Flag the rows whose string holds each word.",
    scope: "row-local",
    params: z.strictObject({ column: z.string(), words: z.array(z.string()).min(1) }),
    columns: ({ column, words }, { use }) =>
      words.map((word) => numberColumn(`has(${column}, ${word})`, use(column, "category", "text"))),
  }),
  defineFeatures({
    type: "features.arithmetic",
    description: "Ratios, differences, products and sums of two numbers or dates.",
    scope: "row-local",
    params: z.strictObject({
      pairs: z.array(z.strictObject({ left: z.string(), op: z.enum(ARITHMETIC), right: z.string() })).min(1),
    }),
    columns: ({ pairs }, { use }) =>
      pairs.map(({ left, op, right }) =>
        numberColumn(`${left} ${op} ${right}`, use(left, "number", "datetime"), use(right, "number", "datetime")),
      ),
  }),
  defineFeatures({
    type: "features.row_stats",
    description: "Count the gaps or zeros among some columns of a row, or add them up.",
    scope: "row-local",
    params: z.strictObject({
      name: z.string(),
      columns: columnList("Numbers, unless only gaps are counted"),
      stats: z.array(z.enum(["missing", "zeros", "sum"])).min(1),
    }),
    columns: ({ name, columns, stats }, { use }) =>
      stats.map((stat) => ({
        name: `${stat}(${name})`,
        kind: "number",
        from: columns.map((column) => (stat === "missing" ? use(column) : use(column, "number"))),
      })),
  }),
];
