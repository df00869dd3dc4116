import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { listed } from "../core/lists.js";
import { JobFailure } from "../execution/jobs.js";
import type { Difference } from "../execution/search-step.js";
import { CODE_MODEL } from "../families/roles.js";
import { modelOn, setOf } from "../solution/feature-set.js";
import { DATA, node } from "../solution/graph.js";
import type { Baseline } from "../training/baseline.js";
import { compare } from "../training/comparison.js";
import type { Context } from "../training/context.js";
import { crossValidate } from "../training/cross-validation.js";
import type { FeatureJudge } from "./feature-judge.js";
import type { Idea } from "./idea.js";

interface OwnFile {
  path: string;
  code: string;
  /** An edited file is another idea. */
  id: string;
}

/** Those that are yet to be measured. What a file gave is in the ledger, so a resumed run can do without it. */
function filesOf({ ledger }: Context, paths: readonly string[] = []): OwnFile[] {
  const measured = new Set(ledger.current("own_work_measured").flatMap(({ id, gain }) => (gain ? id : [])));
  const files = paths.filter(existsSync).map((path) => {
    const code = new TextDecoder().decode(readFileSync(path));
    const stem = basename(path).replace(/\.py$/i, "").replace(/\W+/g, "_");
    return { path, code, id: `${stem}_${createHash("sha256").update(code).digest("hex").slice(0, 4)}` };
  });
  return files.filter(({ id }) => !measured.has(id));
}

function record(
  { ledger, scheduler }: Context,
  kind: "features" | "model",
  { id, path }: OwnFile,
  found: { gain?: Difference | undefined; isKept?: boolean; failure?: string | undefined },
): void {
  if (scheduler.isStopped) return;
  const { gain = null, isKept, failure = "No time was left for it." } = found;
  ledger.record({ type: "own_work_measured", kind, id, name: basename(path), gain, isKept });
  if (!gain) ledger.warn(`${path} is not used. ${failure.replace(/^line (?=\d+:)/gm, `${basename(path)}, line `)}`);
}

/** `taken` holds the columns' names that are in use, and gains those that the file's columns get. */
async function ideaOf(context: Context, file: OwnFile, taken: Set<string>): Promise<Idea> {
  const { scheduler, dataset, budget, ledger } = context;
  const { id, code, path } = file;
  const columns = dataset.source.columns.map(({ name }) => name);
  const table = scheduler.check([DATA, node(id, "features.columns", [DATA.id], { columns })], "features");
  const { outputs: made, readsLabel } = await scheduler.job(
    "outputs",
    table,
    { code, targets: dataset.source.targets },
    budget.during("own"),
  );
  const unusable = made.filter(({ kind }) => readsLabel && kind === "category");
  if (unusable.length > 0)
    ledger.warn(
      `${path} reads the target, so it can give only numbers. Move ${listed(unusable.map(({ name }) => name))} to a file of their own.`,
    );
  const outputs = made
    .filter((output) => !unusable.includes(output))
    .map(({ name: returned, kind }) => {
      const name = taken.has(returned) ? `${returned} (${id})` : returned;
      taken.add(name);
      return { name, kind, ...(name !== returned && { returned }) };
    });
  if (outputs.length === 0) throw new JobFailure("error", "Its build() returned no column that the table lacks.");
  const built = node(id, "features.code", [DATA.id], { code, columns, outputs, readsLabel });
  return { name: basename(path), hypothesis: "Your own features.", ...setOf(built) };
}

async function judgeFeatures(context: Context, judge: FeatureJudge, baseline: Baseline): Promise<void> {
  const files = filesOf(context, context.settings.features);
  if (files.length === 0) return;
  const known = context.scheduler.check(baseline.graphOn(judge.sets.best, "model"), "predictions");
  const taken = new Set(known.flatMap(({ columns }) => columns.map(({ name }) => name)));
  const ideas = new Map<Idea, OwnFile>();
  for (const file of files) {
    try {
      ideas.set(await ideaOf(context, file, taken), file);
    } catch (error) {
      if (!(error instanceof JobFailure)) throw error;
      record(context, "features", file, { failure: error.message });
    }
  }
  for (const { idea, paired, verdict, failure } of await judge.judge([...ideas.keys()], "user")) {
    const file = ideas.get(idea);
    if (file)
      record(context, "features", file, { gain: paired, isKept: verdict === "kept", failure: failure?.message });
  }
}

async function fitModel(context: Context, file: OwnFile, judge: FeatureJudge, baseline: Baseline): Promise<void> {
  const { ledger, budget } = context;
  const graph = modelOn(judge.sets.best, file.id, CODE_MODEL, { code: file.code });
  const outcome = await budget.agenda.add({
    phase: "own",
    leastSeconds: 0,
    run: (grant) => crossValidate(context, { graph, stage: "train" }, grant),
  });
  const rival = ledger.scoredModels().find(({ key }) => key === baseline.scored?.key);
  const comparison =
    outcome?.status === "scored"
      ? await compare(context, graph, rival ? ledger.graphOf(rival.id) : graph).catch(JobFailure.ignore)
      : undefined;
  record(context, "model", file, {
    gain: comparison?.own,
    failure: outcome?.status === "failed" ? outcome.message : undefined,
  });
}

/** Measures the files of `--features`, and then those of `--model` on the features that were kept. */
export async function measureOwnCode(context: Context, judge: FeatureJudge, baseline: Baseline): Promise<void> {
  await baseline.outcome;
  await judgeFeatures(context, judge, baseline);
  await Promise.all(filesOf(context, context.settings.model).map((file) => fitModel(context, file, judge, baseline)));
}
