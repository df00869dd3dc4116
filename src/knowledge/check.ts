import { FoldwiseError } from "../core/errors.js";
import { withEmbedder } from "./base.js";
import { openFaiss } from "./faiss.js";
import { PythonWorker } from "./python-worker.js";
import type { EmbeddingService } from "./service-embedder.js";

export interface EmbeddingsCheck {
  /** "missing" means not fetched yet, which is no fault. */
  status: "ok" | "missing" | "failed";
  detail: string;
}

/** Whether a run could retrieve, and with what. Installs and indexes nothing. */
export async function checkEmbeddings(given: {
  service?: EmbeddingService | undefined;
  interpreter?: string | undefined;
  signal?: AbortSignal | undefined;
}): Promise<EmbeddingsCheck> {
  const notes: string[] = [];
  const options = { ...given, download: false, onTokens: () => {}, onProgress: (line: string) => notes.push(line) };
  const python = new PythonWorker(options);
  try {
    const using = await withEmbedder(python, options, async (embedder) => {
      await embedder.embed(["table"]);
      return `Embeddings by ${embedder.name}, search by ${(await openFaiss(python)).name}.`;
    });
    return { status: "ok", detail: [...notes, using].join(" ") };
  } catch (error) {
    if (!(error instanceof FoldwiseError)) throw error;
    const missing = error.code === "KNOWLEDGE_NOT_INSTALLED" && notes.length === 0;
    return { status: missing ? "missing" : "failed", detail: error.message };
  } finally {
    await python.close();
  }
}
