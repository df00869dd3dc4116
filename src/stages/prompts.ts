import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Message } from "../llm/client.js";
import { PACKAGE_ROOT } from "../run/paths.js";

const template = (name: string): string => readFileSync(join(PACKAGE_ROOT, "src", "stages", `${name}.md`), "utf8");
const PARTIALS = ["competition", "python", "ideas"];

/** Fills a template. Values are inserted as they are and never read as templates themselves. */
export async function renderPrompt(name: string, values: object): Promise<string> {
  const handlebars = (await import("handlebars")).default.create();
  const options = { noEscape: true, strict: true };
  for (const partial of PARTIALS)
    handlebars.registerPartial(partial, handlebars.compile(template(`prompts/${partial}`), options));
  return handlebars
    .compile(
      template(name),
      options,
    )(values)
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

export async function conversation(name: string, values: object): Promise<Message[]> {
  return [
    { role: "system", content: await renderPrompt("prompts/system", {}) },
    { role: "user", content: await renderPrompt(name, values) },
  ];
}
