import { FoldwiseError } from "../../run/errors.js";
import { at, groupBy, sum } from "../../run/lists.js";
import type { Database } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import { isBlank, isNumber, typedSql } from "../reading/spellings.js";
import { cellOf } from "../reading/text-table.js";

export const MOST_CLASSES = 1000;

export interface LabelClass {
  /** The commonest of its spellings. */
  name: string;
  spellings: string[];
  rows: number;
  value: number | null;
}

/** What a target column holds, before the metric says how to read it. */
export interface Labels {
  column: string;
  cell: string;
  /** Undefined when there are more than MOST_CLASSES values. */
  classes: LabelClass[] | undefined;
  /** Defined when every label is a number. */
  numbers: { sql: string; lowest: number } | undefined;
  /** A label that is no number, for messages. */
  word: string | undefined;
}

export const TRUTH = { yes: /^(true|yes|y|t|pos(itive)?)$/i, no: /^(false|no|n|f|neg(ative)?)$/i };

export async function readLabels(db: Database, train: FileReader, column: string): Promise<Labels> {
  const cell = cellOf(train.table, column);
  const spelling = train.numberSpelling(column);
  const sql = typedSql(cell, spelling);
  const counted = `SELECT ${cell} AS label, count(*) AS rows, first(${sql}) AS value FROM ${train.table.name} WHERE ${cell} NOT NULL GROUP BY 1`;
  const [names = [], counts = [], values = []] = await db.columns(
    `${counted} ORDER BY value NOT NULL, rows DESC, label LIMIT ${2 * MOST_CLASSES}`,
  );
  const seen = names.map((name, index) => ({
    name: String(name),
    rows: Number(counts[index]),
    value: values[index] as number | null,
  }));

  const real = seen.filter(({ name }) => !isBlank(name) && !/^[+-]?inf(inity)?$/i.test(name));
  const word = real.find(({ name, value }) => value === null || !isNumber(name, spelling.style))?.name;
  // Among numbers or yes and no, NA is a gap. Among other words it is a class like any other.
  const isCoded = real.some(({ name }) => /^0\d/.test(name));
  const isNumeric = word === undefined && (real.length === seen.length || (real.length > 1 && !isCoded));
  const isYesNo = real.length > 1 && real.every(({ name }) => TRUTH.yes.test(name) || TRUTH.no.test(name));
  const labels = isNumeric || isYesNo ? real : seen;
  const sameClass = ({ name, value }: (typeof seen)[number]) =>
    isNumeric && !isCoded ? value : name.length > 2 || isYesNo ? name.normalize("NFKC").toLowerCase() : name;
  const classes = [...groupBy(labels, sameClass).values()].map((same) => ({
    ...at(same, 0),
    spellings: same.map(({ name }) => name),
    rows: sum(same.map(({ rows }) => rows)),
  }));

  if (classes.length < 2) {
    const content = classes[0] ? `is ${JSON.stringify(classes[0].name)} in every row` : "is empty";
    throw new FoldwiseError("TARGET_CONSTANT", {
      problem: `The target "${column}" ${content} of ${train.table.file}, so there is nothing to learn.`,
      remedy: "Check the file, or pass --target with the column to predict.",
    });
  }
  const lowest = isNumeric ? at(await db.column<number>(`SELECT min(${sql}) FROM ${train.table.name}`), 0) : 0;
  return {
    column,
    cell,
    classes: classes.length > MOST_CLASSES ? undefined : classes,
    numbers: isNumeric ? { sql, lowest } : undefined,
    word: isNumeric ? undefined : (word ?? classes[0]?.name),
  };
}
