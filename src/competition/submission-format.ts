import { uniq } from "es-toolkit/array";
import { range } from "es-toolkit/math";
import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";
import { at, listed } from "../core/lists.js";
import { boundsIn } from "./detection/bounds.js";
import { findCompositeKey } from "./detection/composite-key.js";
import { classNamedBy, type Id, sampleOutputs, type Tables } from "./detection/roles.js";
import { literal } from "./reading/database.js";
import { matchName, spelledName } from "./reading/names.js";
import { cellOf, type TextTable } from "./reading/text-table.js";
import { labelColumns, type Target, type Task } from "./task.js";

const fieldSchema = z.discriminatedUnion("holds", [
  /** Copied from a column of test, or joined from several `parts`; with neither, the row's number counted from `first`. */
  z.object({
    holds: z.literal("key"),
    name: z.string(),
    from: z.string().optional(),
    parts: z.object({ columns: z.array(z.string()), separator: z.string() }).optional(),
    first: z.int().optional(),
  }),
  z.object({ holds: z.enum(["number", "label", "ranked labels"]), name: z.string(), target: z.int() }),
  /** The probability of a class, or 1 and 0 when the metric wants a decision. `code` is -1 for a class that train lacks. */
  z.object({ holds: z.literal("class"), name: z.string(), target: z.int(), code: z.int() }),
  z.object({ holds: z.literal("bound"), name: z.string(), target: z.int(), side: z.enum(["low", "high"]) }),
]);
export const fieldsSchema = z.array(fieldSchema);
export type Field = z.infer<typeof fieldSchema>;

type KeyField = Extract<Field, { holds: "key" }>;

export interface SubmissionFormat {
  fields: Field[];
  /** For each row of the submission, its row in test. */
  order: number[];
  /** The cells of each key field, in the submission's order. */
  keys: string[][];
  /** The query that gave them. */
  keySql: string;
  /** The column of test whose rows have one answer for each value. */
  pooledBy?: string | undefined;
  /** Whether the sample's rows go with test's by their places, for want of an id that both have. */
  isByPosition?: boolean;
}

/** TARGET_low and TARGET_high, where an interval is wanted. */
export const boundFields = ({
  targets,
  interval,
}: {
  targets: readonly { name: string }[];
  interval?: number | undefined;
}): Field[] =>
  (interval ? targets : []).flatMap(({ name }, target) =>
    (["low", "high"] as const).map((side): Field => ({ holds: "bound", name: `${name}_${side}`, target, side })),
  );

/** Undefined where the submission holds no interval. */
function intervalFields(task: Task, outputs: readonly string[], hasSample: boolean): Field[] | undefined {
  if (!hasSample) return task.metric.family === "winkler" ? boundFields(task) : undefined;
  const bounds = task.interval && task.targets.length === 1 && boundsIn(outputs);
  if (!bounds && task.metric.family !== "winkler") return undefined;
  if (!bounds)
    throw new FoldwiseError("SAMPLE_UNFIT", {
      problem: `${task.metric.title} scores a lower and an upper bound, but the sample wants ${listed(outputs)}.`,
      remedy: "Name its two columns lower and upper, or pass another --metric.",
    });
  return outputs.map((name): Field => {
    if (name !== bounds.low && name !== bounds.high) return { holds: "number", name, target: 0 };
    return { holds: "bound", name, target: 0, side: name === bounds.low ? "low" : "high" };
  });
}

