import { listed } from "../../core/lists.js";
import type { Problem } from "../../execution/events.js";
import { PLACEHOLDER } from "../../reporting/summary.js";

/** Prose may cite only figures that code fills in. */
export function summaryProblems(text: string, figures: Readonly<Record<string, string>>): Problem[] {
  const unknown = [...text.matchAll(PLACEHOLDER)]
    .filter(([, name = ""]) => !Object.hasOwn(figures, name))
    .map(([placeholder]) => placeholder);
  // A digit inside a name, as in F1 or x_2, is no figure.
  const typed = text.replace(PLACEHOLDER, "").match(/(?<![\p{L}\d_@])\d+([.,]\d+)*(?![\p{L}\d_])/gu) ?? [];
  return [
    unknown.length > 0 &&
      `${listed(unknown)} cannot be filled in. The placeholders are: ${Object.keys(figures).join(", ")}.`,
    typed.length > 0 && `It types figures (${listed(typed)}). Use a placeholder, or leave the figure out.`,
  ].flatMap((message) => (message ? [{ subject: "summary", cause: "invalid", message }] : []));
}
