import type { TypedColumn } from "../columns.js";
import { type Database, identifier } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import { readingsOf, typedRows } from "../reading/typed-rows.js";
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

/** Only for the runs of earlier releases, whose logs were summed like this. `over` turns each aggregate into a running one. */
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

/** Makes a table of key0.., value0.. with one row for each key, or for each key and moment. Of a lookup's repeated rows, the first stands. */
export async function writeLookup(
  db: Database,
  { name, subject, file, keys, columns, isUnique, moment }: LookupRequest,
): Promise<Value[]> {
  const keyNames = keys.map((_, index) => `foldwise_key${index}`);
  const keyCells = keys.map(({ sql }, index) => `${sql} AS ${keyNames[index]}`);
  const own = `(SELECT rowid AS foldwise_row, ${keyCells.join(", ")} FROM ${file.table.name})`;
  const rows =
    columns.length > 0 ? `${own} POSITIONAL JOIN (${typedRows(file, await readingsOf(file, columns))})` : own;
  const over = moment === undefined ? "" : `OVER (PARTITION BY ${keyNames.join(", ")} ORDER BY ${identifier(moment)})`;
  const values = isUnique
    ? columns.map((column) => ({ ...column, sql: identifier(column.name) }))
    : summaries(subject, columns, over);
  const select = [
    ...keyNames.map((key, index) => `${key} AS key${index}`),
    ...(moment === undefined ? [] : [`${identifier(moment)} AS moment`]),
    ...values.map(({ sql }, index) => `${sql} AS value${index}`),
  ];
  const key = [...keyNames, ...(moment === undefined ? [] : [identifier(moment)])].join(", ");
  const [once, grouping] =
    isUnique || moment !== undefined ? [`DISTINCT ON (${key})`, "ORDER BY foldwise_row"] : ["", `GROUP BY ${key}`];
  await db.run(`CREATE TABLE ${name} AS SELECT ${once} ${select.join(", ")} FROM ${rows} ${grouping}`);
  return values;
}
