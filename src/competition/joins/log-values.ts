import { uniq } from "es-toolkit/array";
import { tally } from "../../core/lists.js";
import type { TypedColumn } from "../columns.js";
import type { Database } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import type { Value } from "./measures.js";

/** A column of one of a log's parts. */
export interface Field {
  file: FileReader;
  column: TypedColumn;
  label: string;
  sql: string;
  /** It names something, and so is never added up. */
  isId: boolean;
}

export interface LogValue extends Value {
  sql: string;
}

/** Beyond this many rows, a log gets fewer measures, and none that needs its rows sorted. */
const LARGE_LOG = 2_000_000;
const MOST = {
  numbers: 25,
  numbersOfLarge: 8,
  products: 3,
  categories: 8,
  categoriesOfLarge: 4,
  levels: 8,
  novelties: 4,
};
const LEAST_LEVEL_SHARE = 0.02;
const SAMPLED_ROWS = 20_000;

/** The usual spellings of an id's name: order_id, OrderID, orderId. */
export const isNamedAsId = (name: string): boolean =>
  /(^|[\s_.-])(id|key|code|no|num|sku|zip)$/i.test(name) || /[a-z]I[Dd]$/.test(name);

const cellsOf = ({ file, column }: Field): string[] => file.sample(column.source ?? column.name);

/** A small whole number times an amount, as a quantity and a price are. */
function products(numbers: readonly Field[]): LogValue[] {
  const isCount = (field: Field) =>
    cellsOf(field).every((cell) => /^\d{1,3}(\.0)?$/.test(cell)) &&
    uniq(cellsOf(field)).length > 2 &&
    uniq(cellsOf(field)).length <= 50;
  const [counts, amounts] = [
    numbers.filter(isCount),
    numbers.filter((field) => !isCount(field) && uniq(cellsOf(field)).length > 2),
  ];
  return counts
    .flatMap((count) =>
      amounts.map(
        (amount): LogValue => ({
          label: `${amount.label} × ${count.label}`,
          sql: `${amount.sql} * ${count.sql}`,
          kind: "number",
          levels: [],
        }),
      ),
    )
    .slice(0, MOST.products);
}

/** The columns of a log that are worth measuring. `from` gives its rows, and `order` tells a key's first from its later ones. */
export async function chooseValues(
  db: Database,
  fields: readonly Field[],
  { from, rows, keys, order }: { from: string; rows: number; keys: readonly string[]; order: string },
): Promise<LogValue[]> {
  const isLarge = rows > LARGE_LOG;
  const numbers = fields
    .filter(({ column, isId }) => column.kind === "number" && !isId)
    .slice(0, isLarge ? MOST.numbersOfLarge : MOST.numbers);
  const named = fields.filter(({ column, isId }) => column.kind === "category" || (isId && column.kind === "number"));
  const sampled =
    named.length === 0
      ? []
      : await db.columns<string | null>(
          `SELECT ${named.map(({ sql }) => `${sql}::VARCHAR`).join(", ")} ${from} WHERE hash(part0.rowid) % ${Math.ceil(rows / SAMPLED_ROWS)} = 0`,
        );
  const levelled = named.map((field, place) => {
    const cells = sampled[place] ?? [];
    const counts = tally(cells.filter((cell) => cell !== null).sort());
    const common = counts.filter(([, count]) => count >= LEAST_LEVEL_SHARE * cells.length).map(([level]) => level);
    return {
      ...field,
      distinct: counts.length,
      isRepeated: counts.length < 0.9 * cells.length,
      levels: common.slice(0, counts.length === 2 ? 1 : MOST.levels),
    };
  });
  const categories = levelled
    .filter(({ levels, distinct }) => levels.length > 0 && distinct > 1)
    .slice(0, isLarge ? MOST.categoriesOfLarge : MOST.categories);
  const varied = isLarge
    ? []
    : levelled.filter(({ distinct, isRepeated }) => distinct > 2 && isRepeated).slice(0, MOST.novelties);
  return [
    ...products(numbers),
    ...numbers.map(({ label, sql }): LogValue => ({ label, sql, kind: "number", levels: [] })),
    ...categories.map(
      ({ label, sql, levels }): LogValue => ({ label, sql: `${sql}::VARCHAR`, kind: "category", levels }),
    ),
    ...varied.map(
      ({ label, sql }): LogValue => ({
        label,
        kind: "novelty",
        levels: [],
        sql: `(${sql} NOT NULL AND row_number() OVER (PARTITION BY ${keys.join(", ")}, ${sql} ORDER BY ${order}) = 1)::INT`,
      }),
    ),
  ];
}
