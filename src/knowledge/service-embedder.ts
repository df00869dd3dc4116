import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";
import { retry, retryAfterSeconds } from "../core/retry.js";
import { type Embedder, joinVectors, unitVector } from "./vectors.js";

/** An OpenAI-compatible server. */
export interface EmbeddingService {
  baseUrl: string;
  apiKey?: string | undefined;
  model: string;
}

// Gemini takes at most 100 inputs a request.
const BATCH = 96;
const ATTEMPTS = 3;
const TIMEOUT_MS = 30_000;
const LONGEST_PAUSE_SECONDS = 20;
const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];

const replySchema = z.object({
  data: z.array(z.object({ index: z.number().nullish(), embedding: z.array(z.number()).min(1) })),
  usage: z.object({ prompt_tokens: z.number().optional(), total_tokens: z.number().optional() }).nullish(),
});

class Unanswered extends Error {
  constructor(readonly response: Response | undefined) {
    super(response ? `it answered with status ${response.status}` : "it cannot be reached");
  }
}

function waitAfter(error: unknown, attempt: number): number | undefined {
  if (!(error instanceof Unanswered) || attempt >= ATTEMPTS) return undefined;
  const { response } = error;
  if (response && !PASSING_STATUSES.includes(response.status)) return undefined;
  const seconds = (response && retryAfterSeconds(response.headers)) ?? 2 ** attempt / 4;
  return seconds <= LONGEST_PAUSE_SECONDS ? seconds : undefined;
}

/** Embeds one word first: that shows whether the service has embeddings at all, and how long they are. */
export async function openServiceEmbedder(
  service: EmbeddingService,
  { onTokens, signal }: { onTokens: (tokens: number) => void; signal: AbortSignal | undefined },
): Promise<Embedder> {
  const url = URL.canParse(service.baseUrl) ? new URL(service.baseUrl) : undefined;
  // The server's own words are left out: they may quote the key.
  const failure = (cause: string) =>
    new FoldwiseError("KNOWLEDGE_SERVICE_FAILED", {
      problem: `${url?.host || "The embedding service"} gave no embeddings for "${service.model}": ${cause}.`,
      remedy: "Check the service's address, key and embedding model.",
      exitCode: 1,
    });
  if (!url) throw failure("its address is not a URL");
  url.pathname = `${url.pathname.replace(/\/+$/, "")}/embeddings`;

  const postOnce = async (input: readonly string[]): Promise<unknown> => {
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(), TIMEOUT_MS);
    const response = await fetch(url, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        ...(service.apiKey && { authorization: `Bearer ${service.apiKey}` }),
      },
      body: JSON.stringify({ model: service.model, input, encoding_format: "float" }),
      signal: AbortSignal.any([controller.signal, ...(signal ? [signal] : [])]),
    }).catch(() => undefined);
    const body: unknown = await response?.json().catch(() => undefined);
    clearTimeout(timer);
    signal?.throwIfAborted();
    if (controller.signal.aborted) throw failure(`it did not answer within ${TIMEOUT_MS / 1000} s`);
    if (response?.ok) return body;
    throw new Unanswered(response);
  };
  const post = (input: readonly string[]): Promise<unknown> =>
    retry(() => postOnce(input), { waitAfter, signal }).catch((error: unknown) => {
      throw error instanceof Unanswered ? failure(error.message) : error;
    });

  const embedBatch = async (texts: readonly string[]): Promise<Float32Array[]> => {
    const reply = replySchema.safeParse(await post(texts)).data;
    if (reply?.data.length !== texts.length) throw failure("its reply does not hold one vector for each text");
    onTokens(reply.usage?.prompt_tokens ?? reply.usage?.total_tokens ?? 0);
    return reply.data
      .sort((a, b) => (a.index ?? 0) - (b.index ?? 0))
      .map(({ embedding }) => {
        if (embedding.every((value) => value === 0)) throw failure("it sent a vector of zeros");
        return unitVector(embedding);
      });
  };

  const dimensions = joinVectors(await embedBatch(["table"])).length;
  return {
    name: `${service.model} at ${url.host}`,
    dimensions,
    async embed(texts) {
      const vectors: Float32Array[] = [];
      for (let at = 0; at < texts.length; at += BATCH) vectors.push(...(await embedBatch(texts.slice(at, at + BATCH))));
      if (vectors.some(({ length }) => length !== dimensions)) throw failure("its vectors differ in length");
      return joinVectors(vectors);
    },
  };
}
