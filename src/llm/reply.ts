import type { z } from "zod";
import { messageOf } from "../core/errors.js";

/** A reply without the model's thinking, which holds drafts. `unfinished` means that it stopped while thinking. */
export function stripReasoning(content: string): { text: string; unfinished: boolean } {
  const rest = content
    .replace(/(^\s*|\n[ \t]*)<think>[\s\S]*?<\/think>/g, "\n")
    // Some servers put the opening tag in the prompt, so that only the closing one comes back.
    .replace(/^(?:(?!<think>)[\s\S])*?<\/think>/, "");
  const unclosed = rest.search(/^[ \t]*<think>/m);
  return { text: (unclosed < 0 ? rest : rest.slice(0, unclosed)).trim(), unfinished: unclosed >= 0 };
}

export interface FencedBlock {
  /** The first word after the fence, in lower case; "" when there is none. */
  language: string;
  /** What follows that word on the fence's line. */
  info: string;
  body: string;
}

// The closing fence may trail the last line, and a block that is never closed runs to the end.
const FENCED_BLOCK = /^([ \t]*)(`{3,})[ \t]*([\w+#-]*)([^`\n]*)\n([\s\S]*?)(?:\2`*[ \t]*$|(?![\s\S]))/gm;

/** The Markdown code blocks of a reply, in order. */
export function fencedBlocks(text: string): FencedBlock[] {
  return [...text.replaceAll("\r\n", "\n").matchAll(FENCED_BLOCK)].map(
    ([, indent = "", , language = "", info = "", body = ""]) => ({
      language: language.toLowerCase(),
      info: info.trim(),
      // A block inside a list item is indented as a whole, which Python would not accept.
      body: body.replace(new RegExp(`^[ \\t]{0,${indent.length}}`, "gm"), "").trimEnd(),
    }),
  );
}

export type Parsed<Value> = { ok: true; value: Value } | { ok: false; problem: string };

/** The JSON of a reply, checked against `schema`. A problem is worded for the model that wrote the reply. */
export function parseReply<Schema extends z.ZodType>(text: string, schema: Schema): Parsed<z.output<Schema>> {
  // A model that corrects itself puts its final answer last.
  const results = jsonCandidates(text).map((candidate) => parseJson(candidate, schema));
  return (
    results.findLast((result) => result.ok) ??
    results.at(-1) ?? { ok: false, problem: "The reply holds no JSON. Answer with one ```json block." }
  );
}

function jsonCandidates(text: string): string[] {
  const blocks = fencedBlocks(text);
  const labelled = blocks.filter(({ language }) => language.startsWith("json"));
  const unlabelled = blocks.filter(({ language, body }) => language === "" && /^\s*[{[]/.test(body));
  const fenced = labelled.length > 0 ? labelled : unlabelled;
  if (fenced.length > 0) return fenced.map(({ body }) => body);

  const prose = text.replaceAll("\r\n", "\n").replace(FENCED_BLOCK, "");
  // JSON that starts a line is a better guess than a brace in the middle of a sentence.
  const spans = [/\{[\s\S]*\}/, /^\[[\s\S]*\]/m, /^\{[\s\S]*\}$/m].flatMap((span) => span.exec(prose)?.[0] ?? []);
  return [...new Set(spans)];
}

const ISSUES_SHOWN = 8;

function parseJson<Schema extends z.ZodType>(json: string, schema: Schema): Parsed<z.output<Schema>> {
  let data: unknown;
  try {
    data = JSON.parse(json);
  } catch (error) {
    const advice = "Send it again as strict JSON: double quotes, no comments, no trailing commas.";
    return { ok: false, problem: `The JSON does not parse: ${messageOf(error)}${placeOf(error, json)}. ${advice}` };
  }
  const checked = schema.safeParse(data);
  if (checked.success) return { ok: true, value: checked.data };

  const { issues } = checked.error;
  const lines = issues.slice(0, ISSUES_SHOWN).map(({ path, message }) => `- ${pathText(path)}: ${message}`);
  if (issues.length > ISSUES_SHOWN) lines.push(`- and ${issues.length - ISSUES_SHOWN} more`);
  return {
    ok: false,
    problem: ["The JSON has the wrong shape. Mend this and send all of it again:", ...lines].join("\n"),
  };
}

/** A model cannot count to "position 412", but it knows its own words. */
function placeOf(error: unknown, json: string): string {
  const position = Number(/at position (\d+)/.exec(messageOf(error))?.[1]);
  return position > 0
    ? `, just after \`${json.slice(Math.max(0, position - 40), position).replace(/\s+/g, " ")}\``
    : "";
}

function pathText(path: readonly PropertyKey[]): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`));
  return steps.join("").replace(/^\./, "") || "the top level";
}
