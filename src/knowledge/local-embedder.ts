import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";
import { cacheFolder } from "../core/paths.js";
import { type PythonWorker, SET_UP, type WorkerOptions } from "./python-worker.js";
import { type Embedder, floatsOf } from "./vectors.js";

const MODEL = { name: "Xenova/all-MiniLM-L6-v2", dimensions: 384 };

export async function openLocalEmbedder(
  python: PythonWorker,
  { download, onProgress }: WorkerOptions,
): Promise<Embedder> {
  const folder = join(cacheFolder(), "models");
  // Lets a run see that the model is absent without starting Python.
  const stamp = join(folder, `ready-${MODEL.name.replace("/", "--")}`);
  if (!existsSync(stamp)) {
    if (!download) {
      throw new FoldwiseError("KNOWLEDGE_NOT_INSTALLED", {
        problem: "The local embedding model has not been downloaded.",
        remedy: SET_UP,
      });
    }
    onProgress?.(`Fetching the embedding model ${MODEL.name} (90 MB, first use only)...`);
  }
  // During a run the cores belong to the models being fitted.
  const settings = { ...MODEL, folder, download, threads: download ? null : 1 };
  await python.call("load_model", settings, z.null()).catch((error) => {
    if (!(error instanceof FoldwiseError) || error.code !== "KNOWLEDGE_PYTHON_FAILED") throw error;
    throw new FoldwiseError("KNOWLEDGE_MODEL_UNAVAILABLE", {
      problem: `The local embedding model cannot be loaded. ${error.problem}`,
      remedy: download ? `Check that huggingface.co can be reached, or delete ${folder} and try again.` : SET_UP,
      exitCode: 1,
    });
  });
  if (!existsSync(stamp)) await writeFile(stamp, "");
  return {
    ...MODEL,
    embed: async (texts) => floatsOf(Buffer.from(await python.call("embed", { texts }, z.string()), "base64")),
  };
}
