import { range } from "es-toolkit/math";
import type { z } from "zod";
import { quoteAsData } from "../competition/input-scan.js";
import { NO_GAIN, type Problem } from "../execution/events.js";
import { shareable } from "../guards/privacy.js";
import type { Topic } from "../knowledge/library.js";
import type { Message } from "../llm/client.js";
import type { Question, Reply } from "../llm/llm.js";
import { fencedBlocks, parseReply } from "../llm/reply.js";
import { pythonCallSchema, runPython } from "./analysis.js";
import type { Situation } from "./briefing.js";
import { renderPrompt } from "./prompts.js";
import type { Run } from "./run.js";
import { type Author, type Brief, Rejection } from "./stage.js";

const LONGEST_FEEDBACK = 1200;
const LONGEST_ECHO = 12_000;

export async function situationOf(run: Run, topic?: Topic): Promise<Situation> {
  return {
    competition: run.modeller.context.competition,
    settings: run.settings,
    findings: run.ledger.all("findings_noted").at(-1)?.findings ?? [],
    excerpts: (topic && (await run.clock.by(run.clock.now() + run.clock.span / 20, run.library.excerpts(topic)))) ?? [],
    canRunPython: await run.modeller.canRunPython(),
  };
}

/** A forecaster's history, and a ranking's queries, are nothing that a script is given. */
export function takesScripts({ settings, modeller }: Run): boolean {
  const { forecast, isRanking } = modeller.context.shape;
  return settings.search.drafts > 0 && !forecast && !isRanking;
}

export const reject = (subject: string, cause: string, message: string): never => {
  throw new Rejection({ subject, cause, message });
};

export function parsed<Schema extends z.ZodType>(text: string, schema: Schema): z.output<Schema> {
  const result = parseReply(text, schema);
  return result.ok ? result.value : reject("the reply", "format", result.problem);
}

/** A proposal's name, made fit for ids and file names. */
export const plainName = (name: string): string => name.replace(/\W+/g, "_").slice(0, 40);

/** The Python block labelled `name`, or the only one there is. */
export function pythonBlock(text: string, name: string): string | undefined {
  const blocks = fencedBlocks(text).filter(({ language }) => language.startsWith("py"));
  const named = blocks.findLast(({ info }) => plainName(info) === name);
  const commented = blocks.find(({ info, body }) => `${info} ${body.match(/^#.*/)?.[0]}`.split(/\W+/).includes(name));
  return (named ?? commented ?? (blocks.length === 1 ? blocks[0] : undefined))?.body;
}

function feedbackText(problems: readonly Problem[], isPrivate: boolean): string {
  const line = (problem: Problem) =>
    `${problem.subject}:\n${quoteAsData(shareable(problem, isPrivate), LONGEST_FEEDBACK)}`;
  return problems.slice(0, 8).map(line).join("\n\n");
}

const LONGEST_RESULT = 6000;

export const toolPrefix = (calls: number): string => (calls > 0 ? `tool-${calls}-` : "");

export interface Talk {
  /** The question that follows so many tool calls. Each has a name of its own, for replay. */
  question(calls: number): Omit<Question, "messages">;
  mostCalls: number;
  /** The result of the tool that a reply calls, or undefined if it calls none. */
  call(reply: string): Promise<string> | undefined;
}

/** Asks until the answer is no tool call, and adds every turn to `messages`. The reply has the tokens of them all. */
export async function converse({ llm, clock }: Run, messages: Message[], talk: Talk): Promise<Reply | undefined> {
  let tokens = 0;
  for (let calls = 0; ; calls++) {
    const question = talk.question(calls);
    const reply = await llm?.ask({ ...question, messages });
    if (!reply) return undefined;
    tokens += reply.tokens;
    messages.push({ role: "assistant", content: reply.text.slice(0, LONGEST_ECHO) || "(nothing)" });
    const called = calls < talk.mostCalls && !reply.cutOff && talk.call(reply.text);
    if (!called) return { ...reply, tokens };
    const result = quoteAsData((await clock.by(question.deadline, called)) ?? "", LONGEST_RESULT);
    messages.push({
      role: "user",
      content: renderPrompt("prompts/tool-result", { result, callsLeft: talk.mostCalls - calls - 1 }),
    });
  }
}

export interface Exchange<Plan> {
  /** Whether its first attempt may call run_python. */
  analyses?: boolean;
  /** Undefined when there is nothing to ask. */
  prompt(brief: Brief): Promise<Message[] | undefined>;
  /** Throws a Rejection when the reply holds no plan. */
  read(reply: Reply, brief: Brief): Plan | Promise<Plan>;
}

/** An author that asks the LLM. A later attempt shows it its last reply and what was wrong with that. */
export function llmAuthor<Plan>(exchange: Exchange<Plan>): Author<Plan> {
  return {
    name: "llm",
    isAvailable: ({ llm }) => llm?.isAvailable ?? false,
    async propose(brief) {
      const { run, stage, attempt, feedback, deadline } = brief;
      if (attempt > 1 && run.clock.until(deadline) <= 0) return undefined;
      const messages = await exchange.prompt(brief);
      if (!messages || !run.llm) return undefined;
      if (feedback.length > 0) {
        const turns = range(run.settings.search.toolCalls + 1).map((calls) =>
          run.llm?.saved({ stage, attempt: attempt - 1, prefix: toolPrefix(calls) }),
        );
        const last = turns.findLast(Boolean)?.text.slice(0, LONGEST_ECHO);
        const repair = renderPrompt("prompts/repair", {
          problems: feedbackText(feedback, run.settings.private),
          hasRejects: feedback.some(({ cause }) => cause === NO_GAIN),
          wasUnread: feedback.some(({ cause }) => cause === "format" || cause === "cut-off"),
        });
        messages.push({ role: "assistant", content: last || "(nothing)" }, { role: "user", content: repair });
      }
      const isRepair = feedback.some(({ cause }) => cause !== NO_GAIN);
      const reply = await converse(run, messages, {
        question: (calls) => ({ stage, attempt, prefix: toolPrefix(calls), isRepair, deadline }),
        mostCalls: exchange.analyses && attempt === 1 ? run.settings.search.toolCalls : 0,
        call(text) {
          const call = parseReply(text, pythonCallSchema);
          return call.ok ? runPython(run, call.value.argument, text, deadline) : undefined;
        },
      });
      if (reply?.cutOff)
        reject("the reply", "cut-off", "It was cut off, so none of it was used. Think less, and send a shorter one.");
      return reply && exchange.read(reply, brief);
    },
  };
}
