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
import { preferredModel } from "./models.js";
import { OPENAI, type Provider, SERVED_MODEL } from "./provider.js";
import { LEAST_REPLY_TOKENS, TokenBudget } from "./token-budget.js";
import { type ChatRequest, listModels, type Message, postChat } from "./transport.js";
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
  /** Called as each request goes out. */
  onSent?: () => void;
}

export interface LlmReply extends Answer {
  /** Of the whole call, failed attempts included. */
  usage: Usage;
}

/** How often one call may meet each passing failure before it gives up. */
const PATIENCE: Partial<Record<FailureKind, number>> = { outage: 4, timeout: 2, "rate-limit": 6 };
/** A shorter key is a placeholder such as "ollama", and hiding it would only garble the text. */
const SHORTEST_SECRET = 8;

const AFFORDED_SHARE = 0.8;

type CapName = "max_tokens" | "max_completion_tokens";

/** Asks an OpenAI-compatible server, and owns the retries, the deadlines and the token budget. Calls may overlap. */
export class LlmClient {
  readonly #provider: Provider;
  readonly #requestSeconds: number;
  readonly #backoffSeconds: number;
  readonly #budget: TokenBudget | undefined;
  /** For each model, the names for the reply cap that it has refused. */
  readonly #refusedCaps = new Map<string, Set<CapName>>();
  /** What the server lists, once it has lacked a model, and the one of those that stands in for the default. */
  #served: string[] | undefined;
  #standIn: string | undefined;
  /** The longest reply that the account's balance covers, once the server has said so. */
  #affordable = Infinity;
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
    { repair, signal, onSent }: AskOptions,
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
    const isStoodIn = wanted === this.#provider.fallback?.from && this.#standIn !== undefined;
    const model = (isStoodIn && this.#standIn) || wanted;
    const longest = Math.min(reservation?.replyTokens ?? Infinity, this.#affordable);
    const cap = longest < Infinity ? this.#capName(model) : undefined;
    const request = { model, messages: [...messages], ...(cap && { [cap]: longest }) };
    onSent?.();
    const completion = await this.#attempt(request, promptTokens, signal);
    reservation?.settle(completion.usage);
    call.usage = addUsage(call.usage, completion.usage);
    this.#usage = addUsage(this.#usage, completion.usage);
    if ("answer" in completion) {
      const warning =
        isStoodIn &&
        wanted !== SERVED_MODEL &&
        `The LLM's service has no "${wanted}", so "${model}" is used. LLM_MODEL chooses another.`;
      return {
        ...(warning && { warning }),
        ...completion.answer,
        text: this.#hideKey(completion.answer.text),
        usage: call.usage,
      };
    }
    signal?.throwIfAborted();
    const { failure } = completion;
    const isMended = this.#adaptCap(failure, model, cap, longest) || (await this.#adaptModel(failure, model, signal));
    throw new Unanswered(failure, model, isMended);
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
  #adaptCap(failure: Failure, model: string, cap: CapName | undefined, longest: number): boolean {
    // Each reply lowers the balance, so some of what it affords is left unasked.
    const affordable = Math.floor(AFFORDED_SHARE * (failure.affordable ?? 0));
    if (affordable >= LEAST_REPLY_TOKENS && affordable < longest && this.#capName(model)) {
      this.#affordable = affordable;
      return true;
    }
    if (cap && failure.kind === "reply-cap") {
      const refused = (this.#refusedCaps.get(model) ?? new Set<CapName>()).add(cap);
      // The newer name is worth a try only where the server points to it.
      if (!failure.detail.includes("max_completion_tokens")) refused.add("max_completion_tokens");
      this.#refusedCaps.set(model, refused);
      return true;
    }
    return false;
  }

  /** A default gives way to a model that the server lists. The user's own choice does not. */
  async #adaptModel(failure: Failure, model: string, signal: AbortSignal | undefined): Promise<boolean> {
    if (failure.kind !== "model") return false;
    const { fallback } = this.#provider;
    this.#served ??= await this.#inTime(signal, (limited) => listModels(this.#provider, limited));
    signal?.throwIfAborted();
    if (model !== fallback?.from) return false;
    this.#standIn ??= preferredModel(
      this.#served.filter((id) => id !== model),
      fallback.preferences,
    );
    return this.#standIn !== undefined;
  }

  #giveUp(failure: Failure, model: string, usage: Usage): Error {
    const { baseUrl, model: mainModel, repairModel } = this.#provider;
    const explanation = explainFailure(
      { ...failure, detail: this.#hideKey(failure.detail) },
      {
        host: new URL(baseUrl).host,
        model,
        served: (this.#served ?? []).map((id) => this.#hideKey(id)),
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
