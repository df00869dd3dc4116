import { z } from "zod";
import type { Family } from "../../families/family.js";
import { FAMILIES, findFamily } from "../../families/index.js";
import { CODE_MODEL, SCRIPT_MODEL } from "../../families/roles.js";
import { DATA } from "../../solution/graph.js";
import { operatorLine } from "../../solution/signature.js";
import { featuresFor, type ModelPlan, portfolio } from "../../training/plans.js";
import { progressOf } from "../analysis.js";
import { briefing } from "../briefing.js";
import { proposalName } from "../feature-engineering/written-ideas.js";
import { llmAuthor, parsed, pythonBlock, reject, situationOf, takesScripts } from "../llm-author.js";
import { conversation } from "../prompts.js";

const MOST_MODELS = 3;
const SHARE_SECONDS = 5;
const THE_TABLE = { nodes: [], outputs: [DATA.id] };
/** The allocator's to set. */
export const CLOCK_PARAMS = ["rounds", "learningRate", "maxRows", "seed"];

const replySchema = z.object({
  models: z
    .array(
      z.object({
        name: proposalName,
        hypothesis: z.string(),
        type: z.string().startsWith("model."),
        params: z.record(z.string(), z.unknown()).default({}),
      }),
    )
    .transform((models) => models.slice(0, MOST_MODELS)),
});

/** A family and one of its params, to show the shape of an answer. */
export function exampleOf(families: readonly Family[]) {
  const ranges = families.flatMap(({ name, type, space = {} }) =>
    Object.entries(space).flatMap(([param, span]) => ("low" in span ? [{ name, type, param, ...span }] : [])),
  );
  return ranges[0] ?? { name: "NAME", type: "model.NAME", param: "PARAM", low: 1, high: 10, log: false };
}

export const llmTrain = llmAuthor<ModelPlan[]>({
  async prompt({ run, deadline }) {
    const { dataset, budget } = run.modeller.context;
    const plans = portfolio(run.modeller.context);
    const coreSeconds = budget.secondsLeft("models") / (plans.length + MOST_MODELS);
    const offered = FAMILIES.filter((family) => plans.some(({ type }) => type === family.type));
    const foldSeconds = Math.max(1, Math.round(coreSeconds / dataset.folds.length));
    const [situation, progress] = await Promise.all([situationOf(run), progressOf(run, deadline)]);
    return conversation("train/prompt", {
      ...briefing(situation),
      ...progress,
      planned: plans.map(({ name }) => name).join(", "),
      operators: offered.map((operator) => operatorLine(operator, CLOCK_PARAMS)).join("\n"),
      foldSeconds,
      scriptSeconds: foldSeconds,
      scriptType: takesScripts(run) && SCRIPT_MODEL,
      mostModels: MOST_MODELS,
      codeType: CODE_MODEL,
      example: exampleOf(offered),
    });
  },
  read({ text, tokens }, { run, save }) {
    const { models } = parsed(text, replySchema);
    return models.map(({ name, hypothesis, type, params }): ModelPlan => {
      const family = findFamily(type);
      const code =
        family?.isGenerated &&
        (pythonBlock(text, name) ??
          reject(name, "format", `No block opens with \`\`\`python ${name}. Send the whole answer again.`));
      if (code) save(`${name}.py`, code);
      return {
        name: `llm_${name}`,
        type,
        features: family?.readsTable ? THE_TABLE : featuresFor(run.modeller.context, family?.features ?? "best"),
        params: code ? { code } : { ...family?.startingParams, ...params },
        share: SHARE_SECONDS,
        isRequired: true,
        proposal: { name, hypothesis: hypothesis.slice(0, 300), tokens: Math.round(tokens / models.length) },
      };
    });
  },
});
