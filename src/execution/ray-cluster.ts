import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";
import { type Executor, type Job, JobFailure } from "./jobs.js";
import type { LocalPool } from "./local-pool.js";
import { pythonVariables } from "./python-environment.js";
import { replySchema, type WorkerOptions } from "./worker.js";

const messageSchema = z.object({ slots: z.int(), number: z.int().optional(), reply: replySchema.optional() });

const CONNECT_SECONDS = 60;
const TIDY_SECONDS = 3;
/** The others are brief, and read predictions that only this machine has all of. */
const REMOTE_KINDS = ["fit", "probe"];

/** Fits on an existing Ray cluster, through one Python process that holds the connection. */
export class RayCluster implements Executor {
  readonly sharesDisk = false;
  /** The cluster's CPUs; 0 once its last worker, or the connection, is lost. */
  private cpus = 0;
  /** Rejects with the user's error when the cluster cannot be reached. */
  readonly connected: Promise<void>;
  private readonly driver: ChildProcess;
  private readonly channel: Duplex;
  private readonly waiting = new Map<number, (reply: z.infer<typeof replySchema>) => void>();
  private count = 0;
  private isClosed = false;

  constructor(
    address: string,
    private readonly local: LocalPool,
    { python, onOutput }: WorkerOptions,
    private readonly onWarning: (message: string) => void,
  ) {
    const args = ["-P", "-m", "foldwise_runtime.ray_driver", String(process.pid), address];
    const { RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH } = process.env;
    this.driver = spawn(python, args, {
      env: { ...pythonVariables(), RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH },
      stdio: ["ignore", "pipe", "pipe", "pipe"],
      detached: true,
    });
    this.channel = this.driver.stdio[3] as Duplex;
    this.channel.on("error", () => this.driver.kill("SIGKILL"));
    let lastOutput = "it did not answer";
    for (const stream of [this.driver.stdout, this.driver.stderr]) {
      if (!stream) continue;
      createInterface(stream).on("line", (line) => {
        lastOutput = line.trim() || lastOutput;
        onOutput(line);
      });
    }
    this.connected = new Promise((resolve, reject) => {
      const timer = setTimeout(() => this.driver.kill("SIGKILL"), CONNECT_SECONDS * 1000);
      createInterface(this.channel).on("line", (line) => {
        const { slots, number = -1, reply } = messageSchema.parse(JSON.parse(line));
        this.cpus = slots;
        clearTimeout(timer);
        resolve();
        if (reply) this.waiting.get(number)?.(reply);
      });
      this.driver.on("exit", () => {
        clearTimeout(timer);
        this.cpus = 0;
        this.end();
        reject(
          new FoldwiseError("RAY_UNREACHABLE", {
            problem: `The Ray cluster at ${address} cannot be used: ${lastOutput.slice(0, 300)}`,
            remedy:
              "Check the address and the token, and that the cluster runs the same Python and Ray: see docs/ray.md.",
          }),
        );
      });
    });
  }

  get slots(): number {
    return this.cpus || this.local.slots;
  }

  /** A fit that the cluster has no worker for, from the start or on its way, is made at home. */
  async run(job: Job): Promise<unknown> {
    if (!REMOTE_KINDS.includes(job.kind)) return this.local.run(job);
    const began = performance.now();
    try {
      if (this.cpus > 0) return await this.runRemotely(job);
    } catch (error) {
      if (this.cpus > 0) throw error;
    }
    if (!this.isClosed)
      this.onWarning("The Ray cluster has no worker left, so the fits went on at home, on this machine.");
    return this.local.run({ ...job, seconds: job.seconds - (performance.now() - began) / 1000 });
  }

  private runRemotely(job: Job): Promise<unknown> {
    const number = this.count++;
    return new Promise((resolve, reject) => {
      this.waiting.set(number, (reply) => {
        this.waiting.delete(number);
        if (reply.ok) resolve(reply.result);
        else reject(new JobFailure(reply.cause, reply.message));
      });
      this.channel.write(`${JSON.stringify({ number, job })}\n`);
    });
  }

  private end(): void {
    for (const settle of [...this.waiting.values()])
      settle({ ok: false, cause: "crash", message: "The connection to Ray has ended." });
  }

  /** The driver takes the end of its input as the sign to clear the nodes' folders, and then exits. */
  close(): void {
    this.local.close();
    this.isClosed = true;
    this.cpus = 0;
    this.end();
    this.channel.end();
    setTimeout(() => this.driver.kill("SIGKILL"), TIDY_SECONDS * 1000).unref();
  }
}
