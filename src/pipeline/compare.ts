import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { asLoss } from "../competition/metrics.js";
import { FoldwiseError } from "../core/errors.js";
import { atExit } from "../core/exit.js";
import { FILES, RunFolder } from "../core/run-folder.js";
import { layoutOf } from "../ensemble/stored-models.js";
import { differencesOf } from "../reporting/differences.js";
import type { RunComparison } from "../reporting/results.js";
import { DATA } from "../solution/graph.js";
import { type Errand, onPastData } from "./on-past-data.js";
import { haveSameFolds, openPastRun, requireSameData, withItsData } from "./past-work.js";

/** Of a normal distribution, for 95% in the middle. */
const Z = 1.96;

/** Scores two runs' out-of-fold predictions on the same rows, by the first one's metric. */
export async function compareRuns(one: string, other: string, errand: Errand): Promise<RunComparison> {
  const runs = [openPastRun(one), openPastRun(other)] as const;
  requireSameData(runs);
  const source = await withItsData(runs);
  const scratch = mkdtempSync(join(tmpdir(), "foldwise-"));
  const tidy = () => rmSync(scratch, { recursive: true, force: true });
  const forget = atExit(tidy);
  const { rows, scores, error } = await onPastData(
    source,
    errand,
    () => new RunFolder(scratch),
    ({ scheduler, competition, budget }) => {
      const input = { layout: layoutOf(competition), files: runs.map(({ folder }) => folder.path(FILES.outOfFold)) };
      return scheduler.job("versus", scheduler.check([DATA], "table"), input, budget.urgently("delivery"));
    },
  ).finally(() => {
    forget();
    tidy();
  });
  if (rows === 0)
    throw new FoldwiseError("RUNS_UNLIKE", {
      problem: `${one} and ${other} validated no row in common.`,
      remedy: "Give them the same --validation, --folds and --seed.",
    });

  const { metric } = source.competition.task;
  const value = scores[1] - scores[0];
  const isNoise = Math.abs(value) <= Z * error;
  const warnings = [
    !(await haveSameFolds(runs)) && "The runs were validated on other folds, whose luck is part of the difference.",
    runs.some(({ competition }) => competition.task.metric.name !== metric.name) &&
      `Only one of them was made for ${metric.title}, by which both are scored.`,
    metric.isExternal && "Your evaluator is not run: the scores are those of its stand-in.",
  ];
  return {
    formatVersion: 1,
    metric: metric.name,
    rows,
    runs: runs.map(({ folder, settings }, index) => ({
      runDir: folder.root,
      label: settings.label ?? null,
      score: scores[index] ?? 0,
    })),
    difference: { value, low: value - Z * error, high: value + Z * error },
    isNoise,
    better: isNoise ? null : runs[asLoss(metric, value) < 0 ? 1 : 0].folder.root,
    ...differencesOf(...runs),
    warnings: warnings.filter((warning) => typeof warning === "string"),
  };
}
