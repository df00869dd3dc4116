import { uniq, uniqBy } from "es-toolkit/array";
import { range } from "es-toolkit/math";
import { isTyped, type TypedColumn } from "../competition/columns.js";
import { applyJoins, lookupName } from "../competition/joins/join.js";
import { poolColumn } from "../competition/pooling.js";
import { Database, pathLiteral } from "../competition/reading/database.js";
import type { FileReader } from "../competition/reading/file-reader.js";
import { tidyLevel } from "../competition/reading/levels.js";
import { hasName } from "../competition/reading/names.js";
import { openTable } from "../competition/reading/open-table.js";
import { alignedTo } from "../competition/reading/text-table.js";
import { oddCells, type Reading, readingsOf, typedRows } from "../competition/reading/typed-rows.js";
import type { SavedSchema } from "../competition/saved-schema.js";
import { keySql, keysQuery, readCells, type SubmissionFormat } from "../competition/submission-format.js";
import { FoldwiseError } from "../core/errors.js";
import { at, listed } from "../core/lists.js";
import { lookupFile, type RunFolder } from "../core/run-folder.js";

/** With more levels than this, new ones are a matter of course. */
const FEW_LEVELS = 50;

function requireColumns({ table }: FileReader, columns: readonly TypedColumn[]): void {
  // A file's lists may all be shorter than the longest in train.
  const isThere = (name: string) =>
    hasName(name, table.header) || hasName(name.replace(/\[\d+\]$/, "[1]"), table.header);
  const missing = uniq(columns.map(({ name, source = name }) => source)).filter((name) => !isThere(name));
  if (missing.length === 0) return;
  throw new FoldwiseError("COLUMN_NOT_FOUND", {
    problem: `${table.file} lacks ${listed(missing)}, which the model was trained on.`,
    remedy: "Add what is missing; an empty column counts as unknown values.",
  });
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

/** Types new rows as the run typed its own, and writes them to `parquet` for the runtime. */
export async function prepareRows(
  run: RunFolder,
  path: string,
  schema: SavedSchema,
  parquet: string,
): Promise<{ format: SubmissionFormat; warnings: string[] }> {
  const db = await Database.open();
  try {
    const warnings: string[] = [];
    const own = schema.columns.filter(({ from }) => from === undefined);
    const given = uniqBy(own, ({ name, source = name }) => source);
    const trained = {
      header: given.map(({ name, source = name }) => source),
      spelledHeader: given.map(({ name, source = name, header = source }) => header),
    };
    const { encoding, sheet, pooledBy, fields } = schema;
    const unsplit = own.filter(isTyped).map(({ name }) => name);
    const read = await openTable(db, "rows_text", [path], {
      encoding,
      sheet,
      unsplit,
      warn: (message) => warnings.push(message),
    });
    const file = read.seenAs(alignedTo(read.table, trained));
    const { table } = file;
    const columns = [...own.filter(isTyped), ...(pooledBy ? [poolColumn(pooledBy)] : [])];
    requireColumns(file, columns);
    const readings = await readingsOf(file, columns);
    warnings.push(...(await oddCells(file, readings)), ...readings.flatMap((reading) => unseenLevels(file, reading)));
    await db.run(`CREATE TABLE typed AS ${typedRows(file, readings)}`);
    for (const index of schema.joins.keys()) {
      await db.run(
        `CREATE TABLE ${lookupName(index)} AS FROM read_parquet(${pathLiteral(run.require(lookupFile(index)))}, hive_partitioning = false)`,
      );
    }
    await applyJoins(db, "typed", schema.joins);
    await db.copyToParquet("FROM typed", parquet);

    for (const field of fields) {
      if (field.holds === "key" && field.from && !keySql(table, field))
        warnings.push(`${table.file} has no "${field.from}", so its rows are numbered from 0.`);
    }
    const ids = pooledBy ? await readCells({ db }, table, pooledBy) : undefined;
    const order = ids ? uniqBy(range(table.rows), (row) => ids[row]) : range(table.rows);
    const query = keysQuery(table, fields);
    const keys = (await db.columns<string>(query)).map((cells) => order.map((row) => at(cells, row)));
    return { format: { fields, keys, keySql: query, order }, warnings };
  } finally {
    db.close();
  }
}
