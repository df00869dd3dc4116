import { JobFailure } from "../../execution/jobs.js";
import { DATA } from "../../solution/graph.js";
import { reject } from "../llm-author.js";
import type { Run } from "../run.js";
import { type Brief, defineStage } from "../stage.js";
import { describeAggregates } from "./aggregates.js";
import { builtInEda, describeProfile, type ProfilePlan } from "./built-in.js";
import { type Exploration, llmEda } from "./llm.js";
import { considerMetric } from "./metric-check.js";
import { judgeExploration } from "./validate.js";

const OUTPUT = "eda/eda_output.txt";

function saveProfile({ leaveOut }: ProfilePlan, { modeller, ledger, folder }: Run): string[] {
  const { profile, rows } = modeller.context.competition;
  const columns = profile.columns.map((column) =>
    leaveOut.includes(column.name) ? { ...column, spread: undefined } : column,
  );
  for (const name of leaveOut)
    ledger.warn(`"${name}" holds numbers too large to average; look for a sentinel value such as 1e308.`);
  folder.writeJson("eda/profile.json", { formatVersion: 1, ...profile, columns });
  folder.write(OUTPUT, describeProfile({ ...profile, columns }, rows.train));
  return columns.filter(({ spread }) => spread && !Number.isFinite(spread.std)).map(({ name }) => name);
}

async function explore({ script, aggregates = [] }: Exploration, { run, deadline }: Brief): Promise<string> {
  const { scheduler, dataset, competition, budget } = run.modeller.context;
  if (script === undefined) return describeAggregates(competition, aggregates);
  run.ledger.record({ type: "rows_shown" });
  try {
    return (
      await scheduler.job(
        "script",
        scheduler.check([DATA], "table"),
        { code: script, targets: dataset.source.targets },
        budget.urgently("script", deadline),
      )
    ).output;
  } catch (error) {
    if (!(error instanceof JobFailure)) throw error;
    return reject("the script", error.cause, error.message);
  }
}

export const eda = defineStage<ProfilePlan | Exploration, { overflowed: string[] } | { output: string }>({
  name: "eda",
  authors: [builtInEda, llmEda],
  async run(plan, brief) {
    const { run } = brief;
    if ("leaveOut" in plan) return { overflowed: saveProfile(plan, run) };
    await considerMetric(run, plan.metric);
    const output = await explore(plan, brief);
    const { profile, rows } = run.modeller.context.competition;
    run.folder.write(OUTPUT, `${describeProfile(profile, rows.train)}\nThe LLM's exploration:\n\n${output}\n`);
    return { output };
  },
  validate: (outcome, brief) =>
    "output" in outcome
      ? judgeExploration(outcome.output, brief)
      : outcome.overflowed.map((subject) => ({
          subject,
          cause: "overflow",
          message: "Its statistics are not finite.",
        })),
});
