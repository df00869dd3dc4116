import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";
import type { PythonWorker } from "./python-worker.js";
import { bytesOf } from "./vectors.js";

export type FaissName = "faiss-node" | "faiss-cpu";

/** Exact inner-product search. Both implementations read and write FAISS's own `IndexFlatIP` format. */
export interface Faiss {
  name: FaissName;
  build(vectors: Float32Array, dimensions: number): Promise<Buffer>;
  load(index: Buffer): Promise<Nearest>;
}

/** For each query in turn, its `count` nearest rows, nearest first. `count` may not exceed the number of rows. */
export type Nearest = (queries: Float32Array, count: number) => Promise<number[]>;

// Declared here because the optional package, and its types with it, may be absent.
interface FlatIndex {
  add(vectors: number[]): void;
  search(queries: number[], count: number): { labels: number[] };
  toBuffer(): Buffer;
}
interface FaissNode {
  IndexFlatIP: { new (dimensions: number): FlatIndex; fromBuffer(index: Buffer): FlatIndex };
}

export function loadFaissNode(): FaissNode | undefined {
  try {
    return createRequire(import.meta.url)("faiss-node");
  } catch {
    return undefined;
  }
}

/** faiss-node when it loads, else faiss-cpu. Throws when neither is there, before anything is spent on embedding. */
export async function openFaiss(python: PythonWorker, only?: FaissName): Promise<Faiss> {
  const native = only === "faiss-cpu" ? undefined : loadFaissNode();
  if (native) return inNode(native);
  if (only === "faiss-node") {
    throw new FoldwiseError("KNOWLEDGE_NOT_INSTALLED", {
      problem: "faiss-node has no binary on this machine.",
      remedy: "Run `npm rebuild faiss-node`.",
    });
  }
  await python.call("load_faiss", {}, z.null());
  return inPython(python);
}

function inNode({ IndexFlatIP }: FaissNode): Faiss {
  return {
    name: "faiss-node",
    async build(vectors, dimensions) {
      const index = new IndexFlatIP(dimensions);
      // It takes plain arrays only, which are too bulky to make all at once.
      const step = 1000 * dimensions;
      for (let at = 0; at < vectors.length; at += step) index.add(Array.from(vectors.subarray(at, at + step)));
      return index.toBuffer();
    },
    async load(bytes) {
      const index = IndexFlatIP.fromBuffer(bytes);
      return async (queries, count) => index.search(Array.from(queries), count).labels;
    },
  };
}

function inPython(python: PythonWorker): Faiss {
  return {
    name: "faiss-cpu",
    async build(vectors, dimensions) {
      const folder = await mkdtemp(join(tmpdir(), "foldwise-faiss-"));
      const file = join(folder, "index.faiss");
      return python
        .call("build_index", { dimensions, file }, z.null(), bytesOf(vectors))
        .then(() => readFile(file))
        .finally(() => rm(folder, { recursive: true }));
    },
    async load(bytes) {
      await python.call("load_index", {}, z.null(), bytes);
      return (queries, count) => python.call("search", { count }, z.array(z.number()), bytesOf(queries));
    },
  };
}
