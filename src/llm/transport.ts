import { ChatOpenAICompletions } from "@langchain/openai";
import { z } from "zod";
import type { RawResponse } from "./completion.js";
import { chatModels } from "./models.js";
import { ANTHROPIC, type Provider } from "./provider.js";

export interface Message {
  role: "system" | "user" | "assistant";
  content: string;
}

export interface ChatRequest {
  model: string;
  messages: Message[];
  max_tokens?: number;
  max_completion_tokens?: number;
}

/** One request, with no retry. Resolves with whatever the server said, and rejects only if it said nothing whole. */
export async function postChat(provider: Provider, request: ChatRequest, signal: AbortSignal): Promise<RawResponse> {
  let received: Promise<RawResponse> | undefined;
  // Unlike ChatOpenAI, this class never moves to the /responses endpoint.
  const chat = new ChatOpenAICompletions({
    model: request.model,
    // A stand-in, or the library would look in the environment. The real key is added below.
    apiKey: "unused",
    maxRetries: 0,
    configuration: {
      baseURL: provider.baseUrl,
      logLevel: "off",
      // The library's own reading loses errors inside a 200, Gemini's errors and the cost, so the raw body is kept.
      fetch: async (url, init) => {
        received = send(provider, url, { method: "POST", body: init?.body ?? null, signal });
        await received;
        return Response.json({});
      },
    },
  });
  // `invoke` would run callbacks, which send prompts to LangSmith when the environment asks for tracing.
  await chat.completionWithRetry(request).catch((error: unknown) => {
    if (!received) throw error;
  });
  return received ?? Promise.reject(new Error("the request was not sent"));
}

const modelList = z.object({ data: z.array(z.object({ id: z.string() })) });

/** The chat models that the server lists, if it lists any. */
export async function listModels(provider: Provider, signal: AbortSignal): Promise<string[]> {
  try {
    const { body } = await send(provider, `${provider.baseUrl}/models`, { signal });
    return chatModels(modelList.parse(JSON.parse(body)).data.map(({ id }) => id));
  } catch {
    return [];
  }
}

/** The headers are ours alone: the library adds some from OPENAI_* variables, which are not for other hosts. */
async function send(
  { apiKey, baseUrl }: Provider,
  url: string | URL | Request,
  init: RequestInit,
): Promise<RawResponse> {
  // Anthropic lists its models only to a request in its own form.
  const isNative = baseUrl === ANTHROPIC.baseUrl && init.method !== "POST";
  const key: Record<string, string> = isNative
    ? { "x-api-key": `${apiKey}`, "anthropic-version": "2023-06-01" }
    : { authorization: `Bearer ${apiKey}` };
  const headers = { "content-type": "application/json", ...(apiKey && key) };
  const response = await fetch(url, { ...init, headers });
  return { status: response.status, headers: response.headers, body: await response.text() };
}
