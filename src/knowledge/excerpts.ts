import { RecursiveCharacterTextSplitter } from "@langchain/textsplitters";
import MarkdownIt from "markdown-it";
import type { Cell } from "./cells.js";

// About the 256 tokens that the local model was trained to read.
const SIZE = { chunkSize: 1000, chunkOverlap: 100 };
const LONGEST_HEADING = 100;
const splitters = {
  markdown: RecursiveCharacterTextSplitter.fromLanguage("markdown", SIZE),
  code: RecursiveCharacterTextSplitter.fromLanguage("python", SIZE),
};
const markdown = new MarkdownIt();
const INLINE_DATA = /data:[\w/+.-]+;base64,[\w+/=]+/g;
const IMAGE = /!\[[^\][]*\]\([^()]*\)|<img\b[^<>]*>/gi;

/** Splits by cell, then by heading, then by length. Each excerpt starts with the headings that it lies under. */
export async function splitIntoExcerpts(cells: readonly Cell[]): Promise<string[]> {
  const excerpts: string[] = [];
  let headings: string[] = [];
  const add = async (kind: Cell["kind"], body: string) => {
    const trail = headings.filter(Boolean).join(" > ");
    for (const piece of await splitters[kind].splitText(body)) {
      if (/\p{L}/u.test(piece)) excerpts.push(`${trail}\n\n${piece}`.trim());
    }
  };

  for (const cell of cells) {
    const text = cell.text.replace(INLINE_DATA, "");
    if (cell.kind === "code") {
      await add("code", text);
      continue;
    }
    const prose = text.replace(IMAGE, "");
    const [lines, tokens] = [prose.split("\n"), markdown.parse(prose, {})];
    let start = 0;
    for (const [at, { type, tag, map }] of tokens.entries()) {
      if (type !== "heading_open" || !map) continue;
      await add("markdown", lines.slice(start, map[0]).join("\n"));
      const depth = Number(tag.slice(1)) - 1;
      headings = headings.slice(0, depth);
      headings[depth] = tokens[at + 1]?.content.slice(0, LONGEST_HEADING) ?? "";
      start = map[1];
    }
    await add("markdown", lines.slice(start).join("\n"));
  }
  // A note that is only a heading still says something.
  if (excerpts.length === 0 && headings.some(Boolean)) excerpts.push(headings.filter(Boolean).join(" > "));
  return excerpts;
}
