import { join, resolve } from "node:path";
import { uniq, uniqBy } from "es-toolkit/array";
import { range } from "es-toolkit/math";
import { isTyped, lacksColumns, type TypedColumn } from "../competition/columns.js";
import { requireColumn } from "../competition/detection/roles.js";
import { findSideFiles, writeFreshLookup } from "../competition/joins/fresh-lookups.js";
import { lookupName } from "../competition/joins/join.js";
import { applyJoins } from "../competition/joins/join-sql.js";
import { staleCheck } from "../competition/joins/log-sql.js";
import { assumedReading, labelSql } from "../competition/label-reading.js";
import { parseMetric } from "../competition/metrics.js";
import { poolColumn } from "../competition/pooling.js";
import { filledSql } from "../competition/reading/blanks.js";
import { Database, pathLiteral } from "../competition/reading/database.js";
import type { FileReader } from "../competition/reading/file-reader.js";
import { tidyLevel } from "../competition/reading/levels.js";
import { findColumn, hasName, spelledName } from "../competition/reading/names.js";
import { openTable } from "../competition/reading/open-table.js";
import { typedSql } from "../competition/reading/spellings.js";
import { alignedTo, cellOf } from "../competition/reading/text-table.js";
import { oddCells, type Reading, readingsOf, typedRows } from "../competition/reading/typed-rows.js";
import type { SavedSchema } from "../competition/saved-schema.js";
import { forecastFields, forecastFormat } from "../competition/series/forecast-file.js";
import { boundFields, keySql, keysQuery, readCells, type SubmissionFormat } from "../competition/submission-format.js";
import { labelColumns } from "../competition/task.js";
import { scoredLabels } from "../competition/typed-tables.js";
import { at, listed } from "../core/lists.js";
import { lookupFile, type RunFolder } from "../core/run-folder.js";
import { continuationOf } from "./newer-history.js";
import type { OutputColumn } from "./prediction-file.js";

type Warn = (message: string) => void;

/** With more levels than this, new ones are a matter of course. */
const FEW_LEVELS = 50;

function requireColumns({ table }: FileReader, columns: readonly TypedColumn[]): void {
  // A file's lists may all be shorter than the longest in train.
  const isThere = (name: string) =>
    hasName(name, table.header) || hasName(name.replace(/\[\d+\]$/, "[1]"), table.header);
  const missing = uniq(columns.map(({ name, source = name }) => source)).filter((name) => !isThere(name));
  if (missing.length > 0) throw lacksColumns(table.file, missing);
}

function unseenLevels(file: FileReader, { column, spelling }: Reading): string[] {
  if (spelling.as !== "string" || !spelling.levels || spelling.levels.length > FEW_LEVELS) return [];
  const { levels, aliases = [] } = spelling;
  const cells = file.levelSample(column);
  const unseen = cells.filter(
    (cell) => !levels.includes(tidyLevel(cell, spelling)) && !aliases.some(([alias]) => alias === cell),
  );
  if (unseen.length <= cells.length / 2) return [];
  return [
    `Most values of "${column}" in ${file.table.file} (such as ${listed(uniq(unseen), 3)}) were not seen in training, which had ${listed(levels, 5)}. They count as unknown.`,
  ];
}

/** Writes the file's labels, with their weights and queries. False if it has none. */
async function writeLabels(file: FileReader, schema: SavedSchema, parquet: string, warn: Warn): Promise<boolean> {
  const { db, table } = file;
  const named = labelColumns(schema).filter((name) => file.levelSample(name).length > 0);
  if (named.length === 0) return false;
  const labels = schema.labels ?? schema.targets.map(assumedReading);
  const targets = scoredLabels(file, labels, parseMetric(schema.metric));
  const { weight, group, outcomes = [] } = schema;
  const isWeighted = weight !== undefined && file.sample(weight).length > 0;
  if (weight !== undefined && !isWeighted)
    warn(`${table.file} has no "${weight}", so its score weighs all rows alike.`);
  const columns = [
    ...targets.map((sql, index) => `${sql}::DOUBLE AS target${index}`),
    ...(isWeighted ? [`${typedSql(cellOf(table, weight), file.numberSpelling(weight))} AS weight`] : []),
    ...outcomes.map((name, index) => `${typedSql(cellOf(table, name), file.numberSpelling(name))} AS outcome${index}`),
    ...(group === undefined ? [] : [`dense_rank() OVER (ORDER BY ${cellOf(table, group)}) AS query`]),
  ];
  await db.copyToParquet(`SELECT ${columns.join(", ")} FROM ${table.name} ORDER BY rowid`, parquet);
  const filled = named.map((name) => filledSql(cellOf(table, name), "level")).join(" OR ");
  const read = labels.map((label) => labelSql(label, file)).join(", ");
  const [unread = 0] = await db.numbers(
    `SELECT count(*) FROM ${table.name} WHERE (${filled}) AND coalesce(${read}) IS NULL`,
  );
  if (unread > 0)
    warn(`In ${unread} rows of ${table.file}, ${listed(named)} is no label that training had. They are not scored.`);
  return true;
}

