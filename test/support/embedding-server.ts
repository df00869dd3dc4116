import { crc32 } from "node:zlib";
import { type Reply, serve } from "./kaggle-server.js";

const DIMENSIONS = 256;

/** Hashed word counts: texts that share words lie close. They are not scaled to unit length. */
function wordVector(text: string): number[] {
  const vector = new Array<number>(DIMENSIONS).fill(0.001);
  for (const word of text.toLowerCase().match(/\p{L}+/gu) ?? []) {
    const at = crc32(word) % DIMENSIONS;
    vector[at] = (vector[at] ?? 0) + 1;
  }
  return vector;
}

/** An OpenAI-compatible /embeddings on loopback, until the current test ends. It counts one token a text. */
export async function startEmbeddings() {
  const server = {
    service: { baseUrl: "", apiKey: "embedding-key", model: "word-counts" },
    /** Every text embedded so far. */
    inputs: [] as string[],
    /** Set it to answer in the server's place; returning undefined lets a request through. */
    fault: undefined as ((input: string[]) => Reply | undefined) | undefined,
  };
  const origin = await serve(({ pathname }, { headers, body }) => {
    if (pathname !== "/v1/embeddings") return { status: 404 };
    if (headers.authorization !== "Bearer embedding-key")
      return { status: 401, json: { error: headers.authorization } };
    const { input } = JSON.parse(body.toString()) as { input: string[] };
    if (input.length > 100 || input.includes("")) return { status: 400 };
    const fault = server.fault?.(input);
    if (fault) return fault;
    server.inputs.push(...input);
    // Nothing promises the order, so a client must go by `index`.
    const data = input.map((text, index) => ({ index, embedding: wordVector(text) })).reverse();
    return { json: { data, usage: { prompt_tokens: input.length } } };
  });
  server.service.baseUrl = `${origin}/v1`;
  return server;
}
