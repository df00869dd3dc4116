import { basename } from "node:path";
import { markdownTable, markdownText } from "../core/format.js";
import { estimateOf, type RunRecord } from "./record.js";
import { knowledge, stages } from "./sections/account.js";
import { data } from "./sections/data.js";
import { effects, importance, thresholds } from "./sections/explanation.js";
import { forecast, intervals } from "./sections/forecast.js";
import { ideas, models, solution } from "./sections/modelling.js";
import { expectedText, headline, llmNotes, summary, warnings } from "./sections/opening.js";
import { outsideRows, ownWork } from "./sections/own-work.js";
import { interventions, search } from "./sections/search.js";
import type { Block, Section } from "./sections/section.js";
import { splits } from "./sections/splits.js";
import { drift, errors, expectation, nextSteps } from "./sections/trust.js";

function blockText(block: Block): string {
  if ("text" in block) return markdownText(block.text);
  // Indented, since no text can end such a block early, as it could a fence.
  if ("command" in block) return block.command.replace(/^/gm, "    ");
  return "bullets" in block
    ? block.bullets.map((line) => `- ${markdownText(line)}`).join("\n")
    : markdownTable(block.header, block.rows);
}

export const sectionText = ({ title, blocks }: Section): string[] =>
  blocks.length > 0 ? [`## ${title}`, ...blocks.map(blockText)] : [];

export function markdownReport(record: RunRecord): string {
  const expected = estimateOf(record)?.interval;
  const sections = [
    warnings,
    nextSteps,
    summary,
    splits,
    ownWork,
    outsideRows,
    forecast,
    intervals,
    data,
    drift,
    models,
    solution,
    search,
    ideas,
    importance,
    effects,
    errors,
    thresholds,
    expectation,
    llmNotes,
    knowledge,
    interventions,
    stages,
  ].flatMap((make) => sectionText(make(record)));
  return `${[`# ${markdownText(basename(record.competition.folder))}`, `**${markdownText([expected && expectedText(record.competition.task.metric.title, expected, record.competition.rows.test), headline(record)].filter(Boolean).join(" "))}**`, ...sections].join("\n\n")}\n`;
}
