import { z } from "zod";
import { quoteAsData } from "../../competition/input-scan.js";
import { listed } from "../../core/lists.js";
import type { BaseFeatures } from "../../features/base-features.js";
import type { Idea } from "../../features/idea.js";
import { DATA } from "../../solution/graph.js";
import { progressOf } from "../analysis.js";
import { briefing, type Situation } from "../briefing.js";
import { llmAuthor, parsed, situationOf } from "../llm-author.js";
import { conversation } from "../prompts.js";
import { ideaReference, toIdea, writtenIdeaSchema } from "./written-ideas.js";

const MOST_IDEAS = 8;

const replySchema = z.object({
  ideas: z
    .array(writtenIdeaSchema)
    .refine(
      (ideas) => new Set(ideas.map(({ name }) => name)).size === ideas.length,
      "each idea needs a name of its own",
    )
    .transform((ideas) => ideas.slice(0, MOST_IDEAS)),
});

export function featurePrompt(situation: Situation, base: BaseFeatures, progress: object = {}) {
  const derived = base.columns
    .filter(({ from }) => from !== DATA.id)
    .map(
      ({ name, kind, examples }) =>
        `${JSON.stringify(name)}: ${kind}${examples && !situation.settings.private ? `, such as ${listed(examples)}` : ""}`,
    );
  return conversation("feature-engineering/prompt", {
    ...briefing(situation),
    ...progress,
    ...ideaReference(),
    derived: derived.length > 0 && quoteAsData(derived.join("\n"), 2500),
    mostIdeas: MOST_IDEAS,
  });
}

export const llmFeatures = llmAuthor<Idea[]>({
  analyses: true,
  async prompt({ run, deadline, attempt }) {
    const [situation, progress] = await Promise.all([situationOf(run, "features"), progressOf(run, deadline)]);
    return featurePrompt(situation, run.modeller.features.base, {
      ...progress,
      ...(attempt > 1 && { canAnalyse: false }),
    });
  },
  read({ text, tokens }, { run, attempt, save }) {
    const { ideas } = parsed(text, replySchema);
    return ideas.map((written) => {
      const idea = toIdea(written, text, `llm${attempt}`, run.modeller.features.base);
      for (const { params } of idea.nodes) if (typeof params.code === "string") save(`${idea.name}.py`, params.code);
      return { ...idea, tokens: Math.round(tokens / ideas.length) };
    });
  },
});
