import { uniq } from "es-toolkit/array";
import { share, sortBy } from "../../core/lists.js";
import { stemOf } from "../files.js";
import { isDate } from "../reading/dates.js";
import type { FileReader } from "../reading/file-reader.js";
import { matchName } from "../reading/names.js";
import { isNumber } from "../reading/numbers.js";
import { cellOf, withColumns } from "../reading/text-table.js";
import { looseKey } from "./join.js";

/** A column of one table that holds the keys of another's rows. */
export interface Reference {
  child: FileReader;
  column: string;
  parent: FileReader;
  key: string;
  isByValues: boolean;
}

const MOST_COLUMNS = 12;
const FEWEST_SHARED = { words: 10, numbers: 20 };

const isWhole = (cell: string): boolean => /^\d+(\.0)?$/.test(cell);
const holdsWholes = (file: FileReader, column: string): boolean => file.sample(column).every(isWhole);

/** Those of whole numbers or of short words. */
function keyLikeColumns(file: FileReader): string[] {
  const isWord = (cell: string) => cell.length <= 40 && !isNumber(cell) && !isDate(cell);
  const isKeyLike = (cells: string[]) =>
    cells.length > 0 && share(cells.slice(0, 100), (cell) => isWhole(cell) || isWord(cell)) === 1;
  return file.table.header.filter((name) => isKeyLike(file.sample(name)));
}

/** The names that a table's column may have in another: `user_id` for the `id` of users.csv. */
export function foreignNames({ table }: FileReader, column: string): string[] {
  const stem = stemOf(table.file);
  const entities = [stem, stem.replace(/e?s$/i, ""), stem.replace(/s$/i, ""), stem.replace(/ies$/i, "y")];
  return uniq(entities).map((entity) => `${entity} ${column}`);
}

export const foreignColumn = (parent: FileReader, key: string, child: FileReader): string | undefined =>
  foreignNames(parent, key)
    .map((name) => matchName(name, child.table.header))
    .find(Boolean);

const isUniqueInSample = (file: FileReader, column: string): boolean =>
  uniq(file.sample(column)).length >= 0.95 * file.sample(column).length;

export async function isUnique({ db, table }: FileReader, column: string): Promise<boolean> {
  const [distinct = 0] = await db.numbers(`SELECT count(DISTINCT ${cellOf(table, column)}) FROM ${table.name}`);
  return distinct >= 0.99 * table.rows;
}

export const datesIn = (file: FileReader): string[] =>
  file.table.header.filter((name) => share(file.sample(name).slice(0, 100), isDate) > 0.9);

/** Where only some of another table's rows have a dated row in `file`, as payments have a refund, that is an event of its own. */
export async function isSequel(file: FileReader, other: FileReader, column: string): Promise<boolean> {
  const isFewer = file.table.rows < 0.99 * other.table.rows;
  return isFewer && datesIn(file).length > 0 && datesIn(other).length > 0 && (await isUnique(other, column));
}

async function overlap(one: FileReader, ours: string, other: FileReader, theirs: string) {
  const values = ({ table }: FileReader, column: string) =>
    `(SELECT DISTINCT ${looseKey("cell")} AS key FROM (SELECT DISTINCT ${cellOf(table, column)} AS cell FROM ${table.name}) WHERE cell NOT NULL)`;
  const [first = 0, second = 0, shared = 0, reach = 0] = await one.db.numbers(
    `SELECT count(a.key), count(b.key), count(a.key || b.key), max(try_cast(a.key AS DOUBLE)) / max(try_cast(b.key AS DOUBLE))
     FROM ${values(one, ours)} a FULL JOIN ${values(other, theirs)} b ON a.key = b.key`,
  );
  return { fewer: Math.min(first, second), more: Math.max(first, second), shared, reach };
}

/** How surely two columns hold the same keys, going by their values alone; 0 for not. */
async function likeness(one: FileReader, ours: string, other: FileReader, theirs: string): Promise<number> {
  const areWholes = holdsWholes(one, ours);
  const fewest = areWholes ? FEWEST_SHARED.numbers : FEWEST_SHARED.words;
  const isVaried = (file: FileReader, column: string) => uniq(file.sample(column)).length >= fewest;
  if (areWholes !== holdsWholes(other, theirs) || !isVaried(one, ours) || !isVaried(other, theirs)) return 0;
  const { fewer, more, shared, reach } = await overlap(one, ours, other, theirs);
  if (!areWholes) return shared >= Math.max(fewest, fewer / 2) ? shared / more : 0;
  // Any two runs of small numbers overlap, so these must all but coincide.
  const least =
    isUniqueInSample(one, ours) &&
    isUniqueInSample(other, theirs) &&
    one.table.rows <= fewer &&
    other.table.rows <= more
      ? 1
      : 0.5;
  return shared >= Math.max(0.98 * fewer, least * more) && Math.abs(Math.log(reach)) < 0.05 ? shared / more : 0;
}

/** Among some columns of one table, the one whose values are most surely those of a column of another. */
export async function matchByValues(one: FileReader, columns: readonly string[], other: FileReader) {
  const found = [];
  const theirColumns = keyLikeColumns(other).slice(0, MOST_COLUMNS);
  for (const ours of keyLikeColumns(one)
    .filter((name) => columns.includes(name))
    .slice(0, MOST_COLUMNS)) {
    for (const theirs of theirColumns) found.push({ ours, theirs, likeness: await likeness(one, ours, other, theirs) });
  }
  return sortBy(found, (each) => -each.likeness).find((each) => each.likeness > 0);
}

/** The columns that could be the key of a table's rows. */
export async function ownKeys(file: FileReader): Promise<string[]> {
  const keys = [];
  for (const name of keyLikeColumns(file)
    .filter((each) => isUniqueInSample(file, each))
    .slice(0, 3))
    if (await isUnique(file, name)) keys.push(name);
  return keys;
}

export async function referenceByName(
  child: FileReader,
  parent: FileReader,
  keys: readonly string[],
): Promise<Reference | undefined> {
  for (const key of keys) {
    const same = matchName(key, child.table.header);
    // Two tables' own ids, or their names, are not each other's.
    const isOwn = same !== undefined && isUniqueInSample(child, same) && !/.id$/i.test(key);
    const column = foreignColumn(parent, key, child) ?? (isOwn ? undefined : same);
    if (column === undefined || (await isSequel(parent, child, column))) continue;
    const { fewer, shared } = await overlap(child, column, parent, key);
    // Where the key is named for the child, it is the parent that refers to it.
    const isReversed = foreignNames(child, "id").some((name) => matchName(name, [key]));
    if (shared >= fewer / 2 && !isReversed) return { child, column, parent, key, isByValues: false };
  }
  return undefined;
}

export async function referenceByValues(
  child: FileReader,
  parent: FileReader,
  keys: readonly string[],
  taken: readonly string[],
): Promise<Reference | undefined> {
  const free = child.table.header.filter((name) => !taken.includes(name));
  const found = await matchByValues(parent, keys, child.seenAs(withColumns(child.table, free)));
  return found && { child, column: found.theirs, parent, key: found.ours, isByValues: true };
}
