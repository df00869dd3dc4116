import { z } from "zod";
import { nodeSchema } from "../solution/graph.js";
import { errorsSchema, estimatePartsSchema, explanationSchema, intervalSchema } from "./estimates.js";
import { coverageSchema, outlookSchema } from "./outlook.js";
import { differenceSchema, stepSchema } from "./search-step.js";

export const LEDGER_VERSION = 1;

export const STAGE_NAMES = ["eda", "feature_engineering", "train", "tune", "improve", "submission", "report"] as const;
const stage = z.enum(["load", ...STAGE_NAMES]);
export type StageName = z.infer<typeof stage>;

const author = z.enum(["built-in", "llm", "user"]);
export type AuthorName = z.infer<typeof author>;

/** Why an attempt did not pass, worded for the author who gets the next one. */
export const problemSchema = z.object({ subject: z.string(), cause: z.string(), message: z.string() });
export type Problem = z.infer<typeof problemSchema>;

/** The cause of a problem that is no fault: its author is only told of it. */
export const NO_GAIN = "no gain";

/** The causes that are a guard's doing. */
export const REFUSALS: readonly string[] = ["leak", "refused", "no_sandbox"];

export const measureSchema = z.object({
  /** The competition's metric on all out-of-fold predictions. */
  score: z.number(),
  /** The smooth loss on the same predictions. */
  loss: z.number(),
  foldScores: z.array(z.number()),
});
export type Measure = z.infer<typeof measureSchema>;

const scoredSchema = measureSchema.extend({
  status: z.literal("scored"),
  /** Its name in the node cache. */
  key: z.string(),
  foldLosses: z.array(z.number()),
  /** Where each fold stopped; empty for a model that does not stop early. */
  rounds: z.array(z.number()),
  importance: z.record(z.string(), z.number()),
  seconds: z.number(),
  /** The part of those that went on the test rows, where only one fold predicts them all. */
  testSeconds: z.number().optional(),
});
const outcomeSchema = z.discriminatedUnion("status", [
  scoredSchema,
  z.object({ status: z.literal("pruned"), foldLosses: z.array(z.number()), seconds: z.number() }),
  z.object({ status: z.literal("failed"), cause: z.string(), message: z.string(), seconds: z.number() }),
]);
export type Scored = z.infer<typeof scoredSchema>;
export type Outcome = z.infer<typeof outcomeSchema>;

const featureSet = z.object({ nodes: z.array(nodeSchema).readonly(), outputs: z.array(z.string()).readonly() });

const usageSchema = z.object({ input: z.number(), output: z.number(), cost: z.number().optional() });

const kaggleOutcomeSchema = z.object({
  competition: z.string(),
  status: z.enum(["complete", "pending", "failed"]),
  publicScore: z.number().optional(),
  place: z.int().optional(),
  teams: z.int().optional(),
  error: z.string().optional(),
  /** Of a failed one: Kaggle took the file, and could not score it. */
  wasSent: z.boolean().optional(),
});

export const cohortSchema = z.object({ rows: z.int(), score: z.number().nullable() });

const outsideUse = z.enum(["plain", "flagged", "unused"]);
export type OutsideUse = z.infer<typeof outsideUse>;

const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), at: z.number(), ...shape });

