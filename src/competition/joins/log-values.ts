import { uniq } from "es-toolkit/array";
import { share, tally } from "../../core/lists.js";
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
const USUAL_QUANTITY = 10;
const SAMPLED_ROWS = 20_000;

/** The usual spellings of an id's name: order_id, OrderID, orderId. */
const isNamedAsId = (name: string): boolean =>
  /(^|[\s_.-])(id|key|code|no|num|sku|zip)$/i.test(name) || /[a-z]I[Dd]$/.test(name);

/** Bar codes and account numbers are all of one length, and amounts so large are round or vary in theirs. */
function holdsCodes(cells: readonly string[]): boolean {
  const length = cells[0]?.length;
  const isCode = (cell: string) => cell.length === length && /^\d{6,}$/.test(cell);
  return cells.length > 0 && cells.every(isCode) && share(cells, (cell) => cell.endsWith("00")) < 0.5;
}

export const seemsId = (file: FileReader, { name, source = name }: TypedColumn): boolean =>
  isNamedAsId(name) || holdsCodes(file.sample(source));

const cellsOf = ({ file, column }: Field): string[] => file.sample(column.source ?? column.name);

/** A small whole number times an amount, as a quantity and a price are. */
function products(numbers: readonly Field[]): LogValue[] {
  const isCount = (field: Field) =>
    cellsOf(field).every((cell) => /^\d{1,3}(\.0)?$/.test(cell)) &&
    uniq(cellsOf(field)).length > 2 &&
    share(cellsOf(field), (cell) => Number(cell) <= USUAL_QUANTITY) > 0.5;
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
  const textOf = ({ sql, column }: Field) =>
    column.kind === "number" ? `regexp_replace(${sql}::VARCHAR, '\\.0$', '')` : `${sql}::VARCHAR`;
  const sampled =
    named.length === 0
      ? []
      : await db.columns<string | null>(
          `SELECT ${named.map(textOf).join(", ")} ${from} WHERE hash(part0.rowid) % ${Math.ceil(rows / SAMPLED_ROWS)} = 0`,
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
      (field): LogValue => ({ label: field.label, sql: textOf(field), kind: "category", levels: field.levels }),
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
