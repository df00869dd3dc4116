import { range, sum } from "es-toolkit/math";
import { parseMetric } from "../competition/metrics.js";
import type { SavedSchema } from "../competition/saved-schema.js";
import { type Decisions, renderSubmission } from "../competition/submission-file.js";
import type { SubmissionFormat } from "../competition/submission-format.js";
import { FoldwiseError } from "../core/errors.js";
import { at } from "../core/lists.js";
import type { JobResult } from "../execution/jobs.js";

/** What the user asked to have in the file. */
export interface Wanted {
  proba?: boolean | undefined;
  threshold?: number | undefined;
  explain?: boolean | undefined;
}

/** A header, then a cell for each row of the file. */
export type OutputColumn = string[];

export const wantsProbabilities = ({ proba, threshold }: Wanted): boolean => Boolean(proba) || threshold !== undefined;

export function requireFit({ proba, threshold, explain }: Wanted, { targets, forecast, joins }: SavedSchema): void {
  const refuse = (problem: string, remedy: string) => new FoldwiseError("SETTING_INVALID", { problem, remedy });
  if (explain && forecast?.known.length === 0 && joins.length === 0)
    throw refuse(
      "--explain names columns, but this forecast rests on each series' history alone.",
      "Leave --explain out.",
    );
  const number = targets.find(({ kind }) => kind === "regression");
  if (proba && number)
    throw refuse(`--proba needs classes, but "${number.name}" is predicted as a number.`, "Leave --proba out.");
  if (threshold === undefined) return;
  if (!(threshold >= 0 && threshold <= 1))
    throw refuse("--threshold is not a probability.", "Pass a number from 0 to 1, such as 0.3.");
  const other = targets.find(({ classes }) => classes.length !== 2);
  if (other)
    throw refuse(
      `--threshold needs two classes, but "${other.name}" has ${other.classes.length || "numbers"}.`,
      other === number ? "Leave --threshold out." : "Pass --proba, and cut its columns yourself.",
    );
}

/** Users' text that a spreadsheet would otherwise run. A signed number is safe. */
const asText = (text: string): string => (/^[=+\-@\t\r]/.test(text) && Number.isNaN(Number(text)) ? `'${text}` : text);

function classColumns(
  { fields, keys, order }: SubmissionFormat,
  { targets }: SavedSchema,
  { values, width }: Decisions,
  { proba, threshold }: Wanted,
): OutputColumn[] {
  const ids = fields.filter(({ holds }) => holds === "key").map(({ name }, index) => [name, ...at(keys, index)]);
  const predicted = targets.flatMap(({ name, classes }, index) => {
    const start = sum(targets.slice(0, index).map((earlier) => earlier.classes.length));
    const chances = (code: number) => order.map((row) => at(values, row * width + start + code));
    const each = classes.map((label, code) => [
      targets.length > 1 ? `${name}_${label}` : label,
      ...chances(code).map((chance) => String(Number(chance.toPrecision(10)))),
    ]);
    const called = threshold === undefined ? [] : chances(1).map((chance) => at(classes, Number(chance >= threshold)));
    return [...(proba ? each : []), ...(threshold === undefined ? [] : [[name, ...called]])];
  });
  return [...ids, ...predicted];
}

function reasonColumns(order: readonly number[], reasons: JobResult<"predict">["reasons"]): OutputColumn[] {
  return (reasons?.columns ?? []).flatMap((names, rank) => {
    const effects = at(reasons?.effects ?? [], rank);
    return [
      [`reason_${rank + 1}`, ...order.map((row) => asText(at(names, row)))],
      [`effect_${rank + 1}`, ...order.map((row) => String(Number(at(effects, row).toPrecision(4))))],
    ];
  });
}

export interface Predicted {
  format: SubmissionFormat;
  /** Probabilities where those were wanted, and otherwise what a submission holds. */
  values: Decisions;
  reasons: JobResult<"predict">["reasons"];
  kept: OutputColumn[];
}

/** The ids and predictions, then any reasons, then the columns that were to be kept. */
export function predictionRecords(
  { format, values, reasons, kept }: Predicted,
  schema: SavedSchema,
  wanted: Wanted,
): string[][] {
  const rows = range(format.order.length + 1);
  const transposed = (columns: readonly OutputColumn[]) => rows.map((row) => columns.map((cells) => at(cells, row)));
  const records = wantsProbabilities(wanted)
    ? transposed(classColumns(format, schema, values, wanted))
    : renderSubmission(format, { targets: schema.targets, metric: parseMetric(schema.metric) }, values);
  const header = at(records, 0);
  const ids = format.fields.flatMap((field) => (field.holds === "key" && field.from ? field.name : []));
  const copies = kept
    .filter(([name = ""]) => !ids.includes(name))
    .map(([name = "", ...cells]) => [header.includes(name) ? `${name}_given` : name, ...cells]);
  const more = transposed([...reasonColumns(format.order, reasons), ...copies]);
  return records.map((record, row) => [...record, ...at(more, row)]);
}
