import { mapValues } from "es-toolkit/object";
import { asset, fill } from "../core/templates.js";
import type { Message } from "../llm/client.js";

const template = (name: string): string => asset(`stages/${name}.md`);
const PARTIALS = {
  ...Object.fromEntries(
    ["competition", "python", "ideas", "progress", "analysis", "script"].map((name) => [name, `prompts/${name}`]),
  ),
  brief: "improve/competition",
  tools: "improve/tools",
};

export function renderPrompt(name: string, values: object): string {
  const partials = mapValues(PARTIALS, template);
  return fill(template(name), values, { partials })
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

export const conversation = (name: string, values: object): Message[] => [
  { role: "system", content: renderPrompt("prompts/system", {}) },
  { role: "user", content: renderPrompt(name, values) },
];
