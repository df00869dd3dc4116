import { range } from "es-toolkit/math";
import { at } from "../../core/lists.js";
import { literal } from "../reading/database.js";
import { cellOf } from "../reading/text-table.js";
import type { Tables } from "./roles.js";

const SEPARATORS = ["_", "-", "|", ":", "/", " "];
const MOST_PARTS = 4;
const MOST_COLUMNS = 60;
const MOST_TRIES = 30;
const CHECKED_IDS = 50;

/** The columns of test whose cells, joined, give a sample's ids such as `1_7_2012-11-02`. */
export async function findCompositeKey(
  { db, test: { table } }: Tables,
  ids: readonly string[],
): Promise<{ columns: string[]; separator: string } | undefined> {
  const columns = table.header.slice(0, MOST_COLUMNS);
  const example = at(ids, 0);
  const checked = [
    ...new Set(range(CHECKED_IDS).map((step) => at(ids, Math.floor((step * ids.length) / CHECKED_IDS)))),
  ];
  for (const separator of SEPARATORS.filter((each) => example.includes(each))) {
    const pieces = new Map<string, string[]>();
    for (const column of columns) {
      pieces.set(
        column,
        await db.column<string>(
          `SELECT DISTINCT ${cellOf(table, column)} AS cell FROM ${table.name} WHERE contains(${literal(example)}, cell)`,
        ),
      );
    }
    const spellings = function* (rest: string, used: string[]): Generator<string[]> {
      for (const column of used.length < MOST_PARTS ? columns.filter((each) => !used.includes(each)) : []) {
        for (const piece of pieces.get(column) ?? []) {
          if (piece === rest) yield [...used, column];
          else if (rest.startsWith(piece + separator))
            yield* spellings(rest.slice(piece.length + 1), [...used, column]);
        }
      }
    };
    let tries = 0;
    for (const parts of spellings(example, [])) {
      const key = `concat_ws(${literal(separator)}, ${parts.map((column) => cellOf(table, column)).join(", ")})`;
      const [found] = await db.numbers(
        `SELECT count(DISTINCT ${key}) FROM ${table.name} WHERE ${key} IN (${checked.map(literal).join(", ")})`,
      );
      if (found === checked.length) return { columns: parts, separator };
      if (++tries === MOST_TRIES) break;
    }
  }
  return undefined;
}
