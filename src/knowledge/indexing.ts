import { extname } from "node:path";
import { z } from "zod";
import { type IndexCache, sha256 } from "./cache.js";
import { readCells } from "./cells.js";
import type { Faiss } from "./faiss.js";
import { type KnowledgeFile, readKnowledgeFile, skipped, type Warn } from "./files.js";
import { bytesOf, type Embedder, floatsOf, inContext } from "./vectors.js";

export interface Indexing {
  embedder: Embedder;
  faiss: Faiss;
  cache: IndexCache;
  /** When to stop embedding and index what there is, in epoch milliseconds. */
  deadline: number;
  warn: Warn;
  onProgress: ((line: string) => void) | undefined;
  signal: AbortSignal | undefined;
}

const MOST_EXCERPTS_A_FILE = 500;
const EXCERPTS_A_BATCH = 48;
const INDEX = "index";
const VECTORS = ".vectors";

const contentSchema = z.object({ texts: z.array(z.string()), problem: z.string().optional() });
const indexSchema = z.object({
  /** Of the names and contents of the files that are in it. */
  digest: z.string(),
  files: z.array(contentSchema.extend({ source: z.string() })),
});
type Content = z.infer<typeof contentSchema>;
type Embedded = { header: Content; bytes: Buffer };
type KeyedFile = KnowledgeFile & { key: string };

/** The FAISS index, whose rows are the files' texts in order. */
export type Index = { header: z.infer<typeof indexSchema>; bytes: Buffer };

const keyOf = (path: string, bytes: Buffer): string => `${sha256(bytes)}${extname(path).toLowerCase()}${VECTORS}`;
const digestOf = (files: readonly KeyedFile[]): string =>
  sha256(JSON.stringify(files.map(({ source, key }) => [source, key])));

/** The cached index when no file has changed, else a new one for which only the changed files are embedded. */
export async function currentIndex(found: readonly KnowledgeFile[], indexing: Indexing): Promise<Index> {
  const { cache, warn } = indexing;
  const files = found.flatMap((file) => {
    const bytes = readKnowledgeFile(file, warn);
    return bytes ? [{ ...file, key: keyOf(file.path, bytes) }] : [];
  });
  const cached = await cache.read(INDEX, indexSchema);
  const index = cached?.header.digest === digestOf(files) ? cached : await rebuild(files, indexing);
  for (const { source, texts, problem } of index.header.files) {
    if (problem) warn(skipped(texts.length > 0 ? `part of ${source}` : source, problem));
  }
  return index;
}

async function rebuild(files: readonly KeyedFile[], indexing: Indexing): Promise<Index> {
  const { cache, embedder, faiss } = indexing;
  const embedded = new Map<string, Embedded>();
  const missing: KeyedFile[] = [];
  for (const file of new Map(files.map((each) => [each.key, each])).values()) {
    const entry = await cache.read(file.key, contentSchema);
    if (entry) embedded.set(file.key, entry);
    else missing.push(file);
  }
  for await (const [key, entry] of embedFiles(missing, indexing)) {
    embedded.set(key, entry);
    await cache.write(key, entry.header, entry.bytes);
  }

  const included = files.flatMap((file) => {
    const entry = embedded.get(file.key);
    return entry ? [{ ...file, ...entry }] : [];
  });
  if (included.length < files.length) {
    indexing.warn(
      `${files.length - included.length} of ${files.length} knowledge files are not indexed yet. \`foldwise knowledge search QUERY\` indexes them all.`,
    );
  }
  const header = { digest: digestOf(included), files: included.map(({ source, header }) => ({ source, ...header })) };
  const bytes = await faiss.build(floatsOf(Buffer.concat(included.map((file) => file.bytes))), embedder.dimensions);
  await cache.write(INDEX, header, bytes);
  await cache.prune(VECTORS, new Set(embedded.keys()));
  return { header, bytes };
}

/** Small files share a request, and each batch is handed over when done, so an interruption loses little. */
async function* embedFiles(
  files: readonly KeyedFile[],
  { embedder, deadline, warn, onProgress, signal }: Indexing,
): AsyncGenerator<[string, Embedded]> {
  let batch: { key: string; content: Content }[] = [];
  for (const [at, file] of files.entries()) {
    signal?.throwIfAborted();
    const bytes = readKnowledgeFile(file, warn);
    // A file saved since it was hashed waits for the next time.
    if (bytes && keyOf(file.path, bytes) === file.key) batch.push({ key: file.key, content: await split(file, bytes) });
    const texts = batch.flatMap(({ content }) => content.texts);
    if (texts.length < EXCERPTS_A_BATCH && at < files.length - 1) continue;

    const vectors = texts.length > 0 ? await embedder.embed(texts) : new Float32Array();
    let start = 0;
    for (const { key, content } of batch) {
      const end = start + content.texts.length * embedder.dimensions;
      yield [key, { header: content, bytes: bytesOf(inContext(vectors.subarray(start, end), embedder.dimensions)) }];
      start = end;
    }
    batch = [];
    onProgress?.(`Embedded ${at + 1} of ${files.length} knowledge files`);
    if (Date.now() >= deadline) return;
  }
}

async function split({ path }: KnowledgeFile, bytes: Buffer): Promise<Content> {
  const reading = readCells(path, bytes);
  if ("problem" in reading) return { texts: [], problem: reading.problem };
  // Slow to import, and an unchanged index never needs it.
  const { splitIntoExcerpts } = await import("./excerpts.js");
  // The splitter may cut an emoji in two, and no tokenizer takes half of one.
  const texts = (await splitIntoExcerpts(reading.cells)).map((text) => text.replace(/\p{Surrogate}/gu, ""));
  if (texts.length <= MOST_EXCERPTS_A_FILE) return { texts };
  const problem = `only its first ${MOST_EXCERPTS_A_FILE} excerpts are indexed. Split it into smaller files`;
  return { texts: texts.slice(0, MOST_EXCERPTS_A_FILE), problem };
}
