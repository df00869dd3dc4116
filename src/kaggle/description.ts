import MarkdownIt from "markdown-it";
import TurndownService from "turndown";
import type { Competition, Page } from "./client.js";

/** description.md: Kaggle's pages as sections of one document, then any description that came with the data. */
export function describeCompetition(competition: Competition, pages: readonly Page[], shipped = ""): string {
  const page = (name: string): string => {
    const found = pages.find((each) => each.name.toLowerCase().replaceAll(" ", "-") === name);
    return found ? asMarkdown(found) : "";
  };
  const metric = competition.evaluationMetric && `Metric: ${competition.evaluationMetric}`;
  const sections: [string, string][] = [
    ["Overview", page("description")],
    ["Evaluation", `${metric}\n\n${page("evaluation")}`],
    ["Data", page("data-description")],
    ["Description included with the data", shipped],
  ];
  const body = sections.filter(([, text]) => text.trim()).map(([name, text]) => `## ${name}\n\n${nested(text)}`);
  return `${[`# ${competition.title}`, competition.description, ...body].filter(Boolean).join("\n\n")}\n`;
}

function asMarkdown({ content, mimeType }: Page): string {
  const isHtml = mimeType ? mimeType.includes("html") : content.trimStart().startsWith("<");
  if (!isHtml) return content;
  const converter = new TurndownService({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" });
  // Escapes would mangle column names and formulas, and nothing renders this text.
  converter.escape = (text) => text;
  return converter
    .addRule("unread", { filter: ["script", "style", "img"], replacement: () => "" })
    .addRule("cell", { filter: ["th", "td"], replacement: (text) => ` ${text.trim().replace(/\s+/g, " ")} |` })
    .addRule("row", { filter: "tr", replacement: (cells) => `\n|${cells}\n` })
    .turndown(content);
}

/** Lowers a page's headings, so that none of them ends the section that the page is in. */
function nested(markdown: string): string {
  const lines = markdown.trim().split(/\r\n?|\n/);
  const tokens = new MarkdownIt().parse(lines.join("\n"), {});
  for (const [at, { type, tag, map }] of [...tokens.entries()].reverse()) {
    if (type !== "heading_open" || !map) continue;
    const level = Math.min(6, Number(tag.slice(1)) + 2);
    lines.splice(map[0], map[1] - map[0], `${"#".repeat(level)} ${tokens[at + 1]?.content}`);
  }
  return lines.join("\n");
}
