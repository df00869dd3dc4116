import { parse as parseJavaScript, type Token, tokTypes } from "acorn";
import MarkdownIt from "markdown-it";
import { parse as parseYaml } from "yaml";
import { z } from "zod";
import { messageOf } from "../core/errors.js";
import { readCells } from "./cells.js";
import { listKnowledge, readKnowledgeFile, skipped, type Warn } from "./files.js";

/** A column that a recipe needs. */
export interface Slot {
  name: string;
  kind: string;
  pattern: RegExp | undefined;
}

export interface Recipe {
  source: string;
  hypothesis: string;
  slots: Slot[];
  /** A formula is kept as its literal text with the slots between. */
  step: { formula: (string | { slot: string })[] } | { operator: string; params: Record<string, unknown> };
}

const MOST_SLOTS = 8;
const kind = z.enum(["number", "category", "text", "datetime"]);
const slotSchema = z.preprocess(
  (slot) => (typeof slot === "string" ? { kind: slot } : slot),
  z.strictObject({ kind, name: z.string().min(1).max(200).optional() }),
);
const recipeSchema = z.strictObject({
  hypothesis: z.string().trim().min(1).max(500),
  columns: z.record(z.string().regex(/^[a-z]\w*$/i), slotSchema),
  formula: z.string().trim().min(1).max(1000).optional(),
  operator: z.string().startsWith("features.").optional(),
  params: z.record(z.string(), z.json()).optional(),
});

/** The recipes in the knowledge folders. Needs no embedder, and parses only the files that mention one. */
export function readRecipes(folders: readonly string[], warn: Warn): Recipe[] {
  const markdown = new MarkdownIt();
  const recipes: Recipe[] = [];
  for (const file of listKnowledge(folders, warn)) {
    const bytes = readKnowledgeFile(file, warn);
    if (!bytes?.includes("recipe") || !/(```|~~~) *recipe/.test(bytes.toString("latin1"))) continue;
    const reading = readCells(file.path, bytes);
    if ("problem" in reading) {
      warn(skipped(file.source, reading.problem));
      continue;
    }
    const blocks = reading.cells
      .flatMap((cell) => (cell.kind === "markdown" ? markdown.parse(cell.text, {}) : []))
      .filter(({ type, info }) => type === "fence" && info.trim() === "recipe");
    for (const [at, { content }] of blocks.entries()) {
      try {
        recipes.push(parseRecipe(file.source, content));
      } catch (error) {
        warn(skipped(`recipe ${at + 1} of ${file.source}`, causeOf(error)));
      }
    }
  }
  return recipes;
}

function parseRecipe(source: string, yaml: string): Recipe {
  const { hypothesis, columns, formula, operator, params } = recipeSchema.parse(parseYaml(yaml, { logLevel: "error" }));
  const slots = Object.entries(columns).map(([name, slot]) => ({
    name,
    kind: slot.kind,
    pattern: slot.name === undefined ? undefined : namePattern(slot.name),
  }));
  if (slots.length === 0 || slots.length > MOST_SLOTS) throw new Error(`it needs from 1 to ${MOST_SLOTS} columns`);

  const used = new Set<string>();
  let step: Recipe["step"];
  if (formula && !operator && !params) {
    step = { formula: splitFormula(formula) };
    for (const part of step.formula) if (typeof part !== "string") used.add(part.slot);
  } else if (operator && !formula) {
    step = { operator, params: params ?? {} };
    fillPlaceholders(step.params, (slot) => used.add(slot));
  } else throw new Error("it needs either a formula, or an operator with its params");

  const unknown = [...used].find((name) => !Object.hasOwn(columns, name));
  if (unknown) throw new Error(`it uses "${unknown}", which is not among its columns`);
  const idle = slots.find(({ name }) => !used.has(name));
  if (idle) throw new Error(`it never uses its column "${idle.name}"`);
  return { source, hypothesis, slots, step };
}

/** A copy of `params` in which every string that is exactly `$slot` has been replaced. */
export function fillPlaceholders(params: object, fill: (slot: string) => unknown): Record<string, unknown> {
  return JSON.parse(JSON.stringify(params), (_key, value) =>
    typeof value === "string" && /^\$[a-z]\w*$/i.test(value) ? fill(value.slice(1)) : value,
  );
}

/** Every name that is not being called is a slot. Which functions exist is for the formula's own check to say. */
function splitFormula(formula: string): (string | { slot: string })[] {
  const tokens: Token[] = [];
  try {
    parseJavaScript(formula, { ecmaVersion: 2022, onToken: tokens });
  } catch (error) {
    throw new Error(`its formula is not an expression (${messageOf(error)})`);
  }
  const parts: (string | { slot: string })[] = [];
  let copied = 0;
  for (const [at, { type, start, end }] of tokens.entries()) {
    if (type !== tokTypes.name || tokens[at + 1]?.type === tokTypes.parenL) continue;
    parts.push(formula.slice(copied, start), { slot: formula.slice(start, end) });
    copied = end;
  }
  return [...parts, formula.slice(copied)];
}

/** Whole names in any letter case, with `*` for any text and `|` between alternatives. */
function namePattern(glob: string): RegExp {
  const escaped = glob.replace(/[.+?^${}()[\]\\]/g, "\\$&");
  return new RegExp(`^(?:${escaped.replace(/\*+/g, ".*").replace(/\s*\|\s*/g, "|")})$`, "is");
}

function causeOf(error: unknown): string {
  if (!(error instanceof z.ZodError)) return messageOf(error).replace(/:?\n.*/s, "");
  return error.issues.map(({ path, message }) => [path.join("."), message].filter(Boolean).join(": ")).join("; ");
}
