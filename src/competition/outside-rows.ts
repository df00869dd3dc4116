import { FoldwiseError } from "../core/errors.js";
import { listed } from "../core/lists.js";
import type { TypedColumn } from "./columns.js";
import { identifier } from "./reading/database.js";
import type { FileReader } from "./reading/file-reader.js";
import { oddCells, readingsOf, typedRows } from "./reading/typed-rows.js";
import { countLabels, isLabelled, labelRows, type Roles } from "./typed-tables.js";

/** Adds the outside rows to `train` and `labels`, and gives their number. */
export async function addOutsideRows(
  extra: FileReader,
  columns: readonly TypedColumn[],
  roles: Roles,
  hasTwins: boolean,
  warn: (message: string) => void,
): Promise<number> {
  const { db, table } = extra;
  const features = columns.filter(({ kind }) => kind !== "id");
  const isAbsent = ({ name, source = name }: TypedColumn) => extra.sample(source).length === 0;
  const absent = features.filter(isAbsent).map(({ name }) => name);
  if (absent.length > 0) warn(`${table.file} lacks ${listed(absent)}, which count as missing in its rows.`);
  const readings = await readingsOf(extra, columns);
  (await oddCells(extra, readings)).forEach(warn);
  const { rows } = await countLabels(extra, roles, warn);
  if (rows === 0)
    throw new FoldwiseError("TARGET_NOT_FOUND", {
      problem: `No row of ${table.file} has a label that train knows.`,
      remedy: "Name and spell its target as train does.",
    });

  await db.run(`CREATE TABLE outside AS ${typedRows(extra, readings, isLabelled(extra, roles))}`);
  await db.run(`CREATE TABLE outside_labels AS ${labelRows(extra, roles, true)}`);
  const compared = [
    ...features.filter((column) => !isAbsent(column)).map(({ name }) => `cells.${identifier(name)}`),
    ...roles.labels.map((_, index) => `known.target${index}`),
  ];
  const keys = (cells: string, labels: string) =>
    `SELECT known.rowid AS place, hash(${compared.join(", ")}) AS key FROM ${cells} AS cells JOIN ${labels} AS known ON cells.rowid = known.rowid`;
  await db.run(
    `CREATE TABLE copies AS SELECT place FROM (${keys("outside", "outside_labels")}) SEMI JOIN (${keys("train", "labels")}) USING (key)`,
  );
  const [copies = 0, usual = 0] = await db.numbers(
    `SELECT (SELECT count(*) FROM copies), avg((alike > 1)::INT) FROM (SELECT count(*) OVER (PARTITION BY key) AS alike FROM (${keys("train", "labels")}))`,
  );
  // A copy would give a validation row's label away. But where rows are few in kind, some coincide, as train's own do.
  const expected = hasTwins ? 0 : usual * rows;
  const areCopies = copies > expected + 3 * Math.sqrt(expected * (1 - usual));
  const kept = areCopies ? "rowid NOT IN (FROM copies)" : "true";
  await db.run(`INSERT INTO train FROM outside WHERE ${kept} ORDER BY rowid`);
  await db.run(`INSERT INTO labels FROM outside_labels WHERE ${kept} ORDER BY rowid`);
  if (areCopies) warn(`${copies} rows of ${table.file} are copies of training rows, and are left out.`);
  return areCopies ? rows - copies : rows;
}
