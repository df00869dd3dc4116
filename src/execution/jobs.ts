import { z } from "zod";
import type { Settings } from "../settings/settings.js";
import { nodeSchema } from "../solution/graph.js";
import { errorsSchema, estimatePartsSchema, explanationSchema } from "./estimates.js";
import { cohortSchema, measureSchema } from "./events.js";
import { coverageSchema, outlookSchema } from "./outlook.js";
import { differenceSchema } from "./search-step.js";

/** The fall in loss from a constant's, of the solution and of the baseline. */
const skills = { skill: differenceSchema, baselineSkill: differenceSchema.nullable() };
const nothing = z.object({});
const printed = z.object({ output: z.string() });
const values = z.object({ width: z.int() });
/** With a `file`, the out-of-fold decisions are written there too. */
const measured = measureSchema.extend({ width: z.int().optional() });

/** Of one target's predictions. `varied` is the share of the rows that do not get the commonest answer. */
const spread = z.object({ means: z.array(z.number()), deviation: z.number(), varied: z.number() });

/** The seam: each kind of job that the runtime answers, with the shape of its answer. */
export const RESULTS = {
  build: nothing,
  fit: z.object({
    loss: z.number().nullable(),
    rounds: z.int().nullable(),
    importance: z.record(z.string(), z.number()),
    /** For each target, what turned a prediction of its logarithm into one of its mean. */
    smearing: z.array(z.number()).optional(),
    fitSeconds: z.number(),
    /** The part of those that went on the test rows, where only one fold predicts them all. */
    testSeconds: z.number().optional(),
  }),
  probe: z.object({ amounts: z.tuple([z.int(), z.int()]), seconds: z.tuple([z.number(), z.number()]) }),
  screen: z.object({ gains: z.array(z.number()) }),
  score: measured,
  weigh: measured.extend({ weights: z.array(z.number()) }),
  suggest: z.object({ params: z.record(z.string(), z.unknown()) }),
  script: printed,
  analyse: printed,
  rehearse: printed,
  slices: errorsSchema.pick({ segments: true }),
  confinement: z.object({ available: z.boolean(), reason: z.string().nullable() }),
  compare: z.object({
    own: differenceSchema,
    blend: differenceSchema,
    /** Against always predicting the mean. */
    skill: differenceSchema,
    /** Its own gain on the rows that an author may be shown, and its gains on the rest. */
    shown: differenceSchema,
    aside: z.object({ own: differenceSchema, blend: differenceSchema }),
  }),
  race: differenceSchema,
  retest: z.object({ gains: z.array(z.number()), pooled: differenceSchema }),
  drift: z.object({ auc: z.number(), error: z.number(), importance: z.record(z.string(), z.number()) }),
  estimate: estimatePartsSchema.extend({ ...skills, errors: errorsSchema }),
  shift: z.object({
    shifts: z.array(
      z.object({ column: z.string(), kind: z.enum(["missing", "unseen", "scale", "outside"]), size: z.number() }),
    ),
  }),
  agree: z.object({ agrees: z.boolean() }),
  check: z.object({
    ...skills,
    constantScore: z.number().nullable(),
    targets: z.array(z.object({ validation: spread, test: spread })),
  }),
  share: nothing,
  shelve: nothing,
  elsewhere: z.object({ score: z.number().nullable() }),
  entities: z.object({ known: cohortSchema, unseen: cohortSchema }),
  adopt: z.object({
    models: z.array(z.union([z.object({ measure: measureSchema }), z.object({ problem: z.string() })])),
    constantLoss: z.number(),
  }),
  versus: z.object({ rows: z.int(), scores: z.tuple([z.number(), z.number()]), error: z.number() }),
  /** For each notebook, its new columns, each with the nodes that make it if it could be read. */
  notebooks: z.object({
    features: z.array(
      z.array(
        z.object({
          name: z.string(),
          cell: z.int(),
          steps: z.array(nodeSchema.pick({ type: true, params: true })).nullable(),
        }),
      ),
    ),
  }),
  outputs: z.object({
    readsLabel: z.boolean(),
    outputs: z.array(z.object({ name: z.string(), kind: z.enum(["number", "category"]) })),
  }),
  submit: values,
  explain: explanationSchema,
  coverage: coverageSchema,
  outlook: outlookSchema,
  predict: values.extend({
    warnings: z.array(z.string()),
    /** False for a model of an earlier release, which cannot warn of anything itself. */
    isProfiled: z.boolean(),
    scored: z.object({ rows: z.int(), score: z.number().nullable() }).nullish(),
    /** Reasons by rows. */
    reasons: z.object({ columns: z.array(z.array(z.string())), effects: z.array(z.array(z.number())) }).optional(),
  }),
  save: z.object({ threshold: z.number().nullable(), libraries: z.record(z.string(), z.string()) }),
  tabulate: nothing,
};
export type JobKind = keyof typeof RESULTS;
export type JobResult<Kind extends JobKind> = z.infer<(typeof RESULTS)[Kind]>;

