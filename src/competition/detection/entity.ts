import { sortBy } from "../../core/lists.js";
import { identifier } from "../reading/database.js";
import { type Evidence, isKey } from "./validation.js";

/** A column that names whom or what a row is about, such as a customer. */
export interface Entity {
  name: string;
  /** Each has at most one row at a date, which chance would not give. */
  isSnapshot: boolean;
  /** Each has one date in all its rows, which then only describes it. */
  fixesDate: boolean;
}

const MOST = { keys: 8, attributes: 20 };
const FEWEST = { ofSnapshots: 10, withAttributes: 50, ofNames: 100 };
const LEAST_ROWS_EACH = 1.3;
const MOST_ROWS_A_NAME = 50;

export async function findEntity({ db, columns, rows }: Evidence, date: string): Promise<Entity | undefined> {
  const repeating = columns.filter(
    (column) =>
      isKey(column) && column.distinct >= FEWEST.ofSnapshots && column.distinct * LEAST_ROWS_EACH <= rows.train,
  );
  const found: Entity[] = [];
  for (const { name, kind, distinct } of sortBy(repeating, (column) => -column.distinct).slice(0, MOST.keys)) {
    const [key, time] = [identifier(name), identifier(date)];
    const pairs = (by: string) =>
      `(SELECT sum(size * (size - 1))::DOUBLE FROM (SELECT count(*) AS size FROM train WHERE ${key} NOT NULL GROUP BY ${by}))`;
    const [ofKey = 0, ofTime = 0, ofBoth = 0] = await db.numbers(
      `SELECT ${pairs(key)}, ${pairs(time)}, ${pairs(`${key}, ${time}`)}`,
    );
    const byChance = (ofKey * ofTime) / rows.train ** 2;
    const isSnapshot = byChance >= 20 && ofBoth <= 0.05 * byChance;
    // An attribute with one usual value would be the same within any small group.
    const others = columns.filter((other) => other.name !== name && other.distinct > 3).slice(0, MOST.attributes);
    const sameShares = others.map((other) => `(min(${identifier(other.name)}) = max(${identifier(other.name)}))::INT`);
    const fixed =
      others.length === 0
        ? []
        : await db.numbers(
            `SELECT avg(COLUMNS(*)) FROM (SELECT ${sameShares.join(", ")} FROM train WHERE ${key} NOT NULL GROUP BY ${key} HAVING count(*) > 1)`,
          );
    const hasAttributes = distinct >= FEWEST.withAttributes && fixed.some((share) => share > 0.99);
    const isName = kind === "category" && distinct >= Math.max(FEWEST.ofNames, rows.train / MOST_ROWS_A_NAME);
    if (isSnapshot || hasAttributes || isName)
      found.push({ name, isSnapshot, fixesDate: ofBoth >= 0.99 * ofKey && ofTime > 0 && byChance < ofKey / 2 });
  }
  return found.find(({ isSnapshot }) => isSnapshot) ?? found[0];
}
