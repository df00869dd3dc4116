import { z } from "zod";
import { listed, sortBy } from "../core/lists.js";
import { retryAfterSeconds } from "../core/retry.js";
import type { Usage } from "./usage.js";

export interface Explanation {
  reason: string;
  remedy: string;
}

/** A call that got no answer. `reason` and `remedy` are whole sentences, fit for a report. */
export class LlmError extends Error {
  readonly reason: string;
  readonly remedy: string;
  /** What this call spent before it gave up. */
  readonly usage: Usage;

  constructor({ reason, remedy }: Explanation, usage: Usage) {
    super(`${reason} ${remedy}`);
    this.reason = reason;
    this.remedy = remedy;
    this.usage = usage;
  }
}

/** The LLM's part of the run is over: later calls fail at once. */
export class LlmUnavailable extends LlmError {
  override readonly name = "LlmUnavailable";
}

/** The server will not take this prompt (too long, or moderated), though it may take another. */
export class LlmPromptRefused extends LlmError {
  override readonly name = "LlmPromptRefused";
}

export type FailureKind =
  // Worth another try:
  | "outage"
  | "timeout"
  | "rate-limit"
  // Worth another try with a changed request:
  | "reply-cap"
  | "model"
  // The end of this prompt:
  | "too-long"
  | "rejected"
  // The end of all calls:
  | "key"
  | "balance"
  | "daily-quota";

/** Why one request failed. */
export interface Failure {
  kind: FailureKind;
  /** The status and the server's own words. */
  detail: string;
  /** How long the server asked us to wait. */
  waitSeconds?: number | undefined;
  /** With a low balance: the longest reply, in tokens, that it still covers. */
  affordable?: number | undefined;
}

const serverError = z.union([
  z.string().transform((message) => ({ message, code: undefined })),
  z.object({
    message: z.string().catch(""),
    code: z.coerce.number().int().min(400).max(599).optional().catch(undefined),
  }),
]);

/** Sorts a server's error. `error` is the object that it sent, or its body where it sent none. */
export function classifyFailure(httpStatus: number, headers: Headers, error: unknown): Failure {
  const { message, code } = serverError.catch({ message: "", code: undefined }).parse(error);
  // An error inside a 200 carries its own status.
  const status = httpStatus < 300 ? (code ?? 502) : httpStatus;
  // Each server puts the telling word in a different field.
  const everything = JSON.stringify(error);
  const waitSeconds = retryAfterSeconds(headers) ?? retryDelay(everything);
  const kind = kindOf(status, everything, waitSeconds !== undefined);
  // A refusal of a key tends to quote part of it.
  const detail = kind === "key" || message.trim() === "" ? `HTTP ${status}` : `HTTP ${status}: ${message}`;
  return { kind, detail, waitSeconds, affordable: Number(/can only afford (\d+)/.exec(everything)?.[1]) || undefined };
}

function kindOf(status: number, text: string, toldToWait: boolean): FailureKind {
  if (NO_BALANCE.test(text)) return "balance";
  if (status === 402) return toldToWait ? "rate-limit" : "balance";
  if (status === 429) return /per.?day|daily/i.test(text) ? "daily-quota" : "rate-limit";
  if (status === 413 || TOO_LONG.test(text)) {
    return REPLY_CAP.test(text) ? "reply-cap" : "too-long";
  }
  if (status === 408 || status === 409 || status >= 500) return "outage";
  if (status === 403 && /moderation|flagged|guardrail/i.test(text)) return "rejected";
  if (status === 401 || status === 403 || /api.key/i.test(text)) return "key";
  if (REPLY_CAP.test(text)) return "reply-cap";
  if (status === 404 || status === 405 || UNKNOWN_MODEL.test(text)) return "model";
  return "rejected";
}

const NO_BALANCE =
  /insufficient_quota|credit.balance.(exhausted|is too low)|_(spend|usage)_limit_exceeded|can only afford/i;
const TOO_LONG = /context.(length|size|window)|input token count( \(\d+\))? exceeds|prompt is too long/i;
const REPLY_CAP = /max_(completion_|output_)?tokens/;
const UNKNOWN_MODEL =
  /(not a valid|invalid|unknown) model|model.{0,80}(not.found|not exist|deprecated|retired|no longer)/i;

/** Gemini's way to say Retry-After. */
function retryDelay(text: string): number | undefined {
  const seconds = /"retryDelay":"(\d+(?:\.\d+)?)s"/.exec(text)?.[1];
  return seconds === undefined ? undefined : Number(seconds);
}

interface Circumstances {
  host: string;
  model: string;
  modelVariable: string;
  /** The models that the server lists, where it was asked. */
  served: readonly string[];
}

const DETAIL_LENGTH = 300;

/** A service may list hundreds, so those that begin as the wanted one does come first. */
const sharedStart = (one: string, other: string): number =>
  [...`${one}\0`].findIndex((letter, index) => letter !== other[index]);

export function explainFailure(failure: Failure, { host, model, modelVariable, served }: Circumstances): Explanation {
  const detail = failure.detail.replace(/\s+/g, " ").slice(0, DETAIL_LENGTH);
  const explain = (what: string, remedy: string) => ({ reason: `The LLM at ${host} ${what} (${detail}).`, remedy });
  switch (failure.kind) {
    case "outage":
      return explain("kept failing", "Check LLM_BASE_URL and that the server is up, or try again later.");
    case "timeout":
      return explain("did not answer in time", "Try again later, or set LLM_MODEL to a faster model.");
    case "rate-limit": {
      const wait = failure.waitSeconds ? ` for another ${Math.ceil(failure.waitSeconds)} s` : "";
      return explain(`is limiting requests${wait}`, "Try again later, or use a key with a higher rate limit.");
    }
    case "model":
      return explain(
        `has no model "${model}" at that address`,
        served.length > 0
          ? `Set ${modelVariable} to one that it serves: ${listed(
              sortBy(served, (id) => -sharedStart(id, model)),
              20,
            )}.`
          : `Check ${modelVariable}, and LLM_BASE_URL, which usually ends in /v1.`,
      );
    case "too-long":
      return explain(
        `found the prompt too long for "${model}"`,
        `Give the server a larger context, or set ${modelVariable} to a model that has one.`,
      );
    case "reply-cap":
    case "rejected":
      return explain("rejected the request", `Set ${modelVariable} to another model.`);
    case "key":
      return explain(
        "refused access",
        `Set LLM_API_KEY, or the service's own key variable, to a valid key that may use "${model}".`,
      );
    case "balance":
      return explain(
        "says that the account is out of credit",
        "Add credit or raise its spending limit, or use another key.",
      );
    case "daily-quota":
      return explain("says that today's quota is spent", `Wait for tomorrow, or change the key or ${modelVariable}.`);
  }
}