function outputFields(task: Task, outputs: readonly string[], sampleFile: string | undefined): Field[] {
  const { targets, metric } = task;
  const only = targets.length === 1 ? targets[0] : undefined;
  const unfit = (problem: string) =>
    new FoldwiseError("SAMPLE_UNFIT", {
      problem,
      remedy: "Pass --target or --metric, or correct the sample submission.",
    });
  const needsClassColumns = (target: Target) => target.kind === "multiclass" && metric.takes === "probabilities";

  if (
    only &&
    only.classes.length > 0 &&
    (outputs.length > 1 || (!sampleFile && (needsClassColumns(only) || only.columns)))
  ) {
    const names = sampleFile ? outputs : (only.columns ?? only.classes);
    const codes = names.map((name) =>
      (only.columns ?? only.classes).indexOf(classNamedBy(name, only.columns ?? only.classes) ?? "\0"),
    );
    const absent = only.classes.filter((_, code) => !codes.includes(code));
    if (absent.length > 0)
      throw unfit(
        `${sampleFile} wants several predictions (${listed(outputs)}), but has none for the classes ${listed(absent)} of "${only.name}".`,
      );
    return names.map((name, index) => ({ holds: "class", name, target: 0, code: at(codes, index) }));
  }
  const targetNames = targets.map(({ name }) => name);
  const names = sampleFile ? outputs : targetNames;
  if (names.length !== targets.length) {
    throw unfit(
      `${sampleFile} wants ${outputs.length} predictions for each row${outputs.length > 0 ? ` (${listed(outputs)})` : ""}, but the ${only ? "target is" : "targets are"} ${listed(targetNames)}.`,
    );
  }
  const byName = names.map((name) => targetNames.indexOf(matchName(name, targetNames) ?? "\0"));
  return names.map((name, position): Field => {
    const index = byName.includes(-1) ? position : at(byName, position);
    const target = at(targets, index);
    if (needsClassColumns(target)) {
      throw unfit(
        `${metric.title} needs a probability for each of the ${target.classes.length} classes of "${target.name}", but the submission has one column for it.`,
      );
    }
    if (target.kind === "regression") return { holds: "number", name, target: index };
    if (metric.takes === "probabilities") return { holds: "class", name, target: index, code: 1 };
    if (metric.takes === "scores") return { holds: "number", name, target: index };
    return { holds: metric.takes === "ranked labels" ? "ranked labels" : "label", name, target: index };
  });
}

export function readCells({ db }: Pick<Tables, "db">, table: TextTable, column: string): Promise<string[]> {
  return db.column<string>(`SELECT coalesce(${cellOf(table, column)}, '') FROM ${table.name} ORDER BY rowid`);
}

/** A key field's cell, as SQL over `table`; undefined when that lacks its columns. */
export function keySql(table: TextTable, field: KeyField): string | undefined {
  const columns = (field.parts?.columns ?? [field.from ?? field.name]).map((name) => matchName(name, table.header));
  if (!columns.every((column) => column !== undefined)) return undefined;
  return columns
    .map((column) => `coalesce(${cellOf(table, column)}, '')`)
    .join(` || ${literal(field.parts?.separator ?? "")} || `);
}

/** A query of every key field for the rows of `table`. One whose columns it lacks gives the rows' numbers. */
export function keysQuery(table: TextTable, fields: readonly Field[], where = "true"): string {
  const keys = fields.flatMap((field) =>
    field.holds === "key" ? [keySql(table, field) ?? `(rowid + ${field.first ?? 0})::VARCHAR`] : [],
  );
  return `SELECT ${keys.join(", ") || "NULL"} FROM ${table.name} WHERE ${where} ORDER BY rowid`;
}

