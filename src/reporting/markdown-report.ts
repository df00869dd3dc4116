import { basename } from "node:path";
import { markdownTable, markdownText } from "./format.js";
import type { RunRecord } from "./record.js";
import { knowledge, stages } from "./sections/account.js";
import { data } from "./sections/data.js";
import { ideas, models, solution } from "./sections/modelling.js";
import { headline, summary, warnings } from "./sections/opening.js";
import type { Block, Section } from "./sections/section.js";

function blockText(block: Block): string {
  if ("text" in block) return markdownText(block.text);
  return "bullets" in block
    ? block.bullets.map((line) => `- ${markdownText(line)}`).join("\n")
    : markdownTable(block.header, block.rows);
}

export const sectionText = ({ title, blocks }: Section): string[] =>
  blocks.length > 0 ? [`## ${title}`, ...blocks.map(blockText)] : [];

export function markdownReport(record: RunRecord): string {
  const sections = [warnings, summary, solution, models, ideas, data, knowledge, stages].flatMap((make) =>
    sectionText(make(record)),
  );
  return `${[`# ${markdownText(basename(record.competition.folder))}`, `**${markdownText(headline(record))}**`, ...sections].join("\n\n")}\n`;
}
