import { parseMetric, plainWords } from "../../competition/metrics.js";
import { FoldwiseError } from "../../core/errors.js";
import type { Run } from "../run.js";
import type { Exploration } from "./llm.js";

const SHORTEST_QUOTE = 3;

/**
 * Takes the LLM's reading of the metric only on evidence, since a wrong one would spoil every choice after it: the
 * quote must be in the description and, to overrule a metric that the description names, must name the other.
 */
export async function considerMetric(run: Run, { name, quote }: Exploration["metric"]): Promise<void> {
  const { task, description, findings } = run.modeller.context.competition;
  const words = plainWords(quote).trim();
  const isQuoted = words.length >= SHORTEST_QUOTE && plainWords(description).includes(words);
  if (run.settings.metric !== undefined || task.metric.isExternal || !isQuoted) return;
  try {
    const metric = parseMetric(name);
    if (metric.name === task.metric.name) return;
    if (!findings.metric.isGuess && !metric.wording.test(words)) {
      run.ledger.warn(
        `The LLM reads the metric as ${metric.title}, but ${task.metric.title} was kept. If it is right, pass --metric ${metric.name}.`,
      );
      return;
    }
    await run.changeMetric(metric.name, `the LLM reads "${quote.slice(0, 160)}" in the description so`);
    run.ledger.warn(
      `The LLM changed the metric from ${task.metric.title} to ${metric.title}, going by "${quote.slice(0, 160)}".`,
    );
  } catch (error) {
    if (!(error instanceof FoldwiseError)) throw error;
    run.ledger.warn(`The LLM reads the metric as "${name.slice(0, 40)}", which cannot be used. ${error.problem}`);
  }
}