async function writeLookups(db: Database, run: RunFolder, schema: SavedSchema, data: string | undefined, warn: Warn) {
  const { joins, encoding, sheet } = schema;
  const fresh = data === undefined ? [] : findSideFiles(resolve(data), joins);
  for (const [index, joined] of joins.entries()) {
    const paths = fresh[index];
    if (paths) {
      await writeFreshLookup(
        db,
        { joined, index, paths, main: schema.columns.filter(isTyped) },
        { encoding, sheet, warn },
      );
      continue;
    }
    if (data !== undefined) warn(`${data} has no ${joined.file}, so that is used as the run saw it.`);
    const stored = pathLiteral(run.require(lookupFile(index)));
    await db.run(`CREATE TABLE ${lookupName(index)} AS FROM read_parquet(${stored}, hive_partitioning = false)`);
  }
}

async function formatOf(
  { db, table }: FileReader,
  { fields, pooledBy }: SavedSchema,
  warn: Warn,
): Promise<SubmissionFormat> {
  for (const field of fields) {
    if (field.holds === "key" && field.from && !keySql(table, field))
      warn(`${table.file} has no "${field.from}", so its rows are numbered from 0.`);
  }
  const ids = pooledBy ? await readCells({ db }, table, pooledBy) : undefined;
  const order = ids ? uniqBy(range(table.rows), (row) => ids[row]) : range(table.rows);
  const query = keysQuery(table, fields);
  const keys = (await db.columns<string>(query)).map((cells) => order.map((row) => at(cells, row)));
  return { fields, keys, keySql: query, order };
}

/** A name may hold a comma itself, or be a list of names. */
function keptNames({ table }: FileReader, keep: readonly string[]): string[] {
  const names = keep.flatMap((given) => (findColumn(given, table) ? given : given.split(",")));
  return uniq(names.map((name) => requireColumn(name.trim(), table, "--keep")));
}

export interface NewRows {
  /** Parquet files, for the runtime. */
  table: string;
  labels: string | undefined;
  history: { table: string; labels: string } | undefined;
  format: SubmissionFormat;
  kept: OutputColumn[];
  warnings: string[];
  /** For a model that cannot find these itself. */
  unseenLevels: string[];
}

/** Types new rows as the run typed its own, and writes them into `folder`. */
export async function prepareRows(
  run: RunFolder,
  schema: SavedSchema,
  request: {
    file: string;
    keep?: readonly string[] | undefined;
    data?: string | undefined;
    horizon?: number | undefined;
  },
  folder: string,
): Promise<NewRows> {
  const db = await Database.open();
  try {
    const warnings: string[] = [];
    const warn = (message: string) => void warnings.push(message);
    const own = schema.columns.filter(({ from }) => from === undefined);
    const given = uniqBy(own, ({ name, source = name }) => source);
    const trained = {
      header: [...given.map(({ name, source = name }) => source), ...labelColumns(schema)],
      spelledHeader: [...given.map(({ name, source = name, header = source }) => header), ...labelColumns(schema)],
    };
    const { encoding, sheet, pooledBy } = schema;
    const unsplit = own.filter(isTyped).map(({ name }) => name);
    const read = await openTable(db, "rows_text", [request.file], { encoding, sheet, unsplit, warn });
    const whole = read.seenAs(alignedTo(read.table, trained));
    const columns = [...own.filter(isTyped), ...(pooledBy ? [poolColumn(pooledBy)] : [])];
    requireColumns(whole, columns);
    const names = keptNames(whole, request.keep ?? []);
    const readings = await readingsOf(whole, columns);
    (await oddCells(whole, readings)).forEach(warn);
    await writeLookups(db, run, schema, request.data, warn);
    const write = async (name: string, rows: FileReader) => {
      await db.run(`CREATE TABLE ${name} AS ${typedRows(rows, readings)}`);
      await applyJoins(db, name, schema.joins);
      for (const check of schema.joins.flatMap((joined, index) => staleCheck(name, joined, index) ?? [])) {
        const [stale = 0] = await db.numbers(check.sql);
        if (stale > 0) warn(`${stale} ${check.message} Pass --data with newer tables.`);
      }
      const [table, labels] = [join(folder, `${name}.parquet`), join(folder, `${name}-labels.parquet`)];
      await db.copyToParquet(`FROM ${name}`, table);
      return { table, labels: (await writeLabels(rows, schema, labels, warn)) ? labels : undefined };
    };
    const continuation = await continuationOf(whole, schema, readings, request.horizon);
    const file = continuation?.rows ?? whole;
    const [rows, history] = [
      await write("typed", file),
      continuation && (await write("history", continuation.history)),
    ];

    const { forecast } = schema;
    const hasBounds = schema.fields.some(({ holds }) => holds === "bound");
    const fields = [...schema.fields, ...(hasBounds ? [] : boundFields(schema))];
    const format =
      forecast && (forecast.isBuilt || continuation?.isBuilt)
        ? await forecastFormat(db, forecast, forecastFields(forecast, schema, whole.table), {
            text: file.table,
            typed: "typed",
          })
        : await formatOf(file, { ...schema, fields }, warn);
    const kept: OutputColumn[] = [];
    for (const name of names) {
      const cells = await readCells({ db }, file.table, name);
      kept.push([spelledName(name, whole.table), ...format.order.map((row) => at(cells, row))]);
    }
    return {
      ...rows,
      history: history?.labels ? { table: history.table, labels: history.labels } : undefined,
      format,
      kept,
      warnings,
      unseenLevels: readings.flatMap((reading) => unseenLevels(file, reading)),
    };
  } finally {
    db.close();
  }
}
