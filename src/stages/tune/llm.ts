import { z } from "zod";
import { figure } from "../../core/format.js";
import { listed } from "../../core/lists.js";
import type { Span } from "../../execution/jobs.js";
import { findFamily } from "../../families/index.js";
import { type StudyPlan, tunable } from "../../search/tuner.js";
import type { Operator } from "../../solution/operator.js";
import { isWholeParam, signatureOf } from "../../solution/signature.js";
import { bestOfEachFamily } from "../../training/leaderboard.js";
import { briefing } from "../briefing.js";
import { llmAuthor, parsed, reject, situationOf } from "../llm-author.js";
import { conversation } from "../prompts.js";
import type { Run } from "../run.js";
import { CLOCK_PARAMS, exampleOf } from "../train/llm.js";

const spanSchema = z.union([
  z.object({ choices: z.array(z.union([z.string(), z.number(), z.boolean()])).min(1) }),
  z.object({ low: z.number(), high: z.number(), log: z.boolean().default(false) }),
]);
const replySchema = z.object({
  studies: z.array(z.object({ family: z.string(), space: z.record(z.string(), spanSchema) })).max(2),
});

function leaders({ modeller: { context }, ledger }: Run) {
  return bestOfEachFamily(tunable(context)).flatMap((model) => {
    const operator = findFamily(`model.${model.family}`);
    const params = Object.entries(ledger.nodes().find(({ id }) => id === model.id)?.params ?? {}).filter(
      ([name]) => !CLOCK_PARAMS.includes(name),
    );
    return operator ? [{ ...model, operator, params: Object.fromEntries(params) }] : [];
  });
}

function checkedSpan(operator: Operator, name: string, span: z.output<typeof spanSchema>): Span {
  const refuse = (cause: string) => reject(operator.type, "format", `"${name}" ${cause}. Send the whole answer again.`);
  const param =
    Object.hasOwn(operator.params.shape, name) && !CLOCK_PARAMS.includes(name)
      ? operator.params.shape[name]
      : refuse("is not a param that can be searched");
  for (const value of "choices" in span ? span.choices : [span.low, span.high]) {
    const result = z.safeParse(param, value);
    if (!result.success) refuse(`cannot be ${JSON.stringify(value)}: ${result.error.issues[0]?.message}`);
  }
  if ("choices" in span) return span;
  if (span.low > span.high || (span.log && span.low <= 0))
    refuse('needs "low" below "high", and above 0 when "log" is true');
  return { ...span, integer: isWholeParam(operator, name) };
}

export const llmTune = llmAuthor<StudyPlan[]>({
  async prompt({ run }) {
    const best = leaders(run);
    if (best.length === 0 || run.settings.trials === 0) return undefined;
    return conversation("tune/prompt", {
      ...briefing(await situationOf(run)),
      leaders: best
        .map(({ family, score, params }) => `${family}: ${figure(score)} with ${JSON.stringify(params)}`)
        .join("\n"),
      example: exampleOf(best.map(({ operator }) => operator)),
      operators: best
        .map(({ family, operator }) => `${family} ${signatureOf(operator, [...CLOCK_PARAMS, "logTarget"])}`)
        .join("\n"),
    });
  },
  read({ text }, { run }) {
    const best = leaders(run);
    return parsed(text, replySchema).studies.map(({ family, space }) => {
      const leader = best.find((each) => each.family === family.replace(/^model\./, ""));
      if (!leader)
        return reject(
          family,
          "format",
          `The families are ${listed(best.map((each) => each.family))}. Send the whole answer again.`,
        );
      return {
        leader: leader.id,
        space: Object.fromEntries(
          Object.entries(space).map(([name, span]) => [name, checkedSpan(leader.operator, name, span)]),
        ),
      };
    });
  },
});
