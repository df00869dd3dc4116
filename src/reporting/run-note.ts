import { basename } from "node:path";
import { stringify } from "yaml";
import { taskType } from "../competition/task.js";
import { count, markdownText, oneLine, percent } from "../core/format.js";
import { sortBy } from "../core/lists.js";
import { gainText } from "./account.js";
import { sectionText } from "./markdown-report.js";
import type { RunRecord } from "./record.js";
import { headline } from "./sections/opening.js";
import { section } from "./sections/section.js";

/** The formulas in the submitted solution, as recipes for any table that has columns of the same names and kinds. */
function recipes({ ledger, competition }: RunRecord): string[] {
  const plain = competition.columns.filter(
    ({ name, kind }) => /^[A-Za-z]\w*$/.test(name) && kind !== "id" && kind !== "ignored",
  );
  return ledger.current("idea_judged").flatMap(({ name, author, verdict, hypothesis }) => {
    if (author !== "llm" || verdict !== "kept") return [];
    const formulas = ledger
      .nodes()
      .filter(({ id, type }) => type === "features.formula" && new RegExp(`^llm\\d+_${name}_\\d+$`).test(id));
    return formulas.flatMap(({ params }) => {
      const formula = oneLine(String(params.expression));
      const used = plain.filter((column) => formula.split(/\W+/).includes(column.name));
      const columns = Object.fromEntries(used.map((column) => [column.name, { kind: column.kind, name: column.name }]));
      return /["'`]/.test(formula) || used.length === 0
        ? []
        : `\`\`\`recipe\n${stringify({ hypothesis: markdownText(hypothesis), columns, formula })}\`\`\``;
    });
  });
}

/** What worked in a run and what did not, for the knowledge base. */
export function runNote(record: RunRecord): string {
  const { competition, ledger } = record;
  const { task, rows, validation, profile } = competition;
  const strongest = sortBy(profile.columns, ({ association }) => -association).slice(0, 12);
  const tried = (...verdicts: string[]) =>
    ledger
      .current("idea_judged")
      .filter(({ verdict }) => verdicts.includes(verdict))
      .map(({ hypothesis, gain, verdict }) => `${hypothesis} (${gain === null ? verdict : gainText(gain)})`);
  const members = Object.entries(ledger.current("submission_written").at(-1)?.members ?? {});
  const sections = [
    section(
      "The task",
      `A ${taskType(task)} task on ${count(rows.train)} rows, validated by ${validation.kind} folds. ${headline(record)}`,
      `The strongest columns: ${strongest.map(({ name, kind }) => `${name} (${kind})`).join(", ")}.`,
    ),
    section(
      "What worked",
      { bullets: tried("kept") },
      members.length > 0 &&
        `The blend: ${members.map(([id, weight]) => (weight === null ? id : `${id} ${percent(weight)}`)).join(", ")}.`,
    ),
    section("What did not work", { bullets: tried("no gain", "failed", "refused") }),
  ];
  return `${[`# Lessons from ${markdownText(basename(competition.folder))}`, ...sections.flatMap(sectionText), ...recipes(record)].join("\n\n")}\n`;
}
