import { FoldwiseError } from "../core/errors.js";
import { at, listed } from "../core/lists.js";
import type { TypedColumn } from "./columns.js";
import { filledInTest, looksLikeId } from "./detection/roles.js";
import { type LabelReading, labelSql } from "./label-reading.js";
import type { MainTables } from "./main-tables.js";
import { leavesOutZeros, type Metric } from "./metrics.js";
import { isBulk } from "./reading/blanks.js";
import { together } from "./reading/database.js";
import type { FileReader } from "./reading/file-reader.js";
import { isNumber } from "./reading/numbers.js";
import { typedSql } from "./reading/spellings.js";
import { cellOf } from "./reading/text-table.js";
import { oddCells, type Reading, readingsOf, typedRows, withGaps } from "./reading/typed-rows.js";
import type { Task } from "./task.js";

const FEWEST_ROWS = 10;
const MOST_OUTCOMES = 12;

/** What goes with the labels, and never to a model as a feature. */
export interface Roles {
  task: Task;
  labels: readonly LabelReading[];
  weight: string | undefined;
  fold: string | undefined;
  outcomes: readonly string[];
}

type Warn = (message: string) => void;

/** The numbers among the columns that only train has: what else happened to a row. */
export async function findOutcomes(tables: MainTables, taken: readonly (string | undefined)[]): Promise<string[]> {
  const { train } = tables;
  const outcomes: string[] = [];
  for (const name of train.table.header.filter((each) => !taken.includes(each) && !filledInTest(each, tables))) {
    const cells = train.sample(name);
    if (new Set(cells).size > 1 && isBulk(cells, isNumber) && !(await looksLikeId(train, name))) outcomes.push(name);
    if (outcomes.length === MOST_OUTCOMES) break;
  }
  return outcomes;
}

/** A label that the metric leaves out must not shape the fit either. */
export function scoredLabels(file: FileReader, labels: readonly LabelReading[], metric: Metric): string[] {
  const read = labels.map((label) => labelSql(label, file));
  return read.map((sql) => (leavesOutZeros(metric) ? `nullif(${sql}, 0)` : `(${sql})`));
}

export const isLabelled = (file: FileReader, roles: Roles): string =>
  `coalesce(${scoredLabels(file, roles.labels, roles.task.metric).join(", ")}) NOT NULL`;

export function labelRows(file: FileReader, roles: Roles, isExtra: boolean): string {
  const { weight, fold, outcomes } = roles;
  const number = (name: string) => typedSql(cellOf(file.table, name), file.numberSpelling(name));
  // An outside row with no weight counts as much as one of train's does on average.
  const weightOf = (name: string) =>
    isExtra ? `coalesce(${number(name)}, (SELECT round(avg(weight), 12) FROM labels))` : number(name);
  const columns = [
    ...scoredLabels(file, roles.labels, roles.task.metric).map((sql, index) => `${sql}::DOUBLE AS target${index}`),
    ...outcomes.map((name, index) => `${number(name)} AS outcome${index}`),
    ...(weight ? [`${weightOf(weight)} AS weight`] : []),
    ...(fold ? [`${cellOf(file.table, fold)} AS fold`] : []),
    `${isExtra ? "NULL" : "rowid"} AS source`,
  ];
  return `SELECT ${columns.join(", ")} FROM ${file.table.name} WHERE ${isLabelled(file, roles)}`;
}

/** Says which labels are missing or left out. Gives the number of rows that have one, and of each target's. */
export async function countLabels(
  file: FileReader,
  roles: Roles,
  warn: Warn,
): Promise<{ rows: number; ofEach: number[] }> {
  const { db, table } = file;
  const { metric, targets } = roles.task;
  const read = roles.labels.map((label) => labelSql(label, file));
  const [rows = 0, filled = 0, ...ofEach] = await db.numbers(
    `SELECT count(*) FILTER (${isLabelled(file, roles)}), count(coalesce(${read.join(", ")})), ${scoredLabels(
      file,
      roles.labels,
      metric,
    )
      .map((sql) => `count(${sql})`)
      .join(", ")} FROM ${table.name}`,
  );
  if (filled < table.rows) warn(`${table.rows - filled} rows of ${table.file} have no label and are left out.`);
  if (rows < filled)
    warn(
      `${filled - rows} rows of ${table.file} have a label of 0, which ${metric.title} cannot score. They are left out of the fit too.`,
    );
  const partial = targets.filter((_, index) => at(ofEach, index) < rows).map(({ name }) => name);
  if (partial.length > 0)
    warn(
      `Some rows of ${table.file} have no usable label for ${listed(partial)}. Each target learns from, and is scored on, its own labelled rows.`,
    );
  return { rows, ofEach };
}

/**
 * Leaves `train`, `test` and `labels` in the database, and gives their sizes. A row's `source` in `labels` is its row
 * in the train file, or NULL for an outside row; those come last.
 */
export async function writeTypedTables(
  { db, train, test, hasTest }: MainTables,
  columns: readonly TypedColumn[],
  roles: Roles,
  warn: Warn,
): Promise<{ train: number; test: number }> {
  const [ofTrain, ofTest] = [await readingsOf(train, columns), await readingsOf(test, columns)];
  const { rows, ofEach } = await countLabels(train, roles, warn);
  const fewest = Math.min(...ofEach);
  if (fewest < FEWEST_ROWS) {
    const whose = fewest < rows ? ` of "${at(roles.task.targets, ofEach.indexOf(fewest)).name}"` : "";
    throw new FoldwiseError("TOO_FEW_ROWS", {
      problem: `${train.table.file} has ${fewest} labelled rows${whose}, too few to validate a model on.`,
      remedy: `Give it at least ${FEWEST_ROWS}.`,
    });
  }
  const write = async (name: string, file: FileReader, readings: readonly Reading[], where: string) => {
    await db.run(`CREATE OR REPLACE TABLE ${name} AS ${typedRows(file, readings, where)}`);
    return oddCells(file, await withGaps(db, name, readings));
  };
  const odd = await together(
    write("train", train, ofTrain, isLabelled(train, roles)),
    write("test", test, ofTest, String(hasTest)),
  );
  odd.flat().forEach(warn);
  await db.run(`CREATE OR REPLACE TABLE labels AS ${labelRows(train, roles, false)}`);

  const [unusable = 0, total = 1] = roles.weight
    ? await db.numbers("SELECT count(*) FILTER (weight IS NULL OR weight < 0), sum(weight) FROM labels")
    : [];
  if (unusable > 0 || !(total > 0)) {
    throw new FoldwiseError("WEIGHT_UNFIT", {
      problem: `The weight "${roles.weight}" is ${unusable > 0 ? `blank, negative or no number in ${unusable} rows` : "0 in every row"} of ${train.table.file}.`,
      remedy: "Give every row a weight of 0 or more.",
    });
  }
  return { train: rows, test: hasTest ? test.table.rows : 0 };
}
