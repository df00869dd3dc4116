import { z } from "zod";
import { CATALOGUE } from "../../families/index.js";
import type { Idea } from "../../features/idea.js";
import type { FeatureSet } from "../../solution/feature-set.js";
import { FORMULA_REFERENCE } from "../../solution/formula/index.js";
import { DATA, type GraphNode, node } from "../../solution/graph.js";
import { operatorLine } from "../../solution/signature.js";
import { plainName, pythonBlock, reject } from "../llm-author.js";

/** The others add nothing to formulas, or to what the pipeline tries by itself. */
const OFFERED = ["extract", "keywords", "cross", "frequency", "group_stats", "target_encode", "date_parts"];

/** The values of prompts/ideas.md. */
export const ideaReference = () => ({
  formulaReference: FORMULA_REFERENCE,
  operators: OFFERED.flatMap((name) => CATALOGUE.get(`features.${name}`) ?? [])
    .map((operator) => operatorLine(operator))
    .join("\n"),
});

export const proposalName = z.string().min(1).transform(plainName);

export const writtenIdeaSchema = z
  .object({
    name: proposalName,
    hypothesis: z
      .string()
      .min(1)
      .transform((text) => text.slice(0, 300)),
    formulas: z.record(z.string(), z.string()).optional(),
    operators: z
      .array(z.object({ type: z.string().startsWith("features."), params: z.record(z.string(), z.unknown()) }))
      .max(6)
      .optional(),
    code: z
      .object({
        columns: z.array(z.string()),
        outputs: z.record(z.string(), z.enum(["number", "category"])),
        readsLabel: z.boolean().default(false),
      })
      .optional(),
  })
  .refine(
    ({ formulas = {}, operators = [], code }) =>
      [Object.keys(formulas).length > 0, operators.length > 0, code].filter(Boolean).length === 1,
    'an idea needs exactly one of "formulas", "operators" and "code"',
  );

/** An idea as graph nodes, whose ids begin with `prefix`. They may use the table and what `base` derives from it. */
export function toIdea(
  written: z.output<typeof writtenIdeaSchema>,
  reply: string,
  prefix: string,
  base: FeatureSet,
): Idea {
  const { name, hypothesis, formulas = {}, operators = [], code } = written;
  const sources = [DATA.id, ...base.nodes.filter(({ type }) => type !== "features.columns").map(({ id }) => id)];
  const id = `${prefix}_${name}`;
  const nodes: GraphNode[] = Object.entries(formulas).map(([column, expression], index) =>
    node(`${id}_${index + 1}`, "features.formula", sources, { name: column, expression }),
  );
  for (const { type, params } of operators) {
    nodes.push(node(`${id}_${nodes.length + 1}`, type, [...sources, ...nodes.map((step) => step.id)], params));
  }
  if (code) {
    const body =
      pythonBlock(reply, name) ??
      reject(name, "format", `No block opens with \`\`\`python ${name}. Send the whole answer again.`);
    const outputs = Object.entries(code.outputs).map(([column, kind]) => ({ name: column, kind }));
    nodes.push(node(id, "features.code", sources, { ...code, outputs, code: body }));
  }
  return { name, hypothesis, nodes, outputs: (operators.length > 0 ? nodes.slice(-1) : nodes).map((each) => each.id) };
}
