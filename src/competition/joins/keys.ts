import { combinations, sortBy } from "../../run/lists.js";
import { respell, type TypedColumn } from "../columns.js";
import { stemOf } from "../files.js";
import { type Database, identifier } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import { typedSql } from "../reading/spellings.js";
import { cellOf, matchName } from "../reading/text-table.js";

export interface Key {
  main: TypedColumn;
  side: string;
  /** The side's cells, typed as the main table's are. */
  sql: string;
}

export interface KeyChoice {
  keys: Key[];
  isUnique: boolean;
  matched: { train: number; test: number };
}

const LEAST_MATCHED = 0.02;

export async function keyOf(main: TypedColumn, side: string, file: FileReader): Promise<Key> {
  return { main, side, sql: typedSql(cellOf(file.table, side), await respell(file, side, main.spelling)) };
}

/** The side's name for a main column: the same, or in users.csv a plain `id` for `user_id`. */
export function sideNameOf(name: string, file: FileReader): string | undefined {
  const stem = stemOf(file.table.file);
  const same = matchName(name, file.table.header);
  return (
    same ??
    file.table.header.find((side) =>
      [stem, stem.replace(/e?s$/i, ""), stem.replace(/s$/i, "")].some((entity) =>
        matchName(name, [`${entity} ${side}`]),
      ),
    )
  );
}

export async function measureKeys(db: Database, file: FileReader, keys: Key[]): Promise<KeyChoice> {
  const side = `(SELECT ${keys.map(({ sql }, index) => `${sql} AS key${index}`).join(", ")} FROM ${file.table.name})`;
  const on = keys.map(({ main }, index) => `main.${identifier(main.name)} = side.key${index}`).join(" AND ");
  const matched = (table: string) => `(SELECT avg((EXISTS (FROM side WHERE ${on}))::INT) FROM ${table} main)`;
  const [repeats = 0, train = 0, test] = await db.numbers(
    `WITH side AS MATERIALIZED (FROM ${side} WHERE COLUMNS(*) NOT NULL)
     SELECT (SELECT count(*) FROM side) - (SELECT count(*) FROM (SELECT DISTINCT * FROM side)), ${matched("train")}, ${matched("test")}`,
  );
  return { keys, isUnique: repeats === 0, matched: { train, test: test ?? train } };
}

/** The fewest shared columns that pick out one row of the side; failing that, the finest one that groups its rows. */
export async function findKeys(
  db: Database,
  file: FileReader,
  candidates: readonly TypedColumn[],
): Promise<KeyChoice | undefined> {
  const singles: KeyChoice[] = [];
  for (const main of candidates) {
    const side = sideNameOf(main.name, file);
    const choice = side === undefined ? undefined : await measureKeys(db, file, [await keyOf(main, side, file)]);
    if (choice && choice.matched.train >= LEAST_MATCHED) singles.push(choice);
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
  const isGood = ({ isUnique, matched }: KeyChoice, least: number) => isUnique && matched.train >= least;
  const alone = sortBy(singles, ({ matched }) => -matched.train).find((choice) => isGood(choice, LEAST_MATCHED));
  if (alone) return alone;
  for (const set of [2, 3].flatMap((size) => combinations(singles, size))) {
    const choice = await measureKeys(
      db,
      file,
      set.flatMap(({ keys }) => keys),
    );
    if (isGood(choice, best / 2)) return choice;
  }
  return singles.find(({ keys }) => keys[0]?.main.kind !== "datetime") ?? singles[0];
}
