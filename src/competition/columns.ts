import { z } from "zod";
import { at, mean, share, unique } from "../run/lists.js";
import { type Database, identifier } from "./reading/database.js";
import type { FileReader } from "./reading/file-reader.js";
import {
  type DateOrder,
  epochUnit,
  isDate,
  isNumber,
  isSerialDate,
  type Spelling,
  spellingSchema,
  typedSql,
} from "./reading/spellings.js";
import { cellOf, matchName } from "./reading/text-table.js";

export const columnSchema = z.object({
  name: z.string(),
  kind: z.enum(["number", "category", "text", "datetime", "id", "ignored"]),
  /** Why it is an id or is ignored. */
  reason: z.string().optional(),
  /** How train spells it. Absent for a column that no model sees. */
  spelling: spellingSchema.optional(),
  /** The side file that it comes from, if it is not train's own. */
  from: z.string().optional(),
});
export type Column = z.infer<typeof columnSchema>;
export type TypedColumn = Column & { spelling: Spelling };

export const isTyped = (column: Column): column is TypedColumn => column.spelling !== undefined;

export interface TypingRequest {
  train: FileReader;
  test: FileReader;
  id: string | undefined;
  /** Columns of train that are no features, with the reason. */
  excluded: ReadonlyMap<string, string>;
  dateOrder: DateOrder | undefined;
  /** Whether a numeric id stays readable, as a key to side tables. */
  keepsId?: boolean;
  warn: (message: string) => void;
}

/** Decides each column's kind from train and test together. */
export async function typeColumns(request: TypingRequest): Promise<Column[]> {
  const { train, test, excluded, warn } = request;
  const ignored = (name: string, reason: string): Column => ({ name, kind: "ignored", reason });
  const columns: Column[] = [];
  for (const name of train.table.header) {
    const inTest = matchName(name, test.table.header);
    const reason = excluded.get(name);
    if (reason || !inTest) columns.push(ignored(name, reason ?? `${test.table.file} does not have it`));
    else if (train.sample(name).length === 0) columns.push(ignored(name, `it is empty in ${train.table.file}`));
    else if (
      test.sample(inTest).length === 0 &&
      train.sample(name).length * test.table.rows > 20 * Math.min(train.table.rows, 3000)
    ) {
      warn(`"${name}" is filled in ${train.table.file} but blank in ${test.table.file}, so it is not used.`);
      columns.push(ignored(name, `it is blank in ${test.table.file}`));
    } else columns.push(await typeColumn(name, inTest, request));
  }
  return columns;
}

/** Leading zeros and more digits than a float holds mark a code, not an amount. */
const isCode = (value: string): boolean => /^0\d+$|^\d{16,}$/.test(value);
const MOSTLY = 0.9;
/** With more, a sample misses too many levels to say that one is absent. */
const MOST_LEVELS_COMPARED = 100;

async function typeColumn(name: string, inTest: string, request: TypingRequest): Promise<Column> {
  const { train, test } = request;
  const sides = [
    { file: train, column: name },
    { file: test, column: inTest },
  ];
  const cells = sides.flatMap(({ file, column }) => file.sample(column));
  const values = unique(cells);
  const isId = inTest === request.id && unique(train.sample(name)).length === train.sample(name).length;

  const hasDates = sides.some(
    ({ file, column }) => share(file.sample(column), (value) => isDate(value) && /\D/.test(value)) >= MOSTLY,
  );
  if (
    share(values, (value) => isDate(value) || (hasDates && isSerialDate(value))) >=
    (values.every((value) => /^\d+$/.test(value)) ? 1 : MOSTLY)
  ) {
    return { name, kind: "datetime", spelling: { as: "date", order: await settleDateOrder(name, inTest, request) } };
  }
  const numeric = sides.flatMap(({ file, column }) => {
    const { style } = file.numberSpelling(column);
    return unique(file.sample(column)).map((value) => isNumber(value, style));
  });
  if (share(numeric, Boolean) >= MOSTLY && !values.some(isCode)) {
    const perSecond = epochUnit(values);
    // Serial numbers may happen to lie in the range of Unix time, but they lie close together.
    const isSerial =
      isId &&
      Math.max(...values.map(Number)) - Math.min(...values.map(Number)) < 20 * (train.table.rows + test.table.rows);
    if (perSecond && !isSerial) return { name, kind: "datetime", spelling: { as: "epoch", perSecond } };
    if (isId)
      return {
        name,
        kind: "id",
        reason: "it identifies the rows",
        ...(request.keepsId && { spelling: train.numberSpelling(name) }),
      };
    return { name, kind: "number", spelling: train.numberSpelling(name) };
  }

  const words = mean(cells.map((cell) => cell.split(/\s+/).length));
  const variety = values.length / cells.length;
  const isUnspaced = mean(cells.map((cell) => cell.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Thai}]/gu)?.length ?? 0)) > 8;
  const asWritten: Spelling = { as: "string", foldCase: false };
  // A string id stays readable, since its parts may name a group.
  if (isId) return { name, kind: "id", reason: "it identifies the rows", spelling: asWritten };
  if (((words >= 4 || isUnspaced) && variety > 0.3) || (words >= 1.8 && variety > 0.9)) {
    return { name, kind: "text", spelling: asWritten };
  }
  // In codes of one or two letters, case usually means something.
  const long = values.filter((value) => value.length > 2);
  const foldCase = unique(long.map((value) => value.toLowerCase())).length < long.length;
  warnOfRespelling(name, inTest, request);
  return { name, kind: "category", spelling: { as: "string", foldCase } };
}

