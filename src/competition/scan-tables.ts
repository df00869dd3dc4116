import { sum } from "es-toolkit/math";
import { at, listed } from "../core/lists.js";
import { FORMULA_CELL, INJECTION_PHRASE } from "./input-scan.js";
import { literal } from "./reading/database.js";
import type { FileReader } from "./reading/file-reader.js";
import { isPlain } from "./reading/numbers.js";
import { cellsOf } from "./reading/text-table.js";

/** The scan only reports, and prompts are filtered whatever it finds, so it need not hold up a large table. */
const MOST_CELLS = 2_000_000;
/** No formula or phrase is free of all these, and almost every number is. */
const WORTH_A_LOOK = "[=(|<\\[ ]";

const isInjection = (text: string): boolean => new RegExp(INJECTION_PHRASE, "i").test(text);

async function scanTable(file: FileReader): Promise<string[]> {
  const { db, table } = file;
  const rows = `(FROM ${table.name} LIMIT ${Math.ceil(MOST_CELLS / table.header.length)})`;
  // In a column of numbers, any text is counted and named as an odd cell.
  const columns = table.header.filter((name) => !file.sample(name).every(isPlain));
  if (columns.length === 0) return [];
  const cells = `SELECT unnest(${cellsOf(table, columns)}) AS cell, unnest(range(${columns.length})) AS position FROM ${rows}`;
  const [positions = [], formulas = [], injections = []] = await db.columns<number>(
    `SELECT position, count(*) FILTER (regexp_matches(cell, ${literal(FORMULA_CELL)})), count(*) FILTER (regexp_matches(cell, ${literal(INJECTION_PHRASE)}, 'i'))
     FROM (${cells}) WHERE regexp_matches(cell, ${literal(WORTH_A_LOOK)}) GROUP BY 1 ORDER BY 1`,
  );
  const report = (counts: number[], what: string) => {
    const where = listed(
      positions.filter((_, index) => at(counts, index) > 0).map((position) => at(columns, position)),
    );
    return sum(counts) > 0
      ? [
          `${table.file} has ${sum(counts)} cells ${what}, in ${where}. They are treated as plain text, and kept out of prompts.`,
        ]
      : [];
  };
  return [
    ...report(formulas, "that a spreadsheet would run as formulas"),
    ...report(injections, "that read like instructions to an LLM"),
  ];
}

/** A warning for each kind of suspect text in the tables and the description. */
export async function scanInput(files: readonly FileReader[], description: string): Promise<string[]> {
  const warnings: string[] = [];
  for (const file of files) {
    const { table } = file;
    warnings.push(...(await scanTable(file)));
    if (table.header.some(isInjection))
      warnings.push(
        `The header of ${table.file} reads like instructions to an LLM. Those words are kept out of prompts.`,
      );
  }
  if (isInjection(description))
    warnings.push(
      "The description holds what read like instructions to an LLM. Those sentences are kept out of prompts.",
    );
  return warnings;
}
