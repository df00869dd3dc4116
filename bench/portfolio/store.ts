// Fits every preset on each competition of a suite, and keeps the predictions and the seconds for learn.py.
// It skips what the store holds already, so it can be stopped, and run again when a family gains a preset.
import { existsSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { range } from "es-toolkit/math";
import { z } from "zod";
import { PRIORITY } from "../../src/budget/timetable.js";
import { appendLine, readLines } from "../../src/core/json-lines.js";
import { at, mean } from "../../src/core/lists.js";
import { FILES, RunFolder } from "../../src/core/run-folder.js";
import { JobFailure } from "../../src/execution/jobs.js";
import { LocalPool } from "../../src/execution/local-pool.js";
import { usableCores } from "../../src/execution/machine.js";
import { preparePython } from "../../src/execution/python-environment.js";
import { presetsFor } from "../../src/families/portfolio.js";
import { baseFeatures } from "../../src/features/base-features.js";
import { FeatureJudge } from "../../src/features/feature-judge.js";
import { firstIdeas } from "../../src/features/ideas/first-round.js";
import { modelOn } from "../../src/solution/feature-set.js";
import { Baseline } from "../../src/training/baseline.js";
import type { Context } from "../../src/training/context.js";
import { type ModelPlan, planOf } from "../../src/training/plans.js";
import { Trainer } from "../../src/training/trainer.js";
import { openContext } from "../context.js";
import { type Entry, SUITE_OPTIONS, Suite } from "../suite.js";

/** The features are those that a run of this length keeps. */
const RUN_SECONDS = 60;
const UNHURRIED = { priority: PRIORITY.models, deadline: 86_400 };
const USUAL_FOLDS = 5;
/** A larger table gets fewer folds: as many as it takes to validate on so many rows. */
const VALIDATED_ROWS = 2000;
const FITS = "fits.jsonl";

const { values: options } = parseArgs({
  options: {
    ...SUITE_OPTIONS,
    store: { type: "string", default: join(tmpdir(), "foldwise-store") },
    presets: { type: "string", default: "" },
    "fold-seconds": { type: "string", default: "1.5" },
  },
});
const allowed = z.coerce.number().positive().parse(options["fold-seconds"]);
const suite = new Suite(options.suite, options.tools);
const python = await preparePython({ onProgress: console.error });
const bench = { python, extras: [], pool: new LocalPool(usableCores(), { python, threads: 1, onOutput: () => {} }) };

/** Gives a trainer on the judged features. A second call on the same folder finds them in the ledger. */
async function judgeFeatures(context: Context) {
  const base = baseFeatures(context.competition);
  const baseline = new Baseline(context, base);
  const judge = new FeatureJudge(context, base, baseline);
  await baseline.outcome;
  if (context.ledger.current("features_chosen").length === 0)
    await judge.judge(await firstIdeas(context, base, baseline), "built-in");
  return new Trainer(context, baseline, judge);
}

async function fit(context: Context, trainer: Trainer, plan: ModelPlan, folds: readonly string[]) {
  const { scheduler, dataset, folder } = context;
  const features = trainer.featuresOf(plan);
  const grant = { ...UNHURRIED, coreSeconds: allowed * dataset.folds.length, mostSeconds: UNHURRIED.deadline };
  const params = await trainer.size(plan, features, grant);
  if (!params) return undefined;
  const nodes = scheduler.check(modelOn(features, plan.name, plan.type, params), "predictions");
  await scheduler.prepare(nodes, UNHURRIED);
  const fits = await Promise.all(folds.map((fold) => scheduler.fit(nodes, { fold, part: fold }, UNHURRIED)));
  const { key } = at(nodes, nodes.length - 1);
  for (const fold of folds) rmSync(folder.path(FILES.nodes, key, `${fold}.state`), { force: true });
  return { key, params, foldSeconds: mean(fits.map(({ fitSeconds }) => fitSeconds)) };
}

async function fill(entry: Entry): Promise<void> {
  const folder = new RunFolder(join(options.store, entry.name));
  if (!existsSync(folder.path(FITS)))
    await judgeFeatures(await openContext(bench, suite.folderOf(entry), folder, RUN_SECONDS));
  const context = await openContext(bench, suite.folderOf(entry), folder, UNHURRIED.deadline);
  const { shape, dataset } = context;
  const trainer = await judgeFeatures(context);
  const wanted = Math.ceil(VALIDATED_ROWS / at(dataset.folds, 0).valid.length);
  const folds = range(Math.min(wanted, USUAL_FOLDS, dataset.folds.length)).map(String);
  const classes = at(context.competition.task.targets, 0).classes;
  folder.writeJson("table.json", {
    formatVersion: 1,
    suite: suite.root,
    entry,
    shape,
    classes,
    folds,
    data: dataset.folder,
    cache: folder.path(FILES.nodes),
    baseline: context.ledger.current("features_chosen").at(-1)?.reference?.key,
  });

  const record = z.object({ preset: z.string(), allowed: z.number() });
  const done = existsSync(folder.path(FITS)) ? readLines(folder.path(FITS), record) : [];
  const isDue = ({ name }: ModelPlan) =>
    new RegExp(options.presets).test(name) && !done.some((each) => each.preset === name && each.allowed === allowed);
  const keep = async (plan: ModelPlan) => {
    const fitted = await fit(context, trainer, plan, folds).catch(JobFailure.ignore);
    appendLine(folder.path(FITS), { preset: plan.name, allowed, ...fitted });
  };
  const plans = presetsFor(shape)
    .filter(({ family }) => !family.needs)
    .map((preset) => planOf(context, { ...preset, place: { order: 0, share: allowed, isRequired: true } }));
  await Promise.all(plans.filter(isDue).map(keep));
  console.error(`${entry.name}: ${context.budget.now().toFixed(0)} s`);
}

for (const entry of suite.chosen(options.only)) await fill(entry);
bench.pool.close();