/** Levels that differ by a full stop may or may not be one, so they are only pointed out. */
function warnOfRespelling(name: string, inTest: string, { train, test, warn }: TypingRequest): void {
  const plain = (value: string) => value.normalize("NFC").replaceAll("\u00a0", " ").toLowerCase();
  const loose = (value: string) =>
    value
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[.,;]+$/, "");
  const levels = unique(train.sample(name));
  const [known, alike] = [new Set(levels.map(plain)), new Map(levels.map((level) => [loose(level), level]))];
  const stray =
    levels.length <= MOST_LEVELS_COMPARED &&
    unique(test.sample(inTest)).find((value) => !known.has(plain(value)) && alike.has(loose(value)));
  if (stray)
    warn(
      `"${name}" is ${JSON.stringify(stray)} in ${test.table.file} but ${JSON.stringify(alike.get(loose(stray)))} in ${train.table.file}. They count as different; spell them alike if they are not.`,
    );
}

async function settleDateOrder(name: string, inTest: string, request: TypingRequest): Promise<DateOrder> {
  const found = [await request.train.dateOrder(name), await request.test.dateOrder(inTest)];
  const proven = found.find((order) => order === "dmy" || order === "mdy") ?? request.dateOrder;
  if (proven || !found.includes("either")) return proven ?? "dmy";
  const values = [...request.train.sample(name), ...request.test.sample(inTest)];
  const varies = (field: number) => unique(values.map((value) => value.split(/[-/.]/)[field])).length > 1;
  // Monthly data keeps the day fixed. Failing that, slashes are the American habit.
  const guess = !varies(0) || (varies(1) && !at(values, 0).includes("/")) ? "dmy" : "mdy";
  const [taken, other] = guess === "dmy" ? ["day", "mdy"] : ["month", "dmy"];
  request.warn(
    `Dates in "${name}" (such as ${at(values, 0)}) could be day-first or month-first. The guess is ${taken} first; if that is wrong, pass --date-order ${other}.`,
  );
  return guess;
}

/** How `file` spells a column whose kind is settled. */
export async function respell(file: FileReader, column: string, known: Spelling): Promise<Spelling> {
  // A few rows that hold only `1.250` cannot show their own habit, so the known one stands.
  const isAsKnown =
    known.as === "number" &&
    known.style === "comma" &&
    file.table.separator === ";" &&
    file.sample(column).every((cell) => isNumber(cell, "comma"));
  if (known.as === "number") return isAsKnown ? known : file.numberSpelling(column);
  if (known.as !== "date") return known;
  const order = await file.dateOrder(column);
  return order === "dmy" || order === "mdy" ? { as: "date", order } : known;
}

/** A SELECT list that gives `file` the names and types of `columns`, and warnings about cells that it cannot read. */
export async function typingSql(
  file: FileReader,
  columns: readonly TypedColumn[],
): Promise<{ select: string; warnings: string[] }> {
  const wanted = [];
  for (const { name, spelling } of columns) {
    const column = matchName(name, file.table.header) ?? name;
    wanted.push({ name, column, spelling: await respell(file, column, spelling) });
  }
  const select = wanted.map(
    (each) => `${typedSql(cellOf(file.table, each.column), each.spelling)} AS ${identifier(each.name)}`,
  );
  return { select: select.join(", "), warnings: await file.unreadCells(wanted) };
}

export interface ColumnCounts extends Record<string, number> {
  filled: number;
  distinct: number;
}

export function countValues(db: Database, table: string, columns: readonly Column[]): Promise<ColumnCounts[]> {
  return db.aggregate<Column, ColumnCounts>(table, columns, ({ name }) => ({
    filled: `count(${identifier(name)})`,
    distinct: `count(DISTINCT ${identifier(name)})`,
  }));
}
