import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { stringify } from "csv-stringify/sync";
import { range, sum } from "es-toolkit/math";
import { at, listed } from "../core/lists.js";
import type { Field, SubmissionFormat } from "./submission-format.js";
import type { Task } from "./task.js";

/** What the runtime's last step gives: test rows by values, each target owning neighbouring values. */
export interface Decisions {
  values: Float64Array;
  width: number;
}

type Judged = Pick<Task, "targets" | "metric">;

export function readDecisions(file: string, width: number): Decisions {
  return { values: new Float64Array(new Uint8Array(readFileSync(file)).buffer), width };
}

const USUAL_DIGITS = 10;
const PROBABILITY_TOLERANCE = 1e-6;

/**
 * Ten digits leave out rounding noise, but would flatten values that lie close together far from 0, such as times in
 * milliseconds, or probabilities next to 1. Those are written in full. An export does the same in exported/standalone.py.
 */
function numberWriter(valueAt: (row: number) => number, rows: number): (row: number) => string {
  const values = Float64Array.from({ length: rows }, (_, row) => valueAt(row)).sort();
  const [low = 0, high = 0] = [0.25, 0.75].map((share) => values[Math.floor(share * rows)]);
  const isClose = high - low < 1e-4 * Math.abs(high);
  return (row) => {
    const value = valueAt(row);
    const rounded = Number(value.toPrecision(USUAL_DIGITS));
    return String(isClose || rounded === 1 ? value : rounded);
  };
}

function writerOf(
  field: Exclude<Field, { holds: "key" }>,
  task: Judged,
  { values, width }: Decisions,
): (row: number) => string {
  const { metric } = task;
  const { kind, classes } = at(task.targets, field.target);
  const widths = task.targets.map((target) => {
    if (metric.takes === "ranked labels") return Math.min(metric.topK, target.classes.length);
    return metric.takes === "probabilities" && target.kind === "multiclass" ? target.classes.length : 1;
  });
  const start = widths.slice(0, field.target).reduce((a, b) => a + b, 0);
  const value = (row: number, offset = 0) => at(values, row * width + start + offset);
  const rows = values.length / width;
  const grades = classes.map(Number);
  const codeOf = (row: number) => (kind === "ordinal" ? grades.indexOf(value(row)) : value(row));

  if (field.holds === "class") {
    if (metric.takes !== "probabilities") return (row) => (codeOf(row) === field.code ? "1" : "0");
    if (field.code < 0) return () => "0";
    if (kind === "binary") return numberWriter((row) => (field.code === 1 ? value(row) : 1 - value(row)), rows);
    return numberWriter((row) => value(row, field.code), rows);
  }
  if (field.holds === "number") return numberWriter(value, rows);
  // The bounds follow all the targets' values.
  if (field.holds === "bound")
    return numberWriter((row) => value(row, task.targets.length + field.target + Number(field.side === "high")), rows);
  if (field.holds === "label") return (row) => classes[codeOf(row)] ?? "";
  return (row) => Array.from({ length: at(widths, field.target) }, (_, rank) => classes[value(row, rank)]).join(" ");
}

export function renderSubmission(format: SubmissionFormat, task: Judged, decisions: Decisions): string[][] {
  const keys = [...format.keys];
  const columns = format.fields.map((field) => {
    if (field.holds === "key") return keys.shift() ?? [];
    const write = writerOf(field, task, decisions);
    return format.order.map((row) => write(row));
  });
  return [
    format.fields.map(({ name }) => name),
    ...format.order.map((_, row) => columns.map((column) => at(column, row))),
  ];
}

export const toCsv = (records: string[][]): string => stringify(records);
export const fromCsv = (text: string): string[][] => parse(text, { relax_column_count: true });

function cellProblem(cell: string, field: Exclude<Field, { holds: "key" }>, task: Judged): string | undefined {
  const { classes } = at(task.targets, field.target);
  const number = cell.trim() === "" ? Number.NaN : Number(cell);
  if (field.holds === "label") return classes.includes(cell) ? undefined : `is not one of ${listed(classes)}`;
  if (field.holds === "ranked labels") {
    const isKnown = classes.some((name) => name.includes(" "))
      ? classes.some((name) => cell.startsWith(name))
      : cell.split(" ").every((name) => classes.includes(name));
    return isKnown ? undefined : `is not a list of ${listed(classes)}`;
  }
  if (!Number.isFinite(number)) return "is not a finite number";
  if (field.holds === "class" && (number < 0 || number > 1)) return "is not a probability";
  return task.metric.family === "rmsle" && number < 0 ? "is negative, which RMSLE cannot score" : undefined;
}

const idProblem = (cell: string, id: string | undefined): string | undefined =>
  cell === id ? undefined : `should be ${JSON.stringify(id)}`;

function sumProblems(rows: readonly string[][], { fields }: SubmissionFormat, { targets }: Judged): string[] {
  const classes = range(fields.length).filter((position) => fields[position]?.holds === "class");
  if (targets.length > 1 || classes.length < 2) return [];
  const totalOf = (cells: readonly string[]) => sum(classes.map((position) => Number(cells[position])));
  const row = rows.findIndex((cells) => Math.abs(totalOf(cells) - 1) > PROBABILITY_TOLERANCE * classes.length);
  return row < 0 ? [] : [`In row ${row + 1}, the classes' probabilities sum to ${totalOf(at(rows, row))}, not to 1.`];
}

/** Everything that a scorer would refuse: the header, the row count, ids out of order, each column's first bad cell, and probabilities that do not add up. */
export function submissionProblems(records: readonly string[][], format: SubmissionFormat, task: Judged): string[] {
  const [header = [], ...rows] = records;
  const expected = format.fields.map(({ name }) => name);
  if (JSON.stringify(header) !== JSON.stringify(expected))
    return [`The header is ${listed(header)}, but should be ${listed(expected)}.`];
  if (rows.length !== format.order.length)
    return [`It has ${rows.length} rows, but should have ${format.order.length}.`];
  const keys = [...format.keys];
  const problems = format.fields.flatMap((field, position) => {
    const ids = field.holds === "key" ? keys.shift() : undefined;
    for (const [row, cells] of rows.entries()) {
      const cell = cells[position] ?? "";
      const problem = field.holds === "key" ? idProblem(cell, ids?.[row]) : cellProblem(cell, field, task);
      if (problem) return [`In row ${row + 1}, ${field.name} ${JSON.stringify(cell)} ${problem}.`];
    }
    return [];
  });
  return problems.length > 0 ? problems : sumProblems(rows, format, task);
}
