import { type Column, isTyped, type TypedColumn } from "../../competition/columns.js";
import type { Facts } from "../../competition/facts.js";
import { stemOf } from "../../competition/files.js";
import { type Join, lookupName, looseKey } from "../../competition/joins/join.js";
import { joinSql } from "../../competition/joins/join-sql.js";
import { logSql, partName, staleCheck } from "../../competition/joins/log-sql.js";
import { assumedReading, type LabelReading } from "../../competition/label-reading.js";
import { leavesOutZeros } from "../../competition/metrics.js";
import { poolColumn } from "../../competition/pooling.js";
import { BLANK_AMOUNTS } from "../../competition/reading/blanks.js";
import { identifier } from "../../competition/reading/database.js";
import { type Spelling, typedSql } from "../../competition/reading/spellings.js";
import type { SavedSchema } from "../../competition/saved-schema.js";
import type { Recipe } from "../../execution/recipe.js";
import { setupOf } from "../setup.js";

/** The one level of a run that pandas reads as a gap. */
const NONE = "None";
const ANY_NUMBER: Spelling = { as: "number", style: "point" };

/** The shares of a column's rows that are the word None, and that are gaps. */
export function noneAndGaps({ profile }: Facts, name: string): { none: number; gaps: number } {
  const { commonest = [], missingShare = 0 } = profile.columns.find((each) => each.name === name) ?? {};
  return { none: commonest.find(({ value }) => value === NONE)?.share ?? 0, gaps: missingShare };
}

/** As exported/frames.py takes it. */
const readingOf = (header: string, spelling: Spelling) => ({ ...spelling, header, sql: typedSql("cell", spelling) });

function labelOf(reading: LabelReading): object {
  if (reading.as === "one-hot") return { as: reading.as, flags: reading.flags.map(labelOf) };
  return reading.as === "class" ? { ...reading, header: reading.column } : readingOf(reading.column, reading.spelling);
}

/** The columns that a DataFrame must have, each under the name that pandas gives it. */
export function inputsOf({ columns, pooledBy }: SavedSchema): (TypedColumn & { header: string })[] {
  const own = columns.filter(({ from }) => from === undefined);
  const headerOf = (name: string) => {
    const position = own.findIndex((each) => each.name === name);
    const { header = name } = own[position] ?? {};
    const earlier = own.slice(0, Math.max(0, position)).filter((each) => (each.header ?? each.name) === header);
    return earlier.length > 0 ? `${header}.${earlier.length}` : header;
  };
  const typed = [...own.filter(isTyped), ...(pooledBy ? [poolColumn(pooledBy)] : [])];
  return typed.map((column) => ({ ...column, header: headerOf(column.source ?? column.name) }));
}

/** By their names in the table `labels`. Undefined where an earlier release did not record which columns those are. */
function labelsOf({ labels, targets, weight, fold, outcomes = [] }: SavedSchema, { sql }: Recipe): object | undefined {
  if (!labels && sql.some((statement) => / AS (weight|fold|outcome0),/.test(statement))) return undefined;
  return Object.fromEntries([
    ...(labels ?? targets.map(assumedReading)).map((reading, index) => [`target${index}`, labelOf(reading)]),
    ...outcomes.map((name, index) => [`outcome${index}`, readingOf(name, ANY_NUMBER)]),
    ...Object.entries({ weight, fold }).flatMap(([role, name]) => (name ? [[role, readingOf(name, ANY_NUMBER)]] : [])),
  ]);
}

/** The tables that a join is made from, and the SQL that makes its lookup of them. Undefined for a log of an earlier release. */
function freshLookup(
  { file, kind, keys, sideKeys, looseKeys = [], side, log }: Join,
  index: number,
  schema: SavedSchema,
) {
  const tableOf = (name: string, columns: readonly Column[]) => ({
    name: stemOf(name),
    inputs: columns
      .filter(isTyped)
      .map(({ name: own, source = own, spelling }) => ({ name: own, ...readingOf(source, spelling) })),
  });
  if (log) return { tables: log.parts.map((part) => tableOf(part.file, part.columns)), sql: logSql(log, index) };
  if (!side || kind === "one-to-many") return undefined;
  const keyColumns = keys.map(
    (key, place): Column => ({
      name: `foldwise_key${place}`,
      kind: "id",
      source: sideKeys[place],
      spelling: schema.columns.find(({ name }) => name === key)?.spelling,
    }),
  );
  const cells = keys.map(
    (key, place) => `${(looseKeys.includes(key) ? looseKey : String)(`foldwise_key${place}`)} AS key${place}`,
  );
  const values = side.columns.map(({ name }, place) => `${identifier(name)} AS value${place}`);
  const once = `DISTINCT ON (${keys.map((_, place) => `key${place}`).join(", ")})`;
  return {
    tables: [tableOf(file, [...keyColumns, ...side.columns])],
    sql: `CREATE OR REPLACE TABLE ${lookupName(index)} AS SELECT ${once} ${[...cells, ...values].join(", ")} FROM ${partName(0)} ORDER BY rowid; DROP TABLE ${partName(0)}`,
  };
}

export function packageSetup(recipe: Recipe, facts: Facts, schema: SavedSchema, cvScore: number | null): object {
  const { formatVersion, tables, dataset, targets, takes, metric, split, steps, fits, columns } = setupOf(
    recipe,
    facts,
    ({ params }) => params,
  );
  const inputs = inputsOf(schema).map(({ name, header, spelling }) => {
    const { none, gaps } = noneAndGaps(facts, name);
    const isLevel = none > 0 || (spelling.as === "string" && spelling.levels?.includes(NONE));
    return { name, ...readingOf(header, spelling), ...(isLevel && none >= gaps && { noneShare: none + gaps }) };
  });
  const added = new Set(schema.joins.flatMap((join) => join.columns));
  const joins = schema.joins.map((join, index) => ({
    file: join.file,
    keys: join.keys,
    columns: join.columns,
    reads: [...join.keys, ...(join.asOf ? [join.asOf.column] : [])].filter((name) => !added.has(name)),
    stale: staleCheck("typed", join, index),
    fresh: freshLookup(join, index, schema),
    sql: joinSql("typed", join, index),
  }));
  return {
    ...{ formatVersion, tables, dataset, targets, takes, metric, steps, fits, columns, inputs, joins, cvScore },
    split: { ...split, stored: null },
    labels: labelsOf(schema, recipe) ?? null,
    knownColumns: schema.forecast?.known ?? [],
    leavesOutZeros: leavesOutZeros(facts.task.metric),
    rolesSql: recipe.sql.findLast((statement) => statement.startsWith("CREATE TABLE roles")),
    blanks: ["", ...BLANK_AMOUNTS],
  };
}
