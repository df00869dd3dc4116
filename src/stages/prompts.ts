import { asset, fill } from "../core/templates.js";
import type { Message } from "../llm/client.js";

const template = (name: string): string => asset(`stages/${name}.md`);
const PARTIALS = ["competition", "python", "ideas"];

export function renderPrompt(name: string, values: object): string {
  const partials = Object.fromEntries(PARTIALS.map((partial) => [partial, template(`prompts/${partial}`)]));
  return fill(template(name), values, { partials })
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

export const conversation = (name: string, values: object): Message[] => [
  { role: "system", content: renderPrompt("prompts/system", {}) },
  { role: "user", content: renderPrompt(name, values) },
];
