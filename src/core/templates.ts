import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { PACKAGE_ROOT } from "./paths.js";

/** Templates and other assets stay in `src`, which the package ships beside `dist`. */
export const asset = (path: string): string => readFileSync(join(PACKAGE_ROOT, "src", path), "utf8");

export interface TemplateOptions {
  isHtml?: boolean;
  /** The source of each partial, by name. */
  partials?: Record<string, string>;
}

/** Values are inserted as text, and never read as templates themselves. */
export function fill(
  template: string,
  values: object,
  { isHtml = false, partials = {} }: TemplateOptions = {},
): string {
  // Loaded on first use, which is after a run's first fit.
  const handlebars: typeof import("handlebars") = createRequire(import.meta.url)("handlebars");
  const options = { noEscape: !isHtml, strict: true, preventIndent: true };
  const compiled = Object.entries(partials).map(([name, source]) => [name, handlebars.compile(source, options)]);
  return handlebars.compile(template, options)(values, { partials: Object.fromEntries(compiled) });
}
