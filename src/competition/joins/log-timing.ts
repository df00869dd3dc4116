import { FoldwiseError } from "../../core/errors.js";
import { percent } from "../../core/format.js";
import { listed, sortBy } from "../../core/lists.js";
import type { TypedColumn } from "../columns.js";
import { requireColumn } from "../detection/roles.js";
import { identifier } from "../reading/database.js";
import { offsetsIn } from "../reading/dates.js";
import type { FileReader } from "../reading/file-reader.js";
import { matchName } from "../reading/names.js";
import { lookupName } from "./join.js";
import type { Field } from "./log-values.js";
import { DAY } from "./measures.js";
import { datesIn } from "./references.js";
import type { JoinRequest } from "./side-tables.js";
import { type Sides, Unused } from "./sides.js";

/** The column that says when a log's events happened. */
interface Moment extends Field {
  filled: number;
  mean: number;
  areDays: boolean;
}

const LEAST_DATED = 0.9;

const noTime = (setting: string, name: string): FoldwiseError =>
  new FoldwiseError("SETTING_INVALID", {
    problem: `"${name}", given as ${setting}, is dropped or holds neither dates nor numbers.`,
    remedy: "Name a column that does, and keep it out of --drop.",
  });

/** The main table's column that an event must come before. */
export function cutoffColumn(
  { columns, rowDate, main }: JoinRequest,
  sides: Sides,
  file: FileReader,
): TypedColumn | undefined {
  const stated = sides.statedOf(file)?.before;
  const name = stated === undefined ? rowDate : stated && requireColumn(stated, main.table, "joins.before");
  const found = columns.find((column) => column.name === name && column.spelling.as !== "string");
  if (stated && !found) throw noTime("joins.before", stated);
  return found;
}

/** Of an event's dates the latest, since only then is all of it known. One with none has that of its largest parent. */
export async function momentOf(
  fields: readonly Field[],
  cutoff: TypedColumn,
  stated: string | undefined,
  from: string,
): Promise<Moment | undefined> {
  const leaf = fields[0]?.file;
  const wanted = stated && leaf ? requireColumn(stated, leaf.table, "joins.time") : cutoff.name;
  const named = fields.find(
    ({ file, column }) => file === leaf && column.spelling.as !== "string" && matchName(column.name, [wanted]),
  );
  if (stated && !named) throw noTime("joins.time", stated);
  const dates = fields.filter(({ column }) => column.kind === "datetime" && cutoff.kind === "datetime");
  const measured = [];
  for (const field of named ? [named] : dates) {
    const { sql, file } = field;
    const [filled = 0, mean = 0, areDays] = await file.db.numbers(
      `SELECT avg((${sql} NOT NULL)::INT), avg(${sql}), bool_and(${sql} % ${DAY} = 0)::INT ${from}`,
    );
    measured.push({ ...field, filled, mean, areDays: field.column.kind === "datetime" && areDays === 1 });
  }
  const latestFirst = sortBy(measured, ({ mean }) => -mean);
  const ownFirst = sortBy(latestFirst, ({ file }) => (file === leaf ? -Infinity : -file.table.rows));
  return ownFirst.find(({ filled }) => filled >= LEAST_DATED) ?? sortBy(measured, ({ filled }) => -filled)[0];
}

/** Test rows may lie a span past the log's end. Every row's history is then held back by as much. */
export async function lagOf(
  { db, validation, rows }: JoinRequest,
  cutoff: TypedColumn,
  { index, delay }: { index: number; delay: number },
  giveaway: string | undefined,
): Promise<number> {
  const { span = 0, gap = 0, timeColumn } = validation;
  if (rows.test === 0 || timeColumn !== cutoff.name) return giveaway ? gap : 0;
  const [beyond = 0] = await db.numbers(
    `SELECT (SELECT max(moment) FROM ${lookupName(index)}) - ${delay} - max(${identifier(cutoff.name)}) FROM train`,
  );
  if (giveaway && (beyond > 0 || validation.group))
    throw new Unused(`it holds "${giveaway}" and reaches past the training cut-off, which could give labels away`);
  return beyond > span / 2 ? 0 : span;
}

/** Why the events that count for a row may not be just those before it. */
export function timingDoubts(
  { main, settings, validation }: JoinRequest,
  leaf: FileReader,
  cutoff: TypedColumn | undefined,
  moment: Moment | undefined,
): string[] {
  const { file } = leaf.table;
  const doubts = [];
  const dropped = datesIn(main).filter((name) => matchName(name, settings.drop ?? []));
  if (!cutoff && dropped.length > 0 && datesIn(leaf).length > 0)
    doubts.push(
      `--drop takes away ${listed(dropped)}, so all events in ${file} count, even those after a row. If that is a leak, keep the date.`,
    );
  if (validation.time && !moment)
    doubts.push(
      `${file} has no dates, so its totals may include what happened after a row. If that is a leak, leave it out with "joins".`,
    );
  if (!cutoff || !moment) return doubts;
  if (moment.filled < 0.99)
    doubts.push(`${percent(1 - moment.filled)} of the rows of ${file} have no ${moment.label}, and are not counted.`);
  const [ours, theirs] = [offsetsOf(main, cutoff), offsetsOf(moment.file, moment.column)];
  if (ours.length > 0 && theirs.length > 0 && !theirs.some((offset) => ours.includes(offset)))
    doubts.push(
      `${moment.label} is written in another time zone than "${cutoff.name}", and they are compared as written. Convert one of them, or events just after a row may count.`,
    );
  return doubts;
}

const offsetsOf = (file: FileReader, { name, source = name }: TypedColumn): number[] =>
  file.table.header.includes(source) ? offsetsIn(file.sample(source)) : [];
