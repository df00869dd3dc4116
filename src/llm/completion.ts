import { z } from "zod";
import { classifyFailure, type Failure } from "./failure.js";
import { stripReasoning } from "./reply.js";
import { estimateTokens, NO_USAGE, type Usage } from "./usage.js";

export interface RawResponse {
  status: number;
  headers: Headers;
  body: string;
}

export interface Answer {
  /** The reply without its reasoning. */
  text: string;
  /** The reply stopped short. Never parse it: ask for less. */
  cutOff: boolean;
  model: string;
  /** Something the user should hear of, though the call succeeded. */
  warning?: string;
}

export type Completion = { usage: Usage } & ({ answer: Answer } | { failure: Failure });

// Servers differ in what they leave out or set to null, and one odd field must not hide the others.
const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const amount = lenient(z.number().nonnegative());
const textParts = z
  .array(z.object({ type: z.string(), text: lenient(z.string()) }))
  .transform((parts) => parts.map((part) => (part.type === "text" ? (part.text ?? "") : "")).join(""));
const envelope = z.object({
  model: lenient(z.string()),
  system_fingerprint: lenient(z.string()),
  error: z.unknown().optional(),
  usage: lenient(z.object({ prompt_tokens: amount, completion_tokens: amount, total_tokens: amount, cost: amount })),
  choices: lenient(
    z.array(
      z.object({
        error: z.unknown().optional(),
        finish_reason: lenient(z.string()),
        message: lenient(z.object({ content: lenient(z.union([z.string(), textParts])) })),
      }),
    ),
  ),
});
type Envelope = z.infer<typeof envelope>;
// Gemini wraps its errors in an array.
const responseBody = z.union([envelope, z.tuple([envelope], z.unknown()).transform(([first]) => first)]);

/** What a server's response to one chat request amounts to. */
export function readCompletion(response: RawResponse, request: { model: string; promptTokens: number }): Completion {
  const body = parseBody(response.body);
  const choice = body.choices?.[0];
  const reported = reportedUsage(body);
  const fail = (failure: Failure) => ({ failure, usage: reported ?? NO_USAGE });

  const error = body.error ?? choice?.error;
  if (error || response.status >= 300 || choice?.finish_reason === "error") {
    const unstructured = response.status >= 300 ? response.body : "the reply ended in an error";
    return fail(classifyFailure(response.status, response.headers, error || unstructured));
  }
  if (choice?.finish_reason === "content_filter") return fail({ kind: "rejected", detail: "by its content filter" });

  const content = choice?.message?.content ?? "";
  const { text, unfinished } = stripReasoning(content);
  const cutOff = unfinished || choice?.finish_reason === "length";
  if (text === "" && !cutOff) return fail({ kind: "outage", detail: "a reply with no content" });

  // Without an estimate, a server that reports nothing would never use up the budget.
  const usage = reported ?? { input: request.promptTokens, output: estimateTokens(content) };
  const answer: Answer = { text, cutOff, model: body.model || request.model };
  if (body.system_fingerprint === "fp_ollama" && usage.input < request.promptTokens * OLLAMA_READ_SHARE) {
    answer.warning = `Ollama read only ${usage.input} tokens of a prompt of about ${request.promptTokens}. Raise OLLAMA_CONTEXT_LENGTH on its server.`;
  }
  return { answer, usage };
}

/** Ollama drops what does not fit its context and reports no error. A count this far below our estimate shows it. */
const OLLAMA_READ_SHARE = 0.7;

function parseBody(text: string): Envelope {
  try {
    return responseBody.parse(JSON.parse(text));
  } catch {
    // A gateway's HTML page, say. The status tells the rest.
    return {};
  }
}

function reportedUsage({ usage }: Envelope): Usage | undefined {
  if (usage?.prompt_tokens === undefined) return undefined;
  const input = usage.prompt_tokens;
  // Hidden reasoning is billed, and some servers count it only in the total.
  const output = Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - input);
  return usage.cost === undefined ? { input, output } : { input, output, cost: usage.cost };
}
