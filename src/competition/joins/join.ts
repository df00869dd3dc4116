import { z } from "zod";
import { columnSchema } from "../columns.js";
import { type Database, identifier } from "../reading/database.js";

/** How a side table's columns reach the main one. Its lookup table has one row for each key, so no row is ever doubled. */
export const joinSchema = z.object({
  file: z.string(),
  kind: z.enum(["one-to-one", "many-to-one", "one-to-many"]),
  /** Columns of the main table, matching the lookup's key0, key1... */
  keys: z.array(z.string()),
  sideKeys: z.array(z.string()),
  /** Those of `keys` that match whatever their case and leading zeros. */
  looseKeys: z.array(z.string()).optional(),
  /** The lookup then has a row for each key and moment, and a row gets the latest that is more than `lag` before it. */
  asOf: z.object({ column: z.string(), lag: z.number() }).optional(),
  /** The lookup's value0, value1... under their new names. */
  columns: z.array(z.string()),
  /** The share of training rows that find a match. */
  matched: z.number(),
  /** How the lookup was made, so that it can be made again from newer files. */
  side: z
    .object({ files: z.array(z.string()), columns: z.array(columnSchema), moment: z.string().optional() })
    .optional(),
});
export type Join = z.infer<typeof joinSchema>;

export const lookupName = (index: number): string => `lookup_${index}`;

export const looseKey = (cell: string): string => `regexp_replace(lower(${cell}), '^0*(\\d+?)(\\.0)?$', '\\1')`;

/** A key's cell in the table `main`, as the lookup spells it. */
export const mainKey = (name: string, isLoose: boolean): string =>
  isLoose ? looseKey(`main.${identifier(name)}`) : `main.${identifier(name)}`;

/** Adds a join's columns to a typed table, whose rows keep their number and order. */
export function joinSql(table: string, { keys, looseKeys = [], asOf, columns }: Join, index: number): string {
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
