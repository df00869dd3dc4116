import { z } from "zod";
import { quoteAsData } from "../../competition/input-scan.js";
import { percent } from "../../core/format.js";
import { isKept } from "../../execution/search-step.js";
import { ideasOf, ideaText, movesOf, moveText } from "../../reporting/account.js";
import { summaryFigures } from "../../reporting/summary.js";
import { briefing } from "../briefing.js";
import { llmAuthor, reject, situationOf } from "../llm-author.js";
import { conversation } from "../prompts.js";

const proseSchema = z.string().trim().min(40).max(3000);

export const llmReport = llmAuthor<string>({
  async prompt({ run }) {
    const final = run.ledger.current("submission_written").at(-1);
    if (!final) return undefined;
    const members = Object.entries(final.members).map(([id, weight]) =>
      weight === null ? id : `${id} ${percent(weight)}`,
    );
    const ideas = ideasOf(run.ledger).map((idea) => `${ideaText(idea)}. ${idea.hypothesis}`);
    const moves = movesOf(run.ledger)
      .filter(isKept)
      .map((step) => `${moveText(step)}. It made ${step.id}. ${step.hypothesis}`);
    const figures = Object.entries(summaryFigures(run.modeller.context));
    return conversation("report/prompt", {
      ...briefing(await situationOf(run)),
      account: quoteAsData([`The submission blends: ${members.join(", ")}.`, ...ideas, ...moves].join("\n"), 4000),
      placeholders: figures.map(([name, value]) => `{{${name}}} = ${value}`).join("\n"),
    });
  },
  read: ({ text }) =>
    proseSchema.safeParse(text).data ?? reject("the reply", "format", "It should be two short paragraphs."),
});
