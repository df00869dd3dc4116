import { messageOf } from "../core/errors.js";
import { retry } from "../core/retry.js";
import { type Answer, type Completion, readCompletion } from "./completion.js";
import {
  type Explanation,
  explainFailure,
  type Failure,
  type FailureKind,
  LlmPromptRefused,
  LlmUnavailable,
} from "./failure.js";
import { OPENAI, type Provider, SERVED_MODEL } from "./provider.js";
import { TokenBudget } from "./token-budget.js";
import { type ChatRequest, firstListedModel, type Message, postChat } from "./transport.js";
import { addUsage, estimateTokens, NO_USAGE, type Usage } from "./usage.js";

export type { Message };

export interface LlmOptions {
  /** Input and output tokens together, over all calls. */
  maxTokens?: number | undefined;
  /** The limit on one request, from connecting to the last byte of its reply. */
  requestSeconds?: number | undefined;
  /** The first wait before a retry, where the server names none. It doubles each time. */
  backoffSeconds?: number | undefined;
}

export interface AskOptions {
  /** Ask the provider's repair model. */
  repair?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

export interface LlmReply extends Answer {
  /** Of the whole call, failed attempts included. */
  usage: Usage;
}

/** How often one call may meet each passing failure before it gives up. */
const PATIENCE: Partial<Record<FailureKind, number>> = { outage: 4, timeout: 2, "rate-limit": 6 };
/** A shorter key is a placeholder such as "ollama", and hiding it would only garble the text. */
const SHORTEST_SECRET = 8;

type CapName = "max_tokens" | "max_completion_tokens";

/** Asks an OpenAI-compatible server, and owns the retries, the deadlines and the token budget. Calls may overlap. */
export class LlmClient {
  readonly #provider: Provider;
  readonly #requestSeconds: number;
  readonly #backoffSeconds: number;
  readonly #budget: TokenBudget | undefined;
  /** For each model, the names for the reply cap that it has refused. */
  readonly #refusedCaps = new Map<string, Set<CapName>>();
  #listedModel: string | undefined;
  #ended: Explanation | undefined;
  #usage: Usage = NO_USAGE;

  constructor(provider: Provider, { maxTokens, requestSeconds = 240, backoffSeconds = 1 }: LlmOptions = {}) {
    this.#provider = provider;
    this.#requestSeconds = requestSeconds;
    this.#backoffSeconds = backoffSeconds;
    this.#budget = maxTokens === undefined ? undefined : new TokenBudget(maxTokens);
  }

  /** Everything spent so far, by failed and aborted calls too. */
  get usage(): Usage {
    return this.#usage;
  }

  /** Rejects with `LlmUnavailable`, `LlmPromptRefused`, or the reason of the aborted `signal`. */
  async ask(messages: readonly Message[], options: AskOptions = {}): Promise<LlmReply> {
    try {
      return await this.#askUntilAnswered(messages, options);
    } catch (error) {
      options.signal?.throwIfAborted();
      throw error;
    }
  }

  async #askUntilAnswered(messages: readonly Message[], options: AskOptions): Promise<LlmReply> {
    const call = { usage: NO_USAGE };
    const met: FailureKind[] = [];
    const waitAfter = (error: unknown): number | undefined => {
      if (!(error instanceof Unanswered)) return undefined;
      if (error.isMended) return 0;
      const { kind, waitSeconds } = error.failure;
      met.push(kind);
      const times = met.filter((each) => each === kind).length;
      if (times >= (PATIENCE[kind] ?? 1)) return undefined;
      return waitSeconds ?? this.#backoffSeconds * 2 ** (times - 1) * (0.5 + Math.random() / 2);
    };
    try {
      return await retry(() => this.#askOnce(messages, options, call), { waitAfter, signal: options.signal });
    } catch (error) {
      throw error instanceof Unanswered ? this.#giveUp(error.failure, error.model, call.usage) : error;
    }
  }

