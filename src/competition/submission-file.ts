import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { stringify } from "csv-stringify/sync";
import { at, listed } from "../run/lists.js";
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

const formatNumber = (value: number): string => String(Number(value.toPrecision(10)));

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
  const grades = classes.map(Number);
  const codeOf = (row: number) => (kind === "ordinal" ? grades.indexOf(value(row)) : value(row));

  if (field.holds === "class") {
    if (metric.takes !== "probabilities") return (row) => (codeOf(row) === field.code ? "1" : "0");
    if (field.code < 0) return () => "0";
    if (kind === "binary") return (row) => formatNumber(field.code === 1 ? value(row) : 1 - value(row));
    return (row) => formatNumber(value(row, field.code));
  }
  if (field.holds === "number") return (row) => formatNumber(value(row));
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

/** Everything that a scorer would refuse: the header, the row count, ids out of order, and the first bad cell of each column. */
export function submissionProblems(records: readonly string[][], format: SubmissionFormat, task: Judged): string[] {
  const [header = [], ...rows] = records;
  const expected = format.fields.map(({ name }) => name);
  if (JSON.stringify(header) !== JSON.stringify(expected))
    return [`The header is ${listed(header)}, but should be ${listed(expected)}.`];
  if (rows.length !== format.order.length)
    return [`It has ${rows.length} rows, but should have ${format.order.length}.`];
  const keys = [...format.keys];
  return format.fields.flatMap((field, position) => {
    const ids = field.holds === "key" ? keys.shift() : undefined;
    for (const [row, cells] of rows.entries()) {
      const cell = cells[position] ?? "";
      const problem =
        field.holds !== "key"
          ? cellProblem(cell, field, task)
          : cell === ids?.[row]
            ? undefined
            : `should be ${JSON.stringify(ids?.[row])}`;
      if (problem) return [`In row ${row + 1}, ${field.name} ${JSON.stringify(cell)} ${problem}.`];
    }
    return [];
  });
}
