import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";
import { killedAtExit } from "../core/exit.js";
import { installedPython, preparePython, pythonVariables } from "../execution/python-environment.js";

export interface WorkerOptions {
  interpreter?: string | undefined;
  /** Whether packages and the local model may be fetched. */
  download: boolean;
  onProgress?: ((line: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

export const SET_UP = "Run `foldwise knowledge search QUERY` once to fetch what is missing.";

const replySchema = z.union([z.object({ error: z.string() }), z.object({ value: z.unknown() })]);

interface Process {
  requests: Writable;
  replies: AsyncIterator<string>;
  /** Resolves with the last thing it printed. */
  ended: Promise<string>;
  kill(): void;
}

/** The runtime's knowledge process, started by the first call. It ends with its parent, when its input closes. */
export class PythonWorker {
  readonly #options: WorkerOptions;
  #process: Promise<Process> | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(options: WorkerOptions) {
    this.#options = options;
  }

  call<T>(method: string, params: object, result: z.ZodType<T>, payload: Uint8Array = new Uint8Array()): Promise<T> {
    const answer = this.#turn.then(async () => {
      this.#process ??= this.#start();
      const { requests, replies, ended } = await this.#process;
      requests.write(`${JSON.stringify({ method, params, size: payload.length })}\n`);
      requests.write(payload);
      const line = await replies.next();
      this.#options.signal?.throwIfAborted();
      const reply = line.done ? { error: await ended } : replySchema.parse(JSON.parse(line.value));
      if ("value" in reply) return result.parse(reply.value);
      throw new FoldwiseError("KNOWLEDGE_PYTHON_FAILED", {
        problem: `Python failed in the knowledge base's ${method} (${reply.error}).`,
        remedy: "`foldwise doctor` checks the installation.",
        exitCode: 1,
      });
    });
    this.#turn = answer.catch(() => {});
    return answer;
  }

  async close(): Promise<void> {
    const running = await this.#process?.catch(() => undefined);
    running?.kill();
    await running?.ended;
  }

  async #start(): Promise<Process> {
    const { interpreter, download, onProgress, signal } = this.#options;
    const request = { interpreter, extras: ["knowledge"] as const, onProgress };
    // Nothing is installed into the user's own interpreter, and `preparePython` says what it lacks.
    const python = download || interpreter ? await preparePython(request) : await installedPython(request);
    if (!python) {
      throw new FoldwiseError("KNOWLEDGE_NOT_INSTALLED", {
        problem: "FAISS and the embedding packages are not installed.",
        remedy: SET_UP,
      });
    }
    const child = killedAtExit(
      spawn(python, ["-m", "foldwise_runtime.knowledge"], {
        stdio: ["pipe", "ignore", "pipe", "pipe"],
        env: {
          ...pythonVariables(),
          // Keeps the working folder, which may hold anyone's scripts, off the import path.
          PYTHONSAFEPATH: "1",
          OMP_NUM_THREADS: "1",
          OPENBLAS_NUM_THREADS: "1",
          TOKENIZERS_PARALLELISM: "false",
          HF_HUB_DISABLE_TELEMETRY: "1",
        },
        signal,
      }),
    );
    const [requests, , errors, replies] = child.stdio as unknown as [Writable, null, Readable, Readable];
    let lastWords = "it stopped without a message";
    createInterface(errors).on("line", (line) => {
      lastWords = line.trim() || lastWords;
    });
    // Either failure also closes the replies, which is where `call` learns of it.
    requests.on("error", () => {});
    child.on("error", (error) => {
      lastWords = error.message;
    });
    return {
      requests,
      replies: createInterface(replies)[Symbol.asyncIterator](),
      ended: new Promise((resolve) => child.on("close", () => resolve(lastWords))),
      kill: () => child.kill(),
    };
  }
}