export const eventSchema = z.discriminatedUnion("type", [
  event("run_started", {
    formatVersion: z.int(),
    folder: z.string(),
    seconds: z.number(),
    origin: z.number(),
    workers: z.int(),
    kaggle: z.string().optional(),
  }),
  /** Scores before it are not comparable with those after. */
  event("task_set", {
    metric: z.string(),
    title: z.string(),
    higherIsBetter: z.boolean(),
    plan: z.object({ parts: z.int(), folds: z.int(), predictsTestOnce: z.boolean().optional() }),
    folds: z.int(),
    fingerprint: z.string(),
  }),
  event("stage_started", { stage, attempt: z.int() }),
  event("stage_finished", { stage, attempts: z.int(), seconds: z.number(), problems: z.array(problemSchema) }),
  event("node_added", { node: nodeSchema }),
  /** A plan as the clock sized it, so that a resumed run fits the same model. */
  event("model_planned", { plan: z.string(), id: z.string(), params: z.record(z.string(), z.unknown()) }),
  event("features_chosen", {
    sets: z.object({ base: featureSet, best: featureSet, categorical: featureSet, wide: featureSet }),
    /** The baseline on the best of them. */
    reference: scoredSchema.nullable(),
  }),
  /** Their fits are gone from the cache, so they can no longer be submitted. */
  event("models_retired", { ids: z.array(z.string()) }),
  event("ablation_measured", {
    topology: z.string(),
    contributions: z.array(z.object({ node: z.string(), share: z.number() })),
  }),
  /** `number` counts its author's iterations. */
  event("search_step", { step: stepSchema, number: z.int().optional() }),
  event("intervention", { kind: z.enum(["resume", "extension", "settings", "note", "start"]), detail: z.string() }),
  event("drift_measured", {
    auc: z.number(),
    hasDrifted: z.boolean(),
    columns: z.array(z.object({ name: z.string(), share: z.number() })),
  }),
  event("score_appraised", {
    cvScore: z.number(),
    interval: intervalSchema.nullable(),
    parts: estimatePartsSchema,
    errors: errorsSchema,
  }),
  event("solution_explained", { cvScore: z.number(), explanation: explanationSchema }),
  event("coverage_measured", { cvScore: z.number(), coverage: coverageSchema }),
  event("forecast_charted", { cvScore: z.number(), outlook: outlookSchema }),
  event("submission_checked", {
    failures: z.array(z.string()),
    /** The score of the best constant. */
    naiveScore: z.number().nullish(),
  }),
  event("safer_written", { score: z.number(), members: z.array(z.string()) }),
  event("model_started", { id: z.string(), stage: stage.optional() }),
  event("model_finished", { id: z.string(), stage, family: z.string(), outcome: outcomeSchema }),
  event("idea_judged", {
    name: z.string(),
    author,
    hypothesis: z.string(),
    /** The ids of its nodes, by which a resumed run knows it. */
    nodes: z.array(z.string()),
    verdict: z.enum(["kept", "no gain", "failed", "refused", "not measured"]),
    /** The relative fall in error. */
    gain: z.number().nullable(),
    /** The same in the smooth loss, row by row, with its standard error. */
    paired: differenceSchema.optional(),
    /** The note or notebook that it came from. */
    source: z.string().optional(),
    /** Its share of the call that proposed it. */
    tokens: z.number(),
  }),
  /** A file of --features, --model or --predictions. Code that did not run has no gain. */
  event("own_work_measured", {
    kind: z.enum(["features", "model", "predictions"]),
    id: z.string(),
    name: z.string(),
    gain: differenceSchema.nullable(),
    score: z.number().optional(),
    isKept: z.boolean().optional(),
  }),
  event("outside_rows_measured", {
    trials: z.array(
      z.object({ use: outsideUse, score: z.number(), loss: z.number(), gain: differenceSchema.nullable() }),
    ),
    use: outsideUse,
  }),
  /** The baseline's scores. */
  event("other_splits_measured", { byTime: z.number(), random: z.number().nullable(), unseen: z.number().nullable() }),
  event("entities_measured", { cvScore: z.number(), entity: z.string(), known: cohortSchema, unseen: cohortSchema }),
  event("runs_blended", { sources: z.array(z.string()) }),
  event("labelled", { label: z.string() }),
  event("baseline_reproduced", { score: z.number(), stated: z.number().nullable() }),
  event("ensemble_measured", { method: z.string(), members: z.int(), measure: measureSchema }),
  event("submission_written", {
    ...measureSchema.shape,
    method: z.string(),
    members: z.record(z.string(), z.number().nullable()),
    /** Some members are only stored predictions, so it is not the solution that is saved for `predict`. */
    hasStored: z.boolean().optional(),
  }),
  /** Its figures are still placeholders, such as {{score}}. */
  event("summary_written", { author, text: z.string() }),
  event("llm_called", { stage, attempt: z.int(), model: z.string(), seconds: z.number(), usage: usageSchema }),

  /** A script of the LLM's is given labelled rows. */
  event("rows_shown", {}),
  event("findings_noted", { findings: z.array(z.string()) }),
  event("proposal_refused", { stage, subject: z.string(), message: z.string() }),
  event("knowledge_retrieved", {
    topic: z.string(),
    excerpts: z.array(z.object({ source: z.string(), text: z.string() })),
  }),
  event("kaggle_submitted", { outcome: kaggleOutcomeSchema }),
  /** Worth saying once, but no threat to the score. */
  event("notice", { message: z.string() }),
  event("warning", { message: z.string() }),
  event("run_finished", { status: z.enum(["finished", "failed", "interrupted"]), busySeconds: z.number() }),
]);
export type LedgerEvent = z.infer<typeof eventSchema>;
export type EventOf<Type extends LedgerEvent["type"]> = Extract<LedgerEvent, { type: Type }>;
export type NewEvent = { [Type in LedgerEvent["type"]]: Omit<EventOf<Type>, "at"> }[LedgerEvent["type"]];
