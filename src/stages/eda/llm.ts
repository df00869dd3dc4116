import { z } from "zod";
import { METRIC_NAMES } from "../../competition/metrics.js";
import { briefing, type Situation } from "../briefing.js";
import { llmAuthor, parsed, pythonBlock, reject, situationOf } from "../llm-author.js";
import { conversation } from "../prompts.js";
import { type Aggregate, aggregateSchema } from "./aggregates.js";

export interface Exploration {
  metric: { name: string; quote: string };
  /** One or the other. */
  script?: string;
  aggregates?: Aggregate[];
}

const replySchema = z.object({
  metric: z.string(),
  quote: z.string().default(""),
  aggregates: z.array(aggregateSchema).max(12).default([]),
});

/** What a script prints goes back to the LLM, so a private run has none. */
const wantsScript = ({ canRunPython, settings }: Situation): boolean => canRunPython && !settings.private;

export const edaPrompt = (situation: Situation) =>
  conversation("eda/prompt", {
    ...briefing(situation),
    detectedMetric: situation.competition.task.metric.name,
    metricNames: METRIC_NAMES.join(", "),
    wantsScript: wantsScript(situation),
  });

export const llmEda = llmAuthor<Exploration>({
  prompt: async ({ run }) => edaPrompt(await situationOf(run, "eda")),
  async read({ text }, { run, save }) {
    const { metric: name, quote, aggregates } = parsed(text, replySchema);
    if (!wantsScript(await situationOf(run))) {
      if (aggregates.length === 0) reject("the reply", "format", 'It asks for no "aggregates".');
      return { metric: { name, quote }, aggregates };
    }
    const script = pythonBlock(text, "eda") ?? reject("the reply", "format", "It needs exactly one ```python block.");
    save("code.py", script);
    return { metric: { name, quote }, script };
  },
});