/** One fit of a model: the fold that it was fitted on, its name in the cache, and its share of the mean. */
export interface FoldModel {
  fold: string;
  part: string;
  share: number;
}
export type FoldModels = Record<string, FoldModel[]>;

export type Span =
  { low: number; high: number; log: boolean; integer: boolean } | { choices: (string | number | boolean)[] };
export type Space = Record<string, Span>;

/** The terms on which generated Python runs, as the runtime's `Policy` names them. */
export interface SandboxPolicy {
  timeout_seconds: number;
  memory_mb: number;
  allow_unsandboxed: boolean;
  private: boolean;
  /** Whether the code is read for forbidden calls first. */
  check: boolean;
}

export const sandboxPolicy = (settings: Settings): SandboxPolicy => ({
  timeout_seconds: settings.codeTimeout,
  memory_mb: settings.codeMemory,
  allow_unsandboxed: settings.allowUnsandboxed,
  private: settings.private,
  check: settings.codeCheck,
});

export interface ColumnRead {
  name: string;
  kind: string;
}

export interface StoredFiles {
  oof: string;
  test?: string | undefined;
  /** Where the files are a run's own oof.csv and test.csv: the model's name in them. */
  column?: string | undefined;
}

export interface PredictionLayout {
  trainFileRows: number;
  keys: string[];
  suffixes: string[];
  /** For each target, the names that its one column may have, and those that each class's may. */
  targets: { names: string[]; classes: string[]; classColumns: string[][] }[];
}

type Empty = Record<never, never>;
export interface JobInputs {
  build: Empty;
  fit: { fold: string; part: string; rounds?: number; repeat?: number; smearing?: number[] };
  probe: { param: string; rows: number; amounts: [number, number] };
  screen: { model: string };
  score: { file?: string };
  weigh: { file?: string; twins: number[] };
  suggest: { space: Space; history: { params: Record<string, unknown>; loss: number }[]; seed: number };
  script: { code: string; targets: readonly string[] };
  analyse: JobInputs["script"];
  rehearse: Empty;
  slices: { columns: string[] };
  confinement: Empty;
  compare: { candidate: string; parent: string; blend: string };
  /** The rivals are cache keys. */
  race: { fold: string; rivals: string[] };
  /** Each side is the cache keys of the models whose mean it is. */
  retest: { splits: { folds: string[]; candidate: string[]; parent: string[] }[] };
  drift: { ownRows: number };
  estimate: { candidates: string[]; columns: string[]; stoppedShare: number; isShifted: boolean; baseline?: string };
  shift: { columns: string[] };
  agree: { part: string };
  check: { foldModels: FoldModels; baseline?: string };
  share: { foldModels: FoldModels; suffixes: string[]; bounds: string[]; folder: string };
  shelve: { foldModels: FoldModels; folder: string; names: string[]; ownRows: number };
  adopt: { layout: PredictionLayout; sources: readonly StoredFiles[] };
  versus: { layout: PredictionLayout; files: string[] };
  notebooks: { notebooks: (string | null)[][] };
  outputs: JobInputs["script"];
  elsewhere: { folds: string[] };
  entities: { entity: string };
  coverage: Empty;
  outlook: { foldModels: FoldModels };
  submit: { foldModels: FoldModels; file: string };
  explain: { columns: ColumnRead[]; budget: number };
  predict: {
    model: string;
    table: string;
    labels?: string | undefined;
    /** A forecast's newer rows. */
    history?: { table: string; labels: string } | undefined;
    file: string;
    sandbox: SandboxPolicy;
    probabilities?: boolean;
    explain?: boolean;
  };
  save: {
    foldModels: FoldModels;
    file: string;
    columns: ColumnRead[];
    joins: { file: string; keys: string[]; columns: string[] }[];
  };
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
    /** "timeout", "memory", "crash", "error", "cancelled", "damaged", or a guard's own word. */
    override readonly cause: string,
    message: string,
  ) {
    super(message);
  }

  /** For `catch`, where a job's failure is only the lack of a result. Any other error goes on. */
  static ignore(error: unknown): undefined {
    if (!(error instanceof JobFailure)) throw error;
    return undefined;
  }
}

/** Somewhere to run jobs. */
export interface Executor {
  /** How many jobs may run at once. */
  readonly slots: number;
  /** Whether one job finds what another left in the node cache. */
  readonly sharesDisk: boolean;
  /** Rejects with a JobFailure. */
  run(job: Job): Promise<unknown>;
  close(): void;
}
