import { z } from "zod";
import { quoteAsData } from "../../competition/input-scan.js";
import type { Problem } from "../../execution/events.js";
import { parseReply } from "../../llm/reply.js";
import { briefing } from "../briefing.js";
import { situationOf } from "../llm-author.js";
import { conversation } from "../prompts.js";
import type { Brief } from "../stage.js";

const LONGEST_OUTPUT = 4000;

const verdictSchema = z.object({
  passed: z.boolean(),
  feedback: z.string().default(""),
  findings: z.array(z.string()).default([]),
});

/** Has an LLM judge the output, and keeps the findings of one that passes for the later prompts. */
export async function judgeExploration(output: string, { run, stage, attempt, deadline }: Brief): Promise<Problem[]> {
  const failed = (message: string) => [{ subject: "the exploration", cause: "judged", message }];
  if (output.trim() === "") return failed("It printed nothing.");
  const messages = conversation("eda/judge", {
    ...briefing(await situationOf(run)),
    output: quoteAsData(output, LONGEST_OUTPUT),
  });
  const reply = await run.llm?.ask({ stage, attempt, prefix: "judge-", messages, isRepair: true, deadline });
  const verdict = reply && !reply.cutOff ? parseReply(reply.text, verdictSchema) : undefined;
  // The judge's own failure is not the author's to mend.
  if (!verdict?.ok) return [];
  if (!verdict.value.passed) return failed(verdict.value.feedback || "It shows nothing beyond the profile.");
  run.ledger.record({
    type: "findings_noted",
    findings: verdict.value.findings.slice(0, 6).map((line) => line.slice(0, 300)),
  });
  return [];
}
