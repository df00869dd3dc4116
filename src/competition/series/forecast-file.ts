import { range } from "es-toolkit/math";
import { type Database, identifier } from "../reading/database.js";
import { spelledName } from "../reading/names.js";
import type { TextTable } from "../reading/text-table.js";
import { boundFields, type Field, keysQuery, type SubmissionFormat } from "../submission-format.js";
import type { Task } from "../task.js";
import { isoSql } from "./frequency.js";
import type { Layout } from "./layout.js";

/** The series' keys, the time and the targets, under the table's own names. */
export function forecastFields(
  { keys, time }: Layout,
  task: Pick<Task, "targets" | "interval">,
  train: TextTable,
): Field[] {
  const targets = task.targets.map(({ name }) => ({ name: spelledName(name, train) }));
  return [
    ...[...keys, time].map((name): Field => ({ holds: "key", name: spelledName(name, train), from: name })),
    ...targets.map(({ name }, target): Field => ({ holds: "number", name, target })),
    ...boundFields({ targets, interval: task.interval }),
  ];
}

/** The layout of forecast.csv for the rows of `text`, which `typed` holds too. Its dates are in ISO form. */
export async function forecastFormat(
  db: Database,
  { time, keys, frequency }: Layout,
  fields: Field[],
  { text, typed }: { text: TextTable; typed: string },
): Promise<SubmissionFormat> {
  const keySql = keysQuery(text, fields);
  const cells = keys.length > 0 ? await db.columns<string>(keysQuery(text, fields.slice(0, keys.length))) : [];
  const times = await db.column<string>(
    `SELECT coalesce(${isoSql(identifier(time), frequency)}, '') FROM ${typed} ORDER BY rowid`,
  );
  return { fields, order: range(text.rows), keys: [...cells, times], keySql };
}
