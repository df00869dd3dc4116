import { at, risingShare, sortBy } from "../../core/lists.js";
import type { TypedColumn } from "../columns.js";
import { numbersIn } from "../profile.js";
import { identifier } from "../reading/database.js";
import { type Entity, findEntity } from "./entity.js";
import type { Evidence } from "./validation.js";

/** The column that says when a row happened. */
export interface RowDate {
  name: string;
  distinct: number;
  entity: Entity | undefined;
  /** Other columns that might. */
  rivals: string[];
}

const MOST_DATES = 6;
const LEAST_FILLED = 0.95;
/** Dates that lie wider apart than this in a file of no order are births, foundings and the like. */
const LONGEST_SPAN = 15 * 365 * 86_400;
/** Dates as near each other as this share of their span are those of one event, such as an order and its delivery. */
const ONE_EVENT = 0.1;

/** `typed` has the constant columns too: one date in every row says when the table was drawn. */
export async function findRowDate(evidence: Evidence, typed: readonly TypedColumn[]): Promise<RowDate | undefined> {
  const { db, rows, samples } = evidence;
  const candidates = [];
  for (const { name } of typed.filter(({ kind, source }) => kind === "datetime" && !source).slice(0, MOST_DATES)) {
    const cell = identifier(name);
    const [filled = 0, distinct = 0, mean = 0, span = 0] = await db.numbers(
      `SELECT count(${cell}), count(DISTINCT ${cell}), avg(${cell}), quantile_disc(${cell}, 0.99) - quantile_disc(${cell}, 0.01) FROM train`,
    );
    if (filled < LEAST_FILLED * rows.train) continue;
    const entity = distinct > 1 ? await findEntity(evidence, name) : undefined;
    const dates = numbersIn(samples.train.get(name) ?? []);
    const isInOrder = Math.max(risingShare(dates), risingShare(dates.toReversed())) > 0.95;
    const hasFewDates = distinct * 20 <= rows.train && span / distinct > 6 * 86_400;
    if (entity?.fixesDate || (span > LONGEST_SPAN && !isInOrder && !hasFewDates)) continue;
    candidates.push({ name, distinct, mean, span, entity });
  }
  if (candidates.length === 0) return undefined;

  const latest = at(
    sortBy(candidates, ({ mean }) => -mean),
    0,
  );
  const ofLatestEvent = sortBy(
    candidates.filter(({ mean }) => latest.mean - mean <= ONE_EVENT * latest.span),
    ({ mean }) => mean,
  );
  const drawn = sortBy(
    candidates.filter(({ entity, distinct }) => entity?.isSnapshot || distinct === 1),
    ({ distinct }) => (distinct === 1 ? Infinity : distinct),
  );
  const { name, distinct, entity } = drawn[0] ?? at(ofLatestEvent, 0);
  const rivals = drawn.length > 0 ? [] : candidates.map((each) => each.name).filter((other) => other !== name);
  return { name, distinct, entity, rivals };
}
