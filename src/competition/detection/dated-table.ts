import { FoldwiseError } from "../../core/errors.js";
import { listed } from "../../core/lists.js";
import type { Column } from "../columns.js";
import { identifier } from "../reading/database.js";
import { AS_WRITTEN } from "../reading/levels.js";
import { findEntity } from "./entity.js";
import { type Finding, guessed, known } from "./finding.js";
import type { RowDate } from "./row-date.js";
import type { Evidence, Validation } from "./validation.js";

const FEWEST_ROWS = 50;
/** With no more dates than this, each is a period of its own. */
const MOST_SNAPSHOTS = 24;
const PERIOD_SHARE = 0.15;
const DAY = 86_400;
const UNITS: Record<string, number> = { h: 3600, d: DAY, w: 7 * DAY, mo: 30 * DAY, y: 365 * DAY };

/** The split of a table that has no test set, where a date says when its rows happened. */
export async function byRowDate(
  { db, rows }: Evidence,
  date: RowDate | undefined,
): Promise<Finding<Validation> | undefined> {
  if (!date || date.distinct < 2 || rows.train < FEWEST_ROWS) return undefined;
  const { name, distinct, entity, rivals } = date;
  const time = identifier(name);
  const [reach = 0] = await db.numbers(`SELECT max(${time}) - min(${time}) FROM train`);
  const isByDate = distinct <= MOST_SNAPSHOTS;
  const span = isByDate ? reach / (distinct - 1) : PERIOD_SHARE * reach;
  const value: Validation = { kind: "time", time, timeColumn: name, horizon: PERIOD_SHARE, span, isByDate };
  const why = entity?.isSnapshot
    ? `each "${entity.name}" has one row at each "${name}"`
    : `"${name}" seems to say when each row happened`;
  const others = rivals.length > 0 ? ` --validation time:COLUMN takes ${listed(rivals)} in its place;` : "";
  return (entity?.isSnapshot ? known : guessed)(
    value,
    `${why}, so each fold predicts a later period.${others} --validation kfold makes the folds random`,
  );
}

/** With no test set, a time split tells the rows of known entities from those of new ones. */
export async function withEntity(
  evidence: Evidence,
  split: Finding<Validation>,
  date: RowDate | undefined,
): Promise<Finding<Validation>> {
  const { timeColumn } = split.value;
  if (timeColumn === undefined || evidence.rows.test > 0) return split;
  const entity = timeColumn === date?.name ? date.entity : await findEntity(evidence, timeColumn);
  return entity ? { ...split, value: { ...split.value, entity: entity.name } } : split;
}

/** An entity's id is a name. Nothing is learned from its size or its parts. */
export const asEntity = (column: Column): Column => ({
  ...column,
  kind: "category",
  spelling: column.spelling?.as === "string" ? column.spelling : { ...AS_WRITTEN, trimsWholes: true },
});

/** `gap` is the user's --gap: a length of time, or a plain number where the time is one too. */
export function withGap(
  split: Finding<Validation>,
  gap: string | undefined,
  columns: readonly Column[],
): Finding<Validation> {
  if (gap === undefined) return split;
  const { timeColumn, forecast, span } = split.value;
  const refuse = (problem: string, remedy: string) => new FoldwiseError("VALIDATION_UNFIT", { problem, remedy });
  if (timeColumn === undefined)
    throw refuse(
      "--gap leaves out time, but these folds are not by time.",
      "Pass --validation time:COLUMN too, or leave --gap out.",
    );
  if (forecast) throw refuse("--gap does not apply to a forecast's backtests.", "Add the gap to the horizon.");
  const isDate = columns.some(({ name, kind }) => name === timeColumn && kind === "datetime");
  const [, amount, unit] = /^(\d+(?:\.\d+)?)\s*(?:(h|d|w|mo|y)[a-z]*)?$/.exec(gap.trim().toLowerCase()) ?? [];
  if (amount === undefined || isDate !== (unit !== undefined))
    throw refuse(
      `--gap is "${gap}", and "${timeColumn}" holds ${isDate ? "dates" : "numbers"}.`,
      isDate ? "Give it with a unit: 12h, 30d, 2w, 3mo or 1y." : "Give it as a plain number of the column's own units.",
    );
  const length = Number(amount) * (UNITS[unit ?? ""] ?? 1);
  const value = { ...split.value, gap: length, ...(span !== undefined && { span: span + length }) };
  return { ...split, value, reason: `${split.reason}. ${gap} before each period is left out of its training rows` };
}
