import { z } from "zod";
import { type ColumnKind, FormulaError, parseFormula } from "../formula/index.js";
import { defineFeatures, GraphError, type Inputs, LeakError } from "../operator.js";

function formulaOf(expression: string, inputs: Inputs) {
  // Columns that test lacks are made known to the parser, so that using one is refused as a leak and not as a typo.
  const known = new Map<string, ColumnKind>();
  for (const [name, kind] of inputs.kinds) if (kind !== "sparse") known.set(name, kind);
  const named = inputs.forbidden.filter((name) => expression.includes(name));
  for (const name of named) known.set(name, "number");
  try {
    const formula = parseFormula(expression, known);
    for (const source of formula.sources) inputs.use(source);
    return formula;
  } catch (error) {
    throw error instanceof FormulaError ? new GraphError(error.message) : error;
  }
}

/** The code is never given these cells, so it could only crash. Saying why is better feedback than a KeyError. */
function refuseSameRowUse(code: string, readsLabel: boolean, inputs: Inputs): void {
  for (const [, frame, quoted, dotted] of code.matchAll(
    /\b(train_df|target_df)(?:\[\s*["']([^"'\n]+)["']\s*\]|\.(\w+)\b(?!\())/g,
  )) {
    const name = quoted ?? dotted ?? "";
    if (!inputs.forbidden.includes(name)) continue;
    if (frame === "target_df" || !inputs.targets.includes(name)) inputs.use(name);
    if (!readsLabel) throw new LeakError(`It reads the label "${name}" without saying so. Set readsLabel to true.`);
  }
}

export const writtenFeatures = [
  defineFeatures({
    type: "features.formula",
    description: "One number from a JavaScript expression over columns, which is parsed and never executed.",
    scope: "label-free",
    countsRows: ({ expression }) => /\bgroup[A-Z]/.test(expression),
    params: z.strictObject({ name: z.string().min(1), expression: z.string() }),
    columns: ({ name, expression }, inputs) => [{ name, kind: "number", from: formulaOf(expression, inputs).sources }],
    lower: ({ expression }, inputs) => ({ tree: formulaOf(expression, inputs).tree }),
  }),
  defineFeatures({
    type: "features.code",
    description:
      "Python that defines build(train_df, target_df, ctx). It runs in the sandbox, and sees only `columns`.",
    scope: "label-free",
    countsRows: () => true,
    scopeOf: ({ readsLabel }) => (readsLabel ? "label-reading" : "label-free"),
    params: z.strictObject({
      code: z.string().min(1),
      columns: z.array(z.string()).describe("Input columns"),
      outputs: z
        .array(
          z.strictObject({
            name: z.string().min(1),
            kind: z.enum(["number", "category"]),
            returned: z.string().optional(),
          }),
        )
        .min(1),
      readsLabel: z.boolean().default(false).describe("Whether train_df holds the labels"),
    }),
    columns({ code, columns, outputs, readsLabel }, inputs) {
      refuseSameRowUse(code, readsLabel, inputs);
      if (readsLabel && outputs.some(({ kind }) => kind === "category")) {
        throw new GraphError("Code that reads the label can give only numbers.");
      }
      const from = columns.map((name) => inputs.use(name, "number", "category", "text", "datetime"));
      return outputs.map(({ name, kind }) => ({ name, kind, from }));
    },
    lower: ({ code, columns, outputs }, { targets }) => ({ code, columns, outputs, targets }),
  }),
];
