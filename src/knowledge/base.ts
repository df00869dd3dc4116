import { FoldwiseError } from "../core/errors.js";
import { IndexCache } from "./cache.js";
import { type FaissName, type Nearest, openFaiss } from "./faiss.js";
import { listKnowledge, type Warn } from "./files.js";
import { currentIndex } from "./indexing.js";
import { openLocalEmbedder } from "./local-embedder.js";
import { PythonWorker, type WorkerOptions } from "./python-worker.js";
import { type EmbeddingService, openServiceEmbedder } from "./service-embedder.js";
import type { Embedder } from "./vectors.js";

export interface KnowledgeOptions extends WorkerOptions {
  folders: readonly string[];
  service?: EmbeddingService | undefined;
  /** How long to spend embedding new files before going on without the rest. No limit when `download` is true. */
  embedSeconds?: number | undefined;
  /** Insist on one implementation. */
  faiss?: FaissName | undefined;
  onWarning: Warn;
  /** Told, in place of `onWarning`, that there is nothing to search with. */
  onOff?: Warn | undefined;
}

export interface Excerpt {
  source: string;
  text: string;
}

export interface KnowledgeBase {
  readonly embedder: string;
  readonly faiss: FaissName;
  readonly files: number;
  readonly excerpts: number;
  /** The embedding tokens that the service has reported so far. */
  readonly tokens: number;
  /**
   * The `count` best excerpts, from different files where it can, the queries taking turns. If the embedder fails,
   * a base opened for a run warns once and finds nothing from then on; one opened with `download` throws.
   */
  search(queries: string | readonly string[], count?: number): Promise<Excerpt[]>;
  close(): Promise<void>;
}

const RUN_EMBED_SECONDS = 15;
const LONGEST_QUERY = 2000;

/** Undefined when there is nothing to search (in silence) or nothing to search with (after one warning). */
export async function openKnowledge(options: KnowledgeOptions): Promise<KnowledgeBase | undefined> {
  const { folders, download, onWarning: warn, onProgress, signal } = options;
  const found = listKnowledge(folders, warn);
  if (found.length === 0) return undefined;

  const python = new PythonWorker(options);
  const deadline = Date.now() + 1000 * (options.embedSeconds ?? (download ? Infinity : RUN_EMBED_SECONDS));
  const turnOff = (error: unknown): void => {
    if (!(error instanceof FoldwiseError)) throw error;
    (options.onOff ?? warn)(`Knowledge retrieval is off. ${error.message}`);
  };
  let tokens = 0;
  const onTokens = (used: number) => {
    tokens += used;
  };

  let base: KnowledgeBase | undefined;
  try {
    base = await withEmbedder(python, { ...options, onTokens }, async (embedder) => {
      const faiss = await openFaiss(python, options.faiss);
      const cache = new IndexCache(folders, embedder, warn);
      const { header, bytes } = await currentIndex(found, {
        embedder,
        faiss,
        cache,
        deadline,
        warn,
        onProgress,
        signal,
      });
      const rows = header.files.flatMap(({ source, texts }) => texts.map((text) => ({ source, text })));
      if (rows.length === 0) return undefined;
      const nearest = await faiss.load(bytes);
      let working = true;
      return {
        embedder: embedder.name,
        faiss: faiss.name,
        files: header.files.filter(({ texts }) => texts.length > 0).length,
        excerpts: rows.length,
        get tokens() {
          return tokens;
        },
        async search(queries, count = 3) {
          if (!working) return [];
          return bestExcerpts([queries].flat(), count, { embedder, nearest, rows }).catch((error) => {
            if (download) throw error;
            if (working) turnOff(error);
            working = false;
            return [];
          });
        },
        close: () => python.close(),
      };
    });
  } catch (error) {
    turnOff(error);
  } finally {
    if (!base) await python.close();
  }
  return base;
}

/** Does the work with the service if there is one, and again with the local model if the service fails. */
export async function withEmbedder<T>(
  python: PythonWorker,
  options: WorkerOptions & { service?: EmbeddingService | undefined; onTokens: (tokens: number) => void },
  work: (embedder: Embedder) => Promise<T>,
): Promise<T> {
  const { service, onTokens, onProgress, signal } = options;
  let refusal = "";
  try {
    if (service) return await work(await openServiceEmbedder(service, { onTokens, signal }));
  } catch (error) {
    if (!(error instanceof FoldwiseError) || error.code !== "KNOWLEDGE_SERVICE_FAILED") throw error;
    refusal = `${error.problem} `;
    onProgress?.(`${refusal}Trying the local model.`);
  }
  const local = await openLocalEmbedder(python, options).catch((error) => {
    if (!(error instanceof FoldwiseError)) throw error;
    throw new FoldwiseError(error.code, { ...error, problem: `${refusal}${error.problem}` });
  });
  return work(local);
}

async function bestExcerpts(
  given: readonly string[],
  count: number,
  { embedder, nearest, rows }: { embedder: Embedder; nearest: Nearest; rows: readonly Excerpt[] },
): Promise<Excerpt[]> {
  const queries = given.map((query) => [...query.trim()].slice(0, LONGEST_QUERY).join("")).filter(Boolean);
  if (queries.length === 0 || count < 1) return [];
  // Forked notebooks repeat one another, so look deeper than asked and keep each text once.
  const depth = Math.min(rows.length, 20 * count);
  const found = await nearest(await embedder.embed(queries), depth);
  const best = new Map<string, Excerpt>();
  for (let rank = 0; rank < depth; rank++) {
    for (let query = 0; query < queries.length; query++) {
      const excerpt = rows[found[query * depth + rank] ?? -1];
      if (excerpt && !best.has(excerpt.text)) best.set(excerpt.text, excerpt);
    }
  }
  // Three notes tell a prompt more than three sections of one, so every file's best goes before any file's second.
  const ranked = [...best.values()];
  const leaders = ranked.filter((excerpt) => ranked.find(({ source }) => source === excerpt.source) === excerpt);
  return [...new Set([...leaders, ...ranked])].slice(0, count);
}
