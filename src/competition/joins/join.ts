import { z } from "zod";
import { columnSchema } from "../columns.js";
import { identifier } from "../reading/database.js";
import { logSchema } from "./log.js";

/** How a side table's columns reach the main one. No row is ever doubled. */
export const joinSchema = z.object({
  file: z.string(),
  kind: z.enum(["one-to-one", "many-to-one", "one-to-many"]),
  /** Columns of the main table, matching the lookup's key0, key1... */
  keys: z.array(z.string()),
  sideKeys: z.array(z.string()),
  /** Those of `keys` that match whatever their case and leading zeros. */
  looseKeys: z.array(z.string()).optional(),
  /** A row then gets only what came more than `lag` before its own `column`. */
  asOf: z.object({ column: z.string(), lag: z.number() }).optional(),
  /** The lookup's value0, value1... under their new names. */
  columns: z.array(z.string()),
  /** The share of training rows that find a match. */
  matched: z.number(),
  /** How the lookup was made, so that it can be made again from newer files. */
  side: z
    .object({ files: z.array(z.string()), columns: z.array(columnSchema), moment: z.string().optional() })
    .optional(),
  /** In place of `side`, where a key has many rows. Earlier releases stored those already summed. */
  log: logSchema.optional(),
});
export type Join = z.infer<typeof joinSchema>;

export const lookupName = (index: number): string => `lookup_${index}`;

export const looseKey = (cell: string): string => `regexp_replace(lower(${cell}), '^0*(\\d+?)(\\.0)?$', '\\1')`;

/** A key's cell in the table `main`, as the lookup spells it. */
export const mainKey = (name: string, isLoose: boolean): string =>
  isLoose ? looseKey(`main.${identifier(name)}`) : `main.${identifier(name)}`;
