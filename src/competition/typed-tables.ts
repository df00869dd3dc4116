import { FoldwiseError } from "../run/errors.js";
import { listed } from "../run/lists.js";
import { type TypedColumn, typingSql } from "./columns.js";
import { filledInTest, looksLikeId } from "./detection/roles.js";
import type { MainTables } from "./main-tables.js";
import type { FileReader } from "./reading/file-reader.js";
import { isNumber, typedSql } from "./reading/spellings.js";
import { cellOf } from "./reading/text-table.js";

const FEWEST_ROWS = 10;
const MOST_OUTCOMES = 12;

/** What goes with the labels, and never to a model as a feature. */
export interface Roles {
  labelSql: readonly string[];
  weight: string | undefined;
  fold: string | undefined;
  outcomes: readonly string[];
}

/** The numbers among the columns that only train has: what else happened to a row. */
export async function findOutcomes(tables: MainTables, taken: readonly (string | undefined)[]): Promise<string[]> {
  const { db, train } = tables;
  const outcomes: string[] = [];
  for (const name of train.table.header.filter((each) => !taken.includes(each) && !filledInTest(each, tables))) {
    const [cells, { style }] = [train.sample(name), train.numberSpelling(name)];
    if (
      new Set(cells).size > 1 &&
      cells.every((cell) => isNumber(cell, style)) &&
      !(await looksLikeId(db, train, name))
    )
      outcomes.push(name);
  }
  return outcomes.slice(0, MOST_OUTCOMES);
}

function labelsSelect(file: FileReader, { labelSql, weight, fold, outcomes }: Roles, isExtra: boolean): string {
  const number = (name: string) => typedSql(cellOf(file.table, name), file.numberSpelling(name));
  return [
    ...labelSql.map((sql, index) => `(${sql})::DOUBLE AS target${index}`),
    ...outcomes.map((name, index) => `${number(name)} AS outcome${index}`),
    ...(weight ? [`${isExtra ? `coalesce(${number(weight)}, 1)` : number(weight)} AS weight`] : []),
    ...(fold ? [`${cellOf(file.table, fold)} AS fold`] : []),
    `${isExtra ? "NULL" : "rowid"} AS source`,
  ].join(", ");
}

/**
 * Leaves `train`, `test` and `labels` in the database, and gives their sizes. A row's `source` in `labels` is its row
 * in the train file, or NULL for an outside row; those come last.
 */
export async function writeTypedTables(
  tables: MainTables,
  columns: readonly TypedColumn[],
  roles: Roles,
  warn: (message: string) => void,
) {
  const { db, train, test, extra, hasTest } = tables;
  const labelled = roles.labelSql.map((sql) => `(${sql}) NOT NULL`).join(" AND ");
  const typed = async (file: FileReader, kept: string) => {
    const { select, warnings } = await typingSql(file, columns);
    if (kept !== "false") warnings.forEach(warn);
    return `SELECT ${select} FROM (FROM ${file.table.name} WHERE ${kept})`;
  };
  const count = async () => (await db.numbers("SELECT count(*) FROM labels"))[0] ?? 0;
  const noteUnlabelled = (file: FileReader, kept: number) =>
    kept < file.table.rows &&
    warn(`${file.table.rows - kept} rows of ${file.table.file} have no label and are left out.`);

  await db.run(`CREATE TABLE train AS ${await typed(train, labelled)}`);
  await db.run(`CREATE TABLE test AS ${await typed(test, String(hasTest))}`);
  await db.run(
    `CREATE TABLE labels AS SELECT ${labelsSelect(train, roles, false)} FROM ${train.table.name} WHERE ${labelled}`,
  );
  const own = await count();
  noteUnlabelled(train, own);
  if (own < FEWEST_ROWS) {
    throw new FoldwiseError("TOO_FEW_ROWS", {
      problem: `${train.table.file} has ${own} labelled rows, too few to validate a model on.`,
      remedy: `Give it at least ${FEWEST_ROWS}.`,
    });
  }
  const [unusable = 0, total = 1] = roles.weight
    ? await db.numbers("SELECT count(*) FILTER (weight IS NULL OR weight < 0), sum(weight) FROM labels")
    : [];
  if (unusable > 0 || !(total > 0)) {
    throw new FoldwiseError("WEIGHT_UNFIT", {
      problem: `The weight "${roles.weight}" is ${unusable > 0 ? `blank, negative or no number in ${unusable} rows` : "0 in every row"} of ${train.table.file}.`,
      remedy: "Give every row a weight of 0 or more.",
    });
  }

  const addOutsideRows = async (): Promise<number> => {
    if (!extra) return own;
    const absent = columns
      .filter(({ name, kind }) => kind !== "id" && extra.sample(name).length === 0)
      .map(({ name }) => name);
    if (absent.length > 0) warn(`${extra.table.file} lacks ${listed(absent)}, which count as missing in its rows.`);
    await db.run(`INSERT INTO train BY NAME ${await typed(extra, labelled)}`);
    await db.run(
      `INSERT INTO labels SELECT ${labelsSelect(extra, roles, true)} FROM ${extra.table.name} WHERE ${labelled}`,
    );
    const all = await count();
    if (all === own)
      throw new FoldwiseError("TARGET_NOT_FOUND", {
        problem: `No row of ${extra.table.file} has a label that train knows.`,
        remedy: "Name and spell its target as train does.",
      });
    noteUnlabelled(extra, all - own);
    return all;
  };
  return { rows: { train: own, test: hasTest ? test.table.rows : 0 }, addOutsideRows };
}
