import { combinations, uniq } from "es-toolkit/array";
import { sortBy } from "../../core/lists.js";
import type { TypedColumn } from "../columns.js";
import type { Database } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import { typedSql } from "../reading/spellings.js";
import { cellOf } from "../reading/text-table.js";
import { looseKey, mainKey } from "./join.js";

export interface Key {
  main: TypedColumn;
  side: string;
  /** The side's cells, typed as the main table's are. */
  sql: string;
  isLoose: boolean;
}

export interface KeyChoice {
  keys: Key[];
  /** Whether the side is a lookup: it has one row for each key, but for a few. */
  isUnique: boolean;
  /** Its rows beyond the first of each key. */
  repeats: number;
  matched: { train: number; test: number };
}

const LEAST_MATCHED = 0.02;
/** A lookup may repeat this share of its rows by accident. With more it is a log. */
const MOST_REPEATS = 0.05;

export async function keyAs(main: TypedColumn, side: string, file: FileReader, isLoose: boolean): Promise<Key> {
  const sql = typedSql(cellOf(file.table, side), await file.respell(side, main.spelling));
  return { main, side, sql: isLoose ? looseKey(sql) : sql, isLoose };
}

export async function keyOf(main: TypedColumn, side: string, file: FileReader): Promise<Key> {
  const exact = await keyAs(main, side, file, false);
  if (main.spelling.as !== "string") return exact;
  // 007 finds 7, and a1 finds A1, unless either table has both.
  const tellsApart = (cell: string, from: string) =>
    `(SELECT count(DISTINCT ${cell}) - count(DISTINCT ${looseKey(cell)}) FROM ${from})`;
  const [merged] = await file.db.numbers(
    `SELECT ${tellsApart(exact.sql, file.table.isPacked ? file.table.name : `(SELECT DISTINCT ${cellOf(file.table, side)} FROM ${file.table.name})`)} + ${tellsApart(mainKey(main.name, false), "train main")}`,
  );
  return merged === 0 ? keyAs(main, side, file, true) : exact;
}

/** The side's keys as key0, key1..., and the condition that joins `main` to them as `side`. */
export function keysSql(keys: readonly Key[]): { cells: string; on: string } {
  return {
    cells: keys.map(({ sql }, index) => `${sql} AS key${index}`).join(", "),
    on: keys.map(({ main, isLoose }, index) => `${mainKey(main.name, isLoose)} = side.key${index}`).join(" AND "),
  };
}

/** SQL for whether a row of `main` has a row in `side`, with the WITH clause that makes `side`. */
export function matchSql(file: FileReader, keys: readonly Key[]): { side: string; matches: string } {
  const { cells, on } = keysSql(keys);
  // Typing a cell is dear, so each spelling is typed once.
  const stored = file.table.isPacked ? "cells" : uniq(keys.map(({ side }) => cellOf(file.table, side))).join(", ");
  const spellings = `(SELECT ${stored}, count(*) AS size FROM ${file.table.name} GROUP BY ALL)`;
  return {
    side: `WITH side AS MATERIALIZED (FROM (SELECT ${cells}, size FROM ${spellings}) WHERE COLUMNS(*) NOT NULL)`,
    matches: `EXISTS (FROM side WHERE ${on})`,
  };
}

/** Whether rows repeat only as exact copies of one that describes its key, as when a file was pasted in twice. */
async function repeatsAsCopies({ db, table }: FileReader, keys: readonly Key[], distinct: number): Promise<boolean> {
  if (table.header.length <= keys.length || table.rows > 2 * distinct) return false;
  const [rows] = await db.numbers(`SELECT count(DISTINCT hash(*COLUMNS(*))) FROM ${table.name}`);
  return rows === distinct;
}

export async function measureKeys(db: Database, file: FileReader, keys: Key[]): Promise<KeyChoice> {
  const { side, matches } = matchSql(file, keys);
  const matched = (table: string) => `(SELECT avg((${matches})::INT) FROM ${table} main)`;
  const [rows = 0, distinct = 0, train = 0, test] = await db.numbers(
    `${side} SELECT (SELECT coalesce(sum(size), 0)::DOUBLE FROM side), (SELECT count(*) FROM (SELECT DISTINCT * EXCLUDE (size) FROM side)), ${matched("train")}, ${matched("test")}`,
  );
  const repeats = rows - distinct;
  const isUnique =
    repeats <= Math.max(Number(distinct >= 4), MOST_REPEATS * rows) || (await repeatsAsCopies(file, keys, distinct));
  return { keys, isUnique, repeats, matched: { train, test: test ?? train } };
}

/** The fewest shared columns that pick out one row of the side; failing that, the finest one that groups its rows. */
export async function findKeys(
  db: Database,
  file: FileReader,
  candidates: readonly Pick<Key, "main" | "side">[],
): Promise<KeyChoice | undefined> {
  const singles: KeyChoice[] = [];
  for (const { main, side } of candidates) {
    const choice = await measureKeys(db, file, [await keyOf(main, side, file)]);
    if (choice.matched.train >= LEAST_MATCHED) singles.push(choice);
    if (singles.length === 5) break;
  }
  // A log's own serial numbers match train's ids by accident. If the two were the same, their other keys would agree.
  const byId = singles.find(({ keys }) => keys[0]?.main.kind === "id");
  const other = singles.find((choice) => choice !== byId && choice.matched.train > 0.5);
  if (
    byId &&
    other &&
    (await measureKeys(db, file, [...byId.keys, ...other.keys])).matched.train < 0.9 * byId.matched.train
  )
    singles.splice(singles.indexOf(byId), 1);
  const best = Math.max(...singles.map(({ matched }) => matched.train));
  const isExact = ({ repeats }: KeyChoice) => repeats === 0;
  const lookups = sortBy(singles, ({ matched }) => -matched.train).filter(({ isUnique }) => isUnique);
  for (const set of [2, 3].flatMap((size) => combinations(singles, size))) {
    if (lookups.some(isExact)) break;
    const choice = await measureKeys(
      db,
      file,
      set.flatMap(({ keys }) => keys),
    );
    if (
      choice.isUnique &&
      choice.matched.train >= best / 2 &&
      (lookups.length === 0 || choice.matched.train >= 0.9 * best)
    )
      lookups.push(choice);
  }
  const [lookup] = sortBy(lookups, ({ repeats }) => repeats);
  if (lookup) return lookup;
  return singles.find(({ keys }) => keys[0]?.main.kind !== "datetime") ?? singles[0];
}
