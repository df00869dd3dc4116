import { uniq } from "es-toolkit/array";
import type { FileReader } from "../reading/file-reader.js";
import { positionOf } from "../reading/names.js";
import { cellOf } from "../reading/text-table.js";

export const isUnnamed = ({ table }: FileReader, column: string): boolean =>
  /^(unnamed: ?\d+(\.\d+)?|__index_level_\d+__|\.{3}\d+)?$/i.test(
    table.spelledHeader[positionOf(column, table.header)] ?? "x",
  );

function areDistinctWholes(file: FileReader, column: string): boolean {
  const cells = file.sample(column);
  return cells.length > 0 && cells.every((cell) => /^\d+$/.test(cell)) && uniq(cells).length === cells.length;
}

async function countsRows({ db, table }: FileReader, column: string): Promise<boolean> {
  const step = `try_cast(${cellOf(table, column)} AS BIGINT) - rowid`;
  const [counts] = await db.numbers(
    `SELECT (min(${step}) = max(${step}) AND min(${step}) IN (0, 1))::INT FROM ${table.name}`,
  );
  return counts === 1;
}

/** The columns that only number the rows: the index that pandas or R wrote, or a count that starts again in test. */
export async function findRowCounters(train: FileReader, test: FileReader | undefined): Promise<string[]> {
  const counters: string[] = [];
  for (const name of train.table.header) {
    // Frames that were put end to end repeat their index.
    const isIndex =
      isUnnamed(train, name) &&
      train.sample(name).every((cell) => /^\d+$/.test(cell)) &&
      uniq(train.sample(name)).length > train.sample(name).length / 4;
    const mayCount =
      !isIndex && test !== undefined && areDistinctWholes(train, name) && /^[01]$/.test(train.sample(name)[0] ?? "");
    if (isIndex || (mayCount && (await countsRows(train, name)) && (await countsRows(test, name)))) counters.push(name);
  }
  return counters;
}
