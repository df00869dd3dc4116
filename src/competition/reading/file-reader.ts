import { range } from "es-toolkit/math";
import { at } from "../../core/lists.js";
import { filledSql, isBlank, isBlankLevel } from "./blanks.js";
import type { Database } from "./database.js";
import { type DateOrder, NUMERIC_DAY } from "./dates.js";
import { fileHabit, findStyle, type Habit, type StyleFinding } from "./decimal-mark.js";
import { withAliases } from "./levels.js";
import { positionOf } from "./names.js";
import {
  inUnitsOf,
  isNumber,
  type NumberSpelling,
  type NumberStyle,
  numberSpelling,
  toNumber,
  withoutUnit,
} from "./numbers.js";
import type { Spelling } from "./spellings.js";
import { aggregateCells, cellOf, readColumns, type TextTable, withColumns } from "./text-table.js";

const SAMPLE_ROWS = 3000;
const SAMPLE_CELLS = 300_000;
const FEWEST_SAMPLED = 20;
const NUMERIC_DAY_IN_JS = new RegExp(NUMERIC_DAY, "i");

interface ColumnSample {
  filled: string[];
  /** With those that are blank only among amounts, such as "None". */
  levels: string[];
  style?: StyleFinding;
}

const BLANK: ColumnSample = { filled: [], levels: [] };

const sampleSize = ({ header }: TextTable): number =>
  Math.max(100, Math.min(SAMPLE_ROWS, SAMPLE_CELLS / header.length));

function sampleOf(cells: readonly (string | null)[]): ColumnSample {
  const levels = cells.filter((cell): cell is string => cell !== null && !isBlankLevel(cell));
  return { levels, filled: levels.filter((cell) => !isBlank(cell)) };
}

/** Works out how one file spells its columns, from a sample of its rows. */
export class FileReader {
  private constructor(
    readonly db: Database,
    readonly table: TextTable,
    /** By the position at which a column is stored. */
    private readonly samples: ReadonlyMap<number, ColumnSample>,
    private readonly habit: Habit,
  ) {}

  static async open(db: Database, table: TextTable): Promise<FileReader> {
    const step = Math.ceil(table.rows / sampleSize(table));
    const samples = (await readColumns(db, table, `hash(rowid) % ${step} = 0 OR rowid = 0`)).map(sampleOf);
    const sparse = range(samples.length).filter(
      (index) => step > 1 && at(samples, index).filled.length < FEWEST_SAMPLED,
    );
    const more = await aggregateCells<{ cells: string[] | null }>(
      db,
      table,
      sparse.map((index) => at(table.header, index)),
      (cell) => ({ cells: `arg_min(${cell}, rowid, 200) FILTER (${filledSql(cell, "amount")})` }),
    );
    for (const [turn, index] of sparse.entries()) samples[index] = sampleOf(at(more, turn).cells ?? []);
    const habit = fileHabit(
      samples.map(({ filled }) => filled),
      table.separator,
    );
    return new FileReader(db, table, new Map(samples.map((each, index) => [at(table.positions, index), each])), habit);
  }

  /** About how many rows the samples come from. */
  get sampledRows(): number {
    return Math.min(this.table.rows, sampleSize(this.table));
  }

  /** The same file under other names, or with fewer columns. */
  seenAs(table: TextTable): FileReader {
    return new FileReader(this.db, table, this.samples, this.habit);
  }

  /** One column as it would be without the unit after its numbers. */
  withoutUnit(column: string, unit: string | undefined): FileReader {
    if (unit === undefined) return this;
    const table = withColumns(this.table, [column]);
    const sample = sampleOf(this.sample(column).map((cell) => withoutUnit(cell, unit)));
    return new FileReader(this.db, table, new Map([[at(table.positions, 0), sample]]), this.habit);
  }

  private column(name: string): ColumnSample {
    return this.samples.get(this.table.positions[positionOf(name, this.table.header)] ?? -1) ?? BLANK;
  }

  /** Filled cells from all over the column, in the file's order. Empty only when the whole column is blank. */
  sample(column: string): string[] {
    return this.column(column).filled;
  }

  /** As `sample`, for a column of categories. */
  levelSample(column: string): string[] {
    return this.column(column).levels;
  }

  /** `other` is the column's style in another file, which stands unless this one proves its own or cannot be read so. */
  numberStyle(column: string, other?: NumberStyle): StyleFinding {
    const found = this.column(column);
    const own = found.style ?? findStyle(found.filled, this.habit);
    if (found !== BLANK) found.style = own;
    if (own.isProven || other === undefined || other === own.style) return own;
    // A quoted 1,742 in a file of commas is no decimal, whatever another file's habit.
    if (other === "comma" && this.table.separator === ",") return own;
    const fits = found.filled.every((cell) => !isNumber(cell) || !Number.isNaN(toNumber(cell, other)));
    const isAgainstHabit = other !== "comma" && this.table.separator === ";" && own.style === "comma";
    return fits && !isAgainstHabit ? { style: other, isProven: false } : own;
  }

  numberSpelling(column: string): NumberSpelling {
    return numberSpelling(this.sample(column), this.numberStyle(column).style);
  }

  /** The order of day and month that the whole column proves, "either" if it cannot tell, or "none" if it does not matter. */
  async dateOrder(column: string): Promise<DateOrder | "either" | "none"> {
    const days = this.sample(column).flatMap((value) =>
      [NUMERIC_DAY_IN_JS.exec(value) ?? []].filter(({ length }) => length),
    );
    if (days.length === 0) return "none";
    let [dayFirst = 0, monthFirst = 0] = [1, 2].map((field) => days.filter((day) => Number(day[field]) > 12).length);
    if (dayFirst + monthFirst < FEWEST_SAMPLED) {
      const over12 = (field: number) =>
        `count(*) FILTER (try_cast(regexp_extract(lower(${cellOf(this.table, column)}), '${NUMERIC_DAY}', ${field}) AS INT) > 12)`;
      [dayFirst = 0, monthFirst = 0] = await this.db.numbers(
        `SELECT ${over12(1)}, ${over12(2)} FROM ${this.table.name}`,
      );
    }
    if (dayFirst > monthFirst) return "dmy";
    return monthFirst > 0 ? "mdy" : "either";
  }

  /** How this file spells a column that train spells as `known`. */
  async respell(column: string, known: Spelling): Promise<Spelling> {
    if (known.as === "string") return withAliases(known, this.levelSample(column));
    if (known.as === "number") {
      const bare = this.withoutUnit(column, known.unit);
      return inUnitsOf(known, bare.sample(column), bare.numberStyle(column, known.style).style);
    }
    const order = known.as === "date" ? await this.dateOrder(column) : "none";
    return known.as === "date" && (order === "dmy" || order === "mdy") ? { ...known, order } : known;
  }
}
