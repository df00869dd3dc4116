import { z } from "zod";
import { type ModelPlan, portfolio } from "../../modelling/portfolio.js";
import { CATALOGUE } from "../../solution/catalogue.js";
import { isModel } from "../../solution/graph.js";
import { operatorLine } from "../../solution/signature.js";
import { briefing } from "../briefing.js";
import { proposalName } from "../feature-engineering/written-ideas.js";
import { llmAuthor, parsed, pythonBlock, reject, situationOf } from "../llm-author.js";
import { conversation } from "../prompts.js";

const MOST_MODELS = 3;
/** The clock's to set. */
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

export const llmTrain = llmAuthor<ModelPlan[]>({
  async prompt({ run, deadline }) {
    const { dataset, queue } = run.modeller.bench;
    const plans = portfolio(run.modeller.bench);
    const coreSeconds = (run.clock.until(deadline) * queue.slots) / (plans.length + MOST_MODELS);
    const offered = [...CATALOGUE.values()].filter(
      (operator) => isModel(operator) && plans.some(({ type }) => type === operator.type),
    );
    return conversation("train/prompt", {
      ...briefing(await situationOf(run)),
      planned: plans.map(({ name }) => name).join(", "),
      operators: offered.map((operator) => operatorLine(operator, CLOCK_PARAMS)).join("\n"),
      foldSeconds: Math.max(1, Math.round(coreSeconds / dataset.folds.length)),
      mostModels: MOST_MODELS,
    });
  },
  read({ text, tokens }, { save }) {
    const { models } = parsed(text, replySchema);
    return models.map(({ name, hypothesis, type, params }): ModelPlan => {
      const isBoosted = "learningRate" in (CATALOGUE.get(type)?.params.shape ?? {});
      const code =
        type === "model.code" &&
        (pythonBlock(text, name) ??
          reject(name, "format", `No block opens with \`\`\`python ${name}. Send the whole answer again.`));
      if (code) save(`${name}.py`, code);
      return {
        name: `llm_${name}`,
        type,
        features: type === "model.linear" ? "wide" : type === "model.catboost" ? "categorical" : "best",
        params: code ? { code } : { ...(isBoosted && { learningRate: 0.03 }), ...params },
        share: 1,
        isRequired: true,
        proposal: { name, hypothesis: hypothesis.slice(0, 300), tokens: Math.round(tokens / models.length) },
      };
    });
  },
});
