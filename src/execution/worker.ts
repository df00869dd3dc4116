import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { z } from "zod";
import { killedAtExit } from "../core/exit.js";
import { type Job, JobFailure } from "./jobs.js";
import { pythonVariables } from "./python-environment.js";

export const replySchema = z.discriminatedUnion("ok", [
  z.object({ ok: z.literal(true), result: z.unknown() }),
  z.object({ ok: z.literal(false), cause: z.string(), message: z.string() }),
]);

/** How long past its limit a job may stay stuck in native code, where Python's alarm cannot reach it. */
const GRACE_SECONDS = 0.5;

export interface WorkerOptions {
  python: string;
  threads: number;
  /** The share of the GPU's memory that it may take. With none, it uses no GPU. */
  gpuShare?: number | undefined;
  /** A folder of pretrained weights. */
  pretrained?: string | undefined;
  onOutput: (line: string) => void;
}

/** One warm Python process, which runs one job at a time. */
export class Worker {
  isAlive = true;
  private readonly child: ChildProcess;
  private readonly channel: Duplex;
  private readonly replies: AsyncIterator<string>;
  private readonly ready: Promise<unknown>;
  private readonly ended: Promise<string>;
  private lastOutput = "";

  constructor(private readonly options: WorkerOptions) {
    const threads = String(options.threads);
    const limits = {
      OMP_NUM_THREADS: threads,
      OPENBLAS_NUM_THREADS: threads,
      MKL_NUM_THREADS: threads,
      VECLIB_MAXIMUM_THREADS: threads,
    };
    // -P keeps the working folder off the import path. A group of its own keeps Ctrl-C for the parent to handle.
    this.child = killedAtExit(
      spawn(options.python, ["-P", "-m", "foldwise_runtime.worker", String(process.pid)], {
        env: { ...pythonVariables(), ...limits, FOLDWISE_PRETRAINED: options.pretrained },
        stdio: ["ignore", "pipe", "pipe", "pipe"],
        detached: true,
      }),
    );
    this.channel = this.child.stdio[3] as Duplex;
    this.ended = new Promise<string>((resolve) => {
      this.child.on("error", (error) => resolve(error.message));
      this.child.on("close", (status, signal) => resolve(signal ?? `exit status ${status}`));
    }).finally(() => {
      this.isAlive = false;
    });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      if (!stream) continue;
      createInterface(stream).on("line", (line) => {
        this.lastOutput = line;
        options.onOutput(line);
      });
    }
    this.channel.on("error", () => this.kill());
    this.replies = createInterface(this.channel)[Symbol.asyncIterator]();
    this.ready = this.nextReply();
  }

  private nextReply(): Promise<string | undefined> {
    const reply = this.replies.next().then(({ value }): string | undefined => value);
    return Promise.race([reply, this.ended.then(() => undefined)]).catch(() => undefined);
  }

  async run(job: Job): Promise<unknown> {
    const asked = performance.now();
    let isOverdue = false;
    const timer = setTimeout(
      () => {
        isOverdue = true;
        this.kill();
      },
      (job.seconds + GRACE_SECONDS) * 1000,
    );
    await this.ready;
    const seconds = job.seconds - (performance.now() - asked) / 1000;
    const { threads, gpuShare } = this.options;
    this.channel.write(`${JSON.stringify({ ...job, seconds, threads, gpuShare })}\n`);
    const line = await this.nextReply();
    clearTimeout(timer);
    if (line === undefined) {
      const end = await this.ended;
      if (isOverdue) throw new JobFailure("timeout", "It ran out of time.");
      if (end === "SIGKILL") throw new JobFailure("memory", "Its worker was killed, most likely for want of memory.");
      throw new JobFailure("crash", `Its worker died (${end}). ${this.lastOutput}`.trim());
    }
    const reply = replySchema.parse(JSON.parse(line));
    if (!reply.ok) throw new JobFailure(reply.cause, reply.message);
    return reply.result;
  }

  kill(): void {
    this.isAlive = false;
    this.child.kill("SIGKILL");
  }
}
