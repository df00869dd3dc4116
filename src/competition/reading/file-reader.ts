import { at, range, share, unique } from "../../run/lists.js";
import type { Database } from "./database.js";
import { type DateOrder, filledSql, isBlank, isNumber, numberStyle, type Spelling, valueSql } from "./spellings.js";
import { cellOf, type TextTable } from "./text-table.js";

const SAMPLE_ROWS = 3000;
const SAMPLE_CELLS = 300_000;

export interface Wanted {
  column: string;
  spelling: Spelling;
}

/** Works out how one file spells its numbers and dates. */
export class FileReader {
  private readonly decimalCommas: boolean;

  private constructor(
    private readonly db: Database,
    readonly table: TextTable,
    private readonly samples: ReadonlyMap<string, string[]>,
  ) {
    const onlyWithComma = (value: string) => isNumber(value, "comma") && !isNumber(value, "point");
    const columns = [...samples.values()].map((values) => values.filter((value) => /^[^a-z]*[.,]/i.test(value)));
    const hasCommas = columns.some((values) => share(values, onlyWithComma) > 0.5);
    const hasPoints = columns.some(
      (values) => share(values, (v) => isNumber(v, "plain") && !isNumber(v, "comma")) > 0.5,
    );
    this.decimalCommas =
      !hasPoints && (hasCommas || (table.separator === ";" && columns.flat().some((v) => v.includes(","))));
  }

  static async open(db: Database, table: TextTable): Promise<FileReader> {
    const wanted = Math.max(100, Math.min(SAMPLE_ROWS, SAMPLE_CELLS / table.header.length));
    const step = Math.ceil(table.rows / wanted);
    const columns = await db.columns<string | null>(`FROM ${table.name} WHERE hash(rowid) % ${step} = 0 OR rowid = 0`);
    const samples = new Map<string, string[]>();
    for (const position of range(table.header.length)) {
      let values = at(columns, position).filter((value): value is string => value !== null && !isBlank(value));
      if (values.length < 20 && step > 1) {
        const filled = filledSql(`c${position}`, "number");
        values = await db.column<string>(`SELECT c${position} FROM ${table.name} WHERE ${filled} LIMIT 200`);
      }
      samples.set(at(table.header, position), values);
    }
    return new FileReader(db, table, samples);
  }

  /** Filled cells from all over the column. Empty only when the whole column is blank. */
  sample(column: string): string[] {
    return this.samples.get(column) ?? [];
  }

  numberSpelling(column: string): Extract<Spelling, { as: "number" }> {
    return { as: "number", style: numberStyle(unique(this.sample(column)), this.decimalCommas) };
  }

  /** The order of day and month that the whole column proves, "either" if it cannot tell, or "none" if it does not matter. */
  async dateOrder(column: string): Promise<DateOrder | "either" | "none"> {
    if (!this.sample(column).some((value) => /^\d{1,2}[-/.]\d/.test(value))) return "none";
    const cell = cellOf(this.table, column);
    const field = (group: number) =>
      `try_cast(regexp_extract(${cell}, '^(\\d{1,2})[-/.](\\d{1,2})[-/.]', ${group}) AS INT)`;
    const counts = `count(*) FILTER (${field(1)} > 12), count(*) FILTER (${field(2)} > 12)`;
    const [dayFirst = 0, monthFirst = 0] = (
      await this.db.columns<number>(`SELECT ${counts} FROM ${this.table.name}`)
    ).flat();
    return dayFirst > monthFirst ? "dmy" : monthFirst > 0 ? "mdy" : "either";
  }

  /** A warning for each column with cells that its spelling cannot read. */
  async unreadCells(wanted: readonly Wanted[]): Promise<string[]> {
    const typed = wanted.filter(({ spelling }) => spelling.as !== "string");
    // Telling a blank's many spellings from an unreadable cell is dear, so it is done only where a cell gave no value.
    const lost = await this.db.aggregate<Wanted, { count: number }>(this.table.name, typed, ({ column, spelling }) => {
      const cell = cellOf(this.table, column);
      return { count: `count(${cell}) - count(${valueSql(cell, spelling)})` };
    });
    const amounts = typed.filter((_, index) => at(lost, index).count > 0);
    const found = await this.db.aggregate<Wanted, { count: number; example: string | null }>(
      this.table.name,
      amounts,
      ({ column, spelling }) => {
        const cell = cellOf(this.table, column);
        const unread = `CASE WHEN ${valueSql(cell, spelling)} IS NULL THEN CASE WHEN ${filledSql(cell, spelling.as)} THEN ${cell} END END`;
        return { count: `count(${unread})`, example: `min(${unread})` };
      },
    );
    return amounts.flatMap(({ column, spelling }, index) => {
      const { count, example } = at(found, index);
      const noun = spelling.as === "number" ? "numbers" : "dates";
      const shown = JSON.stringify(example?.slice(0, 40));
      const where = `"${column}" in ${this.table.file}`;
      return count > 0
        ? [`${where} holds ${noun}, but ${count} of its cells (such as ${shown}) do not: they count as missing.`]
        : [];
    });
  }
}
