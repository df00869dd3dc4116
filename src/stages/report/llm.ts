import { z } from "zod";
import { quoteAsData } from "../../guards/input-scan.js";
import { percent } from "../../reporting/format.js";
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
    const ideas = run.ledger
      .current("idea_judged")
      .map(
        ({ name, verdict, gain, hypothesis }) =>
          `${name} (${verdict}${gain === null ? "" : `, error ${gain > 0 ? "down" : "up"} ${percent(Math.abs(gain), 1)}`}): ${hypothesis}`,
      );
    const figures = Object.entries(summaryFigures(run.modeller.bench));
    return conversation("report/prompt", {
      ...briefing(await situationOf(run)),
      account: quoteAsData(
        [`The submission blends: ${members.join(", ")}.`, "Ideas tried:", ...ideas].join("\n"),
        4000,
      ),
      placeholders: figures.map(([name, value]) => `{{${name}}} = ${value}`).join("\n"),
    });
  },
  read: ({ text }) =>
    proseSchema.safeParse(text).data ?? reject("the reply", "format", "It should be two short paragraphs."),
});