export async function findSubmissionFormat(
  tables: Tables,
  task: Task,
  id: Id,
  /** The columns that name a row where no id does. */
  placing: readonly string[] | undefined,
  warn: (message: string) => void,
): Promise<SubmissionFormat> {
  const test = tables.test.table;
  const sample = tables.sample?.table;
  const outputs = sampleOutputs(tables, labelColumns(task));
  const predicted = intervalFields(task, outputs, sample !== undefined) ?? outputFields(task, outputs, sample?.file);
  const inTestOrder = range(test.rows);
  if (!sample) {
    const isPlaced = placing && (id.inTest === undefined || placing.includes(id.inTest));
    const naming = isPlaced
      ? placing.map((from) => ({ name: spelledName(from, tables.train.table), from }))
      : [{ name: id.name, from: id.inTest }];
    const fields: Field[] = [
      ...naming.map((key): Field => ({ holds: "key", ...key })),
      ...predicted.map((field) => ({ ...field, name: spelledName(field.name, tables.train.table) })),
    ];
    const query = keysQuery(test, fields);
    return { fields, order: inTestOrder, keys: await tables.db.columns<string>(query), keySql: query };
  }

  const fields = sample.header.map((name, position): Field => {
    const from = name === id.name ? id.inTest : matchName(name, test.header);
    return {
      ...(predicted.find((field) => field.name === name) ?? { holds: "key", from }),
      name: at(sample.spelledHeader, position),
    };
  });
  const keys: { ours: string[] | undefined; theirs: string[] }[] = [];
  for (const [position, field] of fields.entries()) {
    if (field.holds !== "key") continue;
    const theirs = await readCells(tables, sample, at(sample.header, position));
    if (field.from === undefined) {
      field.parts = await findCompositeKey(tables, theirs);
      if (!field.parts && /^\d{1,15}$/.test(at(theirs, 0))) field.first = Number(theirs[0]);
    }
    const isInTest = field.from !== undefined || field.parts !== undefined;
    keys.push({ ours: isInTest ? await tables.db.column<string>(keysQuery(test, [field])) : undefined, theirs });
  }
  const paired = keys.flatMap(({ ours, theirs }) => (ours ? [{ ours, theirs }] : []));
  const order = matchRows(paired);
  const isNumbered = fields.some((field) => field.holds === "key" && field.first !== undefined);
  const asInSample = fields.map((field, position) =>
    field.holds === "key" ? { holds: field.holds, name: at(sample.header, position) } : field,
  );
  const theirKeys = { keys: keys.map(({ theirs }) => theirs), keySql: keysQuery(sample, asInSample) };
  if (order && !order.includes(-1) && sample.rows === test.rows) return { fields, order, ...theirKeys };
  if (order && !order.includes(-1) && sample.rows < test.rows && keys.every(({ ours }) => ours)) {
    const distinct = uniq(inTestOrder.map((row) => paired.map(({ ours }) => ours[row]).join("\0"))).length;
    if (distinct < test.rows) {
      if (keys.length === 1 && id.inTest !== undefined) return { fields, order, ...theirKeys, pooledBy: id.inTest };
      throw new FoldwiseError("SAMPLE_MISMATCH", {
        problem: `The keys of ${sample.file} repeat in ${test.file}, which has ${test.rows} rows to its ${sample.rows}.`,
        remedy: "Make one row of each key's rows first, or join the keys into one id column.",
      });
    }
    warn(
      `${sample.file} asks for only ${sample.rows} of the ${test.rows} test rows, so the submission has only those. predictions/test.csv has them all; remove the sample to submit them all.`,
    );
    return { fields, order, ...theirKeys };
  }
  const stranger = order && at(keys, 0).theirs[order.indexOf(-1)];
  const isRespelled =
    order !== undefined &&
    uniq(order).length === 1 &&
    tables.test.sample(id.inTest ?? "").some((cell) => /\D/.test(cell));
  if (sample.rows === test.rows && (!order || isRespelled)) {
    if (keys.length > 0 && !isNumbered)
      warn(`The ids of ${sample.file} are not in ${test.file} as spelled, so their rows are matched by position.`);
    return { fields, order: inTestOrder, isByPosition: true, ...theirKeys };
  }
  throw new FoldwiseError("SAMPLE_MISMATCH", {
    problem:
      stranger === undefined
        ? `${sample.file} has ${sample.rows} rows but ${test.file} has ${test.rows}.`
        : `${sample.file} asks for ${id.name} ${JSON.stringify(stranger)}, which ${test.file} does not have.`,
    remedy: "Use the sample that came with this test file, or remove it to get a submission of id and target.",
  });
}

/** For each row of the sample, the row of test with the same keys, or -1. Repeated keys pair up in order. */
function matchRows(keys: readonly { ours: string[]; theirs: string[] }[]): number[] | undefined {
  const [first] = keys;
  if (!first) return undefined;
  // 007 is 7, unless test has both.
  const unpadded = (cell: string) => cell.replace(/^0*(\d+?)(\.0)?$/, "$1");
  const mayUnpad = keys.map(
    ({ ours }) => !ours.some((cell) => /^0\d/.test(cell)) || new Set(ours.map(unpadded)).size === new Set(ours).size,
  );
  const keyOf = (side: "ours" | "theirs", row: number) =>
    keys.map((key, index) => (mayUnpad[index] ? unpadded(at(key[side], row)) : at(key[side], row))).join("\0");
  const rows = range(first.theirs.length);
  if (rows.every((row) => row < first.ours.length && keyOf("ours", row) === keyOf("theirs", row))) return rows;
  const waiting = new Map<string, number[]>();
  for (const row of range(first.ours.length).reverse()) {
    const key = keyOf("ours", row);
    if (!waiting.get(key)?.push(row)) waiting.set(key, [row]);
  }
  return rows.map((row) => waiting.get(keyOf("theirs", row))?.pop() ?? -1);
}
