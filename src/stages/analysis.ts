import { z } from "zod";
import { quoteAsData } from "../competition/input-scan.js";
import { isClass, labelSpace } from "../competition/task.js";
import { count, duration } from "../core/format.js";
import { at, sortBy } from "../core/lists.js";
import { JobFailure } from "../execution/jobs.js";
import { fencedBlocks } from "../llm/reply.js";
import { ideasOf, ideaText } from "../reporting/account.js";
import { segmentText } from "../reporting/sections/trust.js";
import type { Graph } from "../solution/graph.js";
import { BASELINE_ID } from "../training/baseline.js";
import type { Run } from "./run.js";

// What an LLM may learn of the data and of the run so far.

export const pythonCallSchema = z.object({
  tool: z.literal("run_python"),
  argument: z.string().max(20_000).default(""),
});

const MOST = { columns: 30, slices: 5, ideas: 14, characters: 1600 };

export const canAnalyse = async ({ settings, modeller }: Run): Promise<boolean> =>
  !settings.private && modeller.canRunPython();

/** The best predictions so far. Undefined when no model could be fitted. */
async function predictorOf({ modeller, ledger }: Run): Promise<Graph | undefined> {
  const outcome = await modeller.baseline.outcome;
  return (
    modeller.publisher.blend?.graph.slice(0, -1) ??
    (outcome?.status === "scored" ? ledger.graphOf(BASELINE_ID) : undefined)
  );
}

/** What a script prints. Its code is the call's argument, or else the reply's Python block. */
export async function runPython(run: Run, argument: string, reply: string, deadline: number): Promise<string> {
  if (!(await canAnalyse(run))) return "run_python is off in this run.";
  const { scheduler, dataset, budget } = run.modeller.context;
  const code = argument || fencedBlocks(reply).findLast(({ language }) => language.startsWith("py"))?.body;
  const graph = await predictorOf(run);
  if (!code || !graph) return code ? "There is no model yet." : "The call holds no code.";
  run.ledger.record({ type: "rows_shown" });
  try {
    const input = { code, targets: dataset.source.targets };
    const { output } = await scheduler.job(
      "analyse",
      scheduler.check(graph, "predictions"),
      input,
      budget.urgently("script", deadline),
    );
    return output.trim() || "It printed nothing.";
  } catch (error) {
    if (!(error instanceof JobFailure)) throw error;
    return error.message;
  }
}

async function worstSlices(run: Run): Promise<string[]> {
  const { scheduler, competition, budget } = run.modeller.context;
  const graph = !run.settings.private && (await predictorOf(run));
  if (!graph) return [];
  const usable = competition.profile.columns.filter(({ kind }) => kind === "number" || kind === "category");
  const columns = sortBy(usable, ({ association }) => -association)
    .slice(0, MOST.columns)
    .map(({ name }) => name);
  const found = await scheduler
    .job("slices", scheduler.check(graph, "predictions"), { columns }, budget.urgently())
    .catch(JobFailure.ignore);
  return (found?.segments ?? [])
    .slice(0, MOST.slices)
    .map(
      (each) =>
        `${JSON.stringify(each.column)} ${segmentText(each)}: ${each.ratio.toFixed(1)} times the mean loss, ${count(each.rows)} rows`,
    );
}

/** The values of prompts/progress.md and prompts/analysis.md. */
export async function progressOf(run: Run, deadline: number) {
  const { baseline, context } = run.modeller;
  const { task } = context.competition;
  const quoted = (lines: readonly string[]) => lines.length > 0 && quoteAsData(lines.join("\n"), MOST.characters);
  const slices = (await run.clock.by(deadline, worstSlices(run))) ?? [];
  const tried = ideasOf(run.ledger).filter(({ verdict }) => verdict !== "not measured");
  const target = at(task.targets, 0);
  return {
    slices: quoted(slices),
    tried: quoted(
      sortBy(tried, ({ author, gain }) => (author === "built-in" ? 1 : 0) - (gain ?? 0))
        .slice(0, MOST.ideas)
        .map((idea) => `${ideaText(idea)}. ${idea.hypothesis.slice(0, 80)}`),
    ),
    timeLeft: duration(Math.max(0, run.clock.until(deadline))),
    fitTime: baseline.scored && duration(baseline.scored.seconds / context.budget.workers),
    canAnalyse: run.settings.search.toolCalls > 0 && (await canAnalyse(run)),
    toolCalls: run.settings.search.toolCalls,
    hasClasses: isClass(target),
    hasTargets: task.targets.length > 1,
    hasManyClasses: target.kind === "multiclass",
    labelSpace: labelSpace(task) !== "raw" && labelSpace(task),
  };
}
