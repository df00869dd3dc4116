import { z } from "zod";
import { measureSchema } from "./events.js";

const nothing = z.object({});
const values = z.object({ width: z.int() });

/** The seam: each kind of job that the runtime answers, with the shape of its answer. */
export const RESULTS = {
  build: nothing,
  fit: z.object({
    loss: z.number().nullable(),
    rounds: z.int().nullable(),
    importance: z.record(z.string(), z.number()),
    fitSeconds: z.number(),
  }),
  probe: z.object({ seconds: z.tuple([z.number(), z.number()]) }),
  screen: z.object({ gains: z.array(z.number()) }),
  score: measureSchema,
  weigh: measureSchema.extend({ weights: z.array(z.number()) }),
  suggest: z.object({ params: z.record(z.string(), z.unknown()) }),
  submit: values,
  predict: values,
  save: nothing,
  tabulate: nothing,
};
export type JobKind = keyof typeof RESULTS;
export type JobResult<Kind extends JobKind> = z.infer<(typeof RESULTS)[Kind]>;

/** One fitted copy of a model: the fold that it was fitted on, its name in the cache, and its share of the mean. */
export interface Copy {
  fold: string;
  part: string;
  share: number;
}
export type Copies = Record<string, Copy[]>;

export type Span =
  { low: number; high: number; log: boolean; integer: boolean } | { choices: (string | number | boolean)[] };
export type Space = Record<string, Span>;

type Empty = Record<never, never>;
export interface JobInputs {
  build: Empty;
  fit: { fold: string; part: string; rounds?: number };
  probe: { rounds: [number, number] };
  screen: { model: string };
  score: Empty;
  weigh: Empty;
  suggest: { space: Space; history: { params: Record<string, unknown>; loss: number }[]; seed: number };
  submit: { copies: Copies; file: string };
  predict: { model: string; table: string; file: string; sandbox: object };
  save: { copies: Copies; file: string };
  tabulate: { train: string; test: string; targets: string[] };
}

export interface Job {
  kind: JobKind;
  /** After this long the job is stopped. */
  seconds: number;
}

export class JobFailure extends Error {
  override readonly name = "JobFailure";

  constructor(
    /** "timeout", "memory", "crash", "error", "cancelled", or a guard's own word. */
    override readonly cause: string,
    message: string,
  ) {
    super(message);
  }
}

/** Somewhere to run jobs. */
export interface Executor {
  /** How many jobs may run at once. */
  readonly slots: number;
  /** Rejects with a JobFailure. */
  run(job: Job): Promise<unknown>;
  close(): void;
}
