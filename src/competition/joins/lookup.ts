import { type TypedColumn, typingSql } from "../columns.js";
import { type Database, identifier } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import type { Key } from "./keys.js";

export interface Value extends Pick<TypedColumn, "name" | "kind" | "spelling"> {
  sql: string;
}

const MOST_SUMMARISED = 25;
const amount = (name: string, sql: string): Value => ({
  name,
  sql: `(${sql})::DOUBLE`,
  kind: "number",
  spelling: { as: "number", style: "plain" },
});

/** `over` turns each aggregate into a running one. */
function summaries(subject: string, columns: readonly TypedColumn[], over: string): Value[] {
  const values = columns.slice(0, MOST_SUMMARISED).flatMap((column): Value[] => {
    const [cell, label] = [identifier(column.name), `${subject}.${column.name}`];
    if (column.kind === "number")
      return ["avg", "sum", "min", "max"].map((stat) => amount(`${stat}(${label})`, `${stat}(${cell}) ${over}`));
    if (column.kind === "datetime")
      return ["min", "max"].map((stat) => ({ ...column, name: `${stat}(${label})`, sql: `${stat}(${cell}) ${over}` }));
    return column.kind === "category" ? [amount(`distinct(${label})`, `count(DISTINCT ${cell}) ${over}`)] : [];
  });
  return [amount(`rows(${subject})`, `count(*) ${over}`), ...values];
}

export interface LookupRequest {
  name: string;
  subject: string;
  file: FileReader;
  keys: readonly Key[];
  columns: readonly TypedColumn[];
  isUnique: boolean;
  /** A column of dates by which to keep running totals. */
  moment: string | undefined;
}

/** Makes a table of key0.., value0.. with one row for each key, or for each key and moment. */
export async function writeLookup(
  db: Database,
  { name, subject, file, keys, columns, isUnique, moment }: LookupRequest,
): Promise<Value[]> {
  const keyNames = keys.map((_, index) => `foldwise_key${index}`);
  const typed = [
    ...keys.map(({ sql }, index) => `${sql} AS ${keyNames[index]}`),
    ...(columns.length > 0 ? [(await typingSql(file, columns)).select] : []),
  ];
  const over = moment === undefined ? "" : `OVER (PARTITION BY ${keyNames.join(", ")} ORDER BY ${identifier(moment)})`;
  const values = isUnique
    ? columns.map((column) => ({ ...column, sql: identifier(column.name) }))
    : summaries(subject, columns, over);
  const select = [
    ...keyNames.map((key, index) => `${key} AS key${index}`),
    ...(moment === undefined ? [] : [`${identifier(moment)} AS moment`]),
    ...values.map(({ sql }, index) => `${sql} AS value${index}`),
  ];
  const once = moment === undefined ? "" : `DISTINCT ON (${keyNames.join(", ")}, ${identifier(moment)})`;
  const grouping = isUnique || moment !== undefined ? "" : `GROUP BY ${keyNames.join(", ")}`;
  await db.run(
    `CREATE TABLE ${name} AS SELECT ${once} ${select.join(", ")} FROM (SELECT ${typed.join(", ")} FROM ${file.table.name}) ${grouping}`,
  );
  return values;
}