  /** One request, whose tokens it adds to those of the `call`. */
  async #askOnce(
    messages: readonly Message[],
    { repair, signal }: AskOptions,
    call: { usage: Usage },
  ): Promise<LlmReply> {
    signal?.throwIfAborted();
    const promptTokens = estimateTokens(messages.map(({ content }) => content).join("\n"));
    const reservation = await this.#reserve(promptTokens, signal);
    if (this.#ended) {
      reservation?.settle(NO_USAGE);
      throw new LlmUnavailable(this.#ended, call.usage);
    }
    const wanted = repair ? this.#provider.repairModel : this.#provider.model;
    const model = wanted === SERVED_MODEL ? (this.#listedModel ?? wanted) : wanted;
    const cap = reservation && this.#capName(model);
    const request = { model, messages: [...messages], ...(cap && { [cap]: reservation.replyTokens }) };
    const completion = await this.#attempt(request, promptTokens, signal);
    reservation?.settle(completion.usage);
    call.usage = addUsage(call.usage, completion.usage);
    this.#usage = addUsage(this.#usage, completion.usage);
    if ("answer" in completion)
      return { ...completion.answer, text: this.#hideKey(completion.answer.text), usage: call.usage };
    signal?.throwIfAborted();
    throw new Unanswered(completion.failure, model, await this.#adapt(completion.failure, model, cap, signal));
  }

  async #reserve(promptTokens: number, signal: AbortSignal | undefined) {
    if (!this.#budget || this.#ended) return undefined;
    const reservation = await this.#budget.reserve(promptTokens, signal);
    if (reservation) return reservation;
    this.#ended ??= {
      reason: `The budget of ${this.#budget.total} tokens has no room for another request: ${this.#usage.input + this.#usage.output} are spent.`,
      remedy: "Raise --max-tokens.",
    };
    return undefined;
  }

  async #attempt(request: ChatRequest, promptTokens: number, signal: AbortSignal | undefined): Promise<Completion> {
    try {
      const response = await this.#inTime(signal, (limited) => postChat(this.#provider, request, limited));
      return readCompletion(response, { model: request.model, promptTokens });
    } catch (error) {
      const failure: Failure =
        error instanceof RequestOverdue
          ? { kind: "timeout", detail: `no whole reply within ${this.#requestSeconds} s` }
          : { kind: "outage", detail: messageOf((error instanceof Error && error.cause) || error) || "no connection" };
      return { failure, usage: NO_USAGE };
    }
  }

  async #inTime<T>(signal: AbortSignal | undefined, work: (limited: AbortSignal) => Promise<T>): Promise<T> {
    // Not AbortSignal.timeout: Node 20 may collect one that only AbortSignal.any refers to, and it then never fires.
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(new RequestOverdue()), this.#requestSeconds * 1000);
    try {
      return await work(AbortSignal.any(signal ? [signal, deadline.signal] : [deadline.signal]));
    } finally {
      clearTimeout(timer);
    }
  }

  #capName(model: string): CapName | undefined {
    const names: CapName[] =
      this.#provider.baseUrl === OPENAI.baseUrl ? ["max_completion_tokens"] : ["max_tokens", "max_completion_tokens"];
    return names.find((name) => !this.#refusedCaps.get(model)?.has(name));
  }

  /** Learns from a refusal what to send instead. False when there is nothing else to send. */
  async #adapt(failure: Failure, model: string, cap: CapName | undefined, signal: AbortSignal | undefined) {
    if (cap && failure.kind === "reply-cap") {
      const refused = (this.#refusedCaps.get(model) ?? new Set<CapName>()).add(cap);
      // The newer name is worth a try only where the server points to it.
      if (!failure.detail.includes("max_completion_tokens")) refused.add("max_completion_tokens");
      this.#refusedCaps.set(model, refused);
      return true;
    }
    if (failure.kind !== "model" || model !== SERVED_MODEL) return false;
    // llama.cpp answers to any name; Ollama and vLLM want one of their own.
    this.#listedModel ??= await this.#inTime(signal, (limited) => firstListedModel(this.#provider, limited));
    signal?.throwIfAborted();
    return (this.#listedModel ?? SERVED_MODEL) !== SERVED_MODEL;
  }

  #giveUp(failure: Failure, model: string, usage: Usage): Error {
    const { baseUrl, model: mainModel, repairModel } = this.#provider;
    const explanation = explainFailure(
      { ...failure, detail: this.#hideKey(failure.detail) },
      {
        host: new URL(baseUrl).host,
        model,
        modelVariable: model === repairModel && model !== mainModel ? "LLM_REPAIR_MODEL" : "LLM_MODEL",
      },
    );
    if (["too-long", "rejected", "reply-cap"].includes(failure.kind)) return new LlmPromptRefused(explanation, usage);
    this.#ended ??= explanation;
    return new LlmUnavailable(explanation, usage);
  }

  #hideKey(text: string): string {
    const key = this.#provider.apiKey;
    return key && key.length >= SHORTEST_SECRET ? text.replaceAll(key, "[key]") : text;
  }
}

class RequestOverdue extends Error {}

class Unanswered extends Error {
  constructor(
    readonly failure: Failure,
    readonly model: string,
    /** Whether the next request will differ in the way that the server asked for. */
    readonly isMended: boolean,
  ) {
    super(failure.detail);
  }
}
