import { summaryFigures } from "../../reporting/summary.js";
import { defineStage } from "../stage.js";
import { builtInReport } from "./built-in.js";
import { llmReport } from "./llm.js";
import { summaryProblems } from "./validate.js";

/** Writes the prose. The tables around it come from the ledger when the run ends, however it ends. */
export const report = defineStage({
  name: "report",
  authors: [builtInReport, llmReport],
  async run(text, { run }) {
    // A run that ends early has the time to list what the knowledge base holds on its data.
    await run.clock.by(run.clock.end, run.library.retrieval);
    return text;
  },
  validate(text, { run, author }) {
    const problems = summaryProblems(text, summaryFigures(run.modeller.context));
    if (problems.length === 0) run.ledger.record({ type: "summary_written", author, text });
    return problems;
  },
});
