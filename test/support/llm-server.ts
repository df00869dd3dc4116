import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface LlmRequest {
  model: string;
  messages: { role: string; content: string }[];
  /** The contents of all the messages, joined. */
  prompt: string;
  /** The whole JSON body. */
  body: Record<string, unknown>;
  headers: IncomingHttpHeaders;
}

export type LlmResponse =
  /** A good reply with this content. */
  | string
  /** A reply with more said about it. `usage: null` leaves the usage out. */
  | { content: string | null; finishReason?: string; usage?: Record<string, number> | null }
  /** Any response at all. A body that is not a string is sent as JSON. */
  | { status: number; body: unknown; headers?: Record<string, string> }
  /** No response, half of one, or a dropped connection. */
  | { fault: "hang" | "stall" | "reset" };

export type LlmScript =
  readonly LlmResponse[] | ((request: LlmRequest, index: number) => LlmResponse | Promise<LlmResponse>);

export interface LlmServer {
  /** The value for LLM_BASE_URL. */
  url: string;
  /** The chat requests so far. */
  requests: LlmRequest[];
}

/** What a reply reports unless its script says otherwise. */
export const REPLY_USAGE = { prompt_tokens: 100, completion_tokens: 20 };

/**
 * An OpenAI-compatible chat server on the loopback interface, stopped when the current test ends.
 * A list that runs out, or a function that throws, answers 400, which no client retries.
 */
export async function startLlmServer(script: LlmScript, { models = [] as string[] } = {}): Promise<LlmServer> {
  const requests: LlmRequest[] = [];
  const next = async (request: LlmRequest, index: number) =>
    typeof script === "function" ? script(request, index) : (script[index] ?? httpError(400, "The script ran out."));

  const server = createServer(async (incoming, outgoing) => {
    if (incoming.url === "/v1/models") return respond(outgoing, { status: 200, body: modelList(models) });
    if (incoming.url !== "/v1/chat/completions") return respond(outgoing, httpError(404, "No such path."));
    try {
      const body = (await json(incoming)) as Pick<LlmRequest, "model" | "messages">;
      const prompt = body.messages.map(({ content }) => content).join("\n\n");
      const request = { model: body.model, messages: body.messages, prompt, body, headers: incoming.headers };
      respond(outgoing, await next(request, requests.push(request) - 1), body.model);
    } catch (error) {
      respond(outgoing, httpError(400, `The script failed: ${error}`));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, requests };
}

export function httpError(status: number, message: string, headers: Record<string, string> = {}): LlmResponse {
  return { status, headers, body: { error: { code: status, message } } };
}

const modelList = (models: string[]) => ({ data: models.map((id) => ({ id })) });

function respond(outgoing: ServerResponse, response: LlmResponse, model?: string): void {
  if (typeof response === "string") {
    respond(outgoing, { content: response }, model);
  } else if ("content" in response) {
    const { content, finishReason = "stop", usage = REPLY_USAGE } = response;
    const choices = [{ index: 0, finish_reason: finishReason, message: { role: "assistant", content } }];
    respond(outgoing, { status: 200, body: { object: "chat.completion", model, choices, usage } });
  } else if ("status" in response) {
    outgoing.writeHead(response.status, { "content-type": "application/json", ...response.headers });
    outgoing.end(typeof response.body === "string" ? response.body : JSON.stringify(response.body));
  } else if (response.fault === "stall") {
    outgoing.writeHead(200, { "content-type": "application/json" }).write('{"choices": [');
  } else if (response.fault === "reset") {
    outgoing.destroy();
  }
}
