import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sum } from "es-toolkit/math";
import type { Clock } from "../core/clock.js";
import { attemptPath, type RunFolder } from "../core/run-folder.js";
import type { StageName } from "../execution/events.js";
import type { Ledger } from "../execution/ledger.js";
import type { LlmClient, Message } from "./client.js";
import { LlmError, LlmUnavailable } from "./failure.js";
import type { Provider } from "./provider.js";

export interface Question {
  stage: StageName;
  attempt: number;
  /** Sets a further question of one attempt apart from its first, in the names of its files. */
  prefix?: string;
  messages: readonly Message[];
  isRepair: boolean;
  deadline: number;
}

export interface Reply {
  text: string;
  cutOff: boolean;
  tokens: number;
}

export interface LlmParts {
  /** With none, only saved replies are given. */
  provider: Provider | undefined;
  /** An earlier run whose replies stand in for the service. */
  replay: string | undefined;
  maxTokens: number | undefined;
  folder: RunFolder;
  ledger: Ledger;
  clock: Clock;
  signal: AbortSignal;
}

type Place = Pick<Question, "stage" | "attempt" | "prefix">;

const MOST_REPEATS = 3;

const replyName = (cutOff: boolean): string => (cutOff ? "reply.cut-off.md" : "reply.md");

export const transcript = (messages: readonly Message[]): string =>
  messages.map(({ role, content }) => `<!-- ${role} -->\n${content}\n`).join("\n");

/** The LLM as a run sees it: bound to the clock, saving every exchange, and never the cause of a failed run. */
export class Llm {
  private client: Promise<LlmClient> | undefined;
  /** For this process only: by a resume, the service may be back. */
  private hasEnded = false;
  /** Every reply so far, and for each stage how many of its replies were one of those again. */
  private readonly heard = new Set<string>();
  private readonly repeats = new Map<StageName, number>();

  constructor(private readonly parts: LlmParts) {}

  get isAvailable(): boolean {
    return !this.hasEnded;
  }

  /** A run that was given more time asks its questions anew. The search numbers its own. */
  private fileOf({ stage, attempt, prefix = "" }: Place, name: string): string {
    const origin = stage === "improve" ? 0 : Math.round(this.parts.clock.origin);
    return attemptPath(stage, attempt, "llm", `${origin > 0 ? `after-${origin}s-` : ""}${prefix}${name}`);
  }

  /** A reply that this run, or the one that it replays, already has. */
  saved(place: Place, root: string | undefined = this.parts.folder.root): Reply | undefined {
    for (const cutOff of [false, true]) {
      const path = join(root, this.fileOf(place, replyName(cutOff)));
      if (existsSync(path)) return { text: readFileSync(path, "utf8"), cutOff, tokens: 0 };
    }
    return undefined;
  }

  /** Undefined when there is no reply to be had. The ledger then says why. */
  async ask(question: Question): Promise<Reply | undefined> {
    const { folder, replay } = this.parts;
    const known = this.saved(question);
    if (known) return known;
    if ((this.repeats.get(question.stage) ?? 0) >= MOST_REPEATS) return undefined;
    folder.write(this.fileOf(question, "prompt.md"), transcript(question.messages));
    const reply = replay === undefined ? await this.call(question) : this.saved(question, replay);
    if (!reply) return undefined;
    folder.write(this.fileOf(question, replyName(reply.cutOff)), reply.text);
    if (this.heard.has(reply.text.trim())) this.noteRepeat(question.stage);
    this.heard.add(reply.text.trim());
    return reply;
  }

  /** Counts an answer that was given before, in these words or in others. */
  noteRepeat(stage: StageName): void {
    const repeats = (this.repeats.get(stage) ?? 0) + 1;
    this.repeats.set(stage, repeats);
    if (repeats === MOST_REPEATS)
      this.parts.ledger.warn(
        `The LLM kept repeating itself in ${stage}, so it was asked no more there. Try another LLM_MODEL.`,
      );
  }

  private async call({ stage, attempt, messages, isRepair, deadline }: Question): Promise<Reply | undefined> {
    const { provider, maxTokens, ledger, clock, signal } = this.parts;
    if (!provider || !this.isAvailable) return undefined;
    const began = clock.now();
    const late = new AbortController();
    if (deadline <= began) late.abort();
    let wasSent = false;
    const timer = setTimeout(() => late.abort(), Math.max(0, clock.until(deadline)) * 1000);
    const spend = (model: string, usage: LlmError["usage"]) =>
      ledger.record({ type: "llm_called", stage, attempt, model, seconds: clock.now() - began, usage });
    const spent = sum(ledger.all("llm_called").map(({ usage }) => usage.input + usage.output));
    try {
      this.client ??= import("./client.js").then(
        ({ LlmClient }) => new LlmClient(provider, { maxTokens: maxTokens && Math.max(1, maxTokens - spent) }),
      );
      const reply = await (await this.client).ask(messages, {
        repair: isRepair,
        signal: AbortSignal.any([signal, late.signal]),
        onSent() {
          wasSent = true;
        },
      });
      spend(reply.model, reply.usage);
      if (reply.warning) ledger.warn(reply.warning);
      return { text: reply.text, cutOff: reply.cutOff, tokens: reply.usage.input + reply.usage.output };
    } catch (error) {
      if (error instanceof LlmError) {
        if (error.usage.input > 0) spend(provider.model, error.usage);
        this.hasEnded ||= error instanceof LlmUnavailable;
        ledger.warn(
          `${error instanceof LlmUnavailable ? "The run went on without the LLM." : `The LLM had no part in ${stage}.`} ${error.message}`,
        );
      } else if (late.signal.aborted && !wasSent) {
        ledger.notice(`No time was left to ask the LLM in ${stage}. A longer --time would leave some.`);
      } else if (late.signal.aborted) {
        ledger.warn(
          `The LLM did not answer in time for ${stage}, which went on without it. A longer --time would let it.`,
        );
      } else throw error;
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }
}
