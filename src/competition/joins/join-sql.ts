import { type Database, identifier } from "../reading/database.js";
import { type Join, lookupName, mainKey } from "./join.js";
import { measuresSql } from "./log-sql.js";

/** Adds a join's columns to a typed table, whose rows keep their number and order. */
export function joinSql(table: string, join: Join, index: number): string {
  const { keys, looseKeys = [], asOf, columns, log } = join;
  if (log) return measuresSql(table, join, log, index);
  const matches = keys.map((key, position) => `${mainKey(key, looseKeys.includes(key))} = side.key${position}`);
  if (asOf) matches.push(`main.${identifier(asOf.column)} - ${asOf.lag} > side.moment`);
  const added = columns.map((name, position) => `side.value${position} AS ${identifier(name)}`);
  return `CREATE OR REPLACE TABLE ${table} AS SELECT main.* EXCLUDE (foldwise_row), ${added.join(", ")}
       FROM (SELECT *, rowid AS foldwise_row FROM ${table}) main ${asOf ? "ASOF " : ""}LEFT JOIN ${lookupName(index)} side ON ${matches.join(" AND ")}
       ORDER BY foldwise_row`;
}

export async function applyJoins(db: Database, table: string, joins: readonly Join[]): Promise<void> {
  for (const [index, join] of joins.entries()) await db.run(joinSql(table, join, index));
}
