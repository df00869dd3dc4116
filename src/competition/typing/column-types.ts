import { uniq } from "es-toolkit/array";
import { listed, mean, share } from "../../core/lists.js";
import type { Column } from "../columns.js";
import { isUnnamed } from "../detection/row-counters.js";
import { isBulk } from "../reading/blanks.js";
import { type DateOrder, epochUnit } from "../reading/dates.js";
import type { FileReader } from "../reading/file-reader.js";
import { AS_WRITTEN, levelSpelling } from "../reading/levels.js";
import { hasName, positionOf, spelledName } from "../reading/names.js";
import { isNumber, sharedUnit } from "../reading/numbers.js";
import { cellOf } from "../reading/text-table.js";
import { truthOf } from "../reading/truth.js";
import { settleAmount } from "./amounts.js";
import { dateColumns, holdsDates, seemLaterPeriods } from "./date-columns.js";

export interface TypingRequest {
  train: FileReader;
  /** Under train's names. */
  test: FileReader | undefined;
  id: string | undefined;
  /** Whether the id is one though it repeats. */
  idRepeats?: boolean;
  /** Columns of train that are no features, with the reason. */
  excluded: ReadonlyMap<string, string>;
  dateOrder: DateOrder | undefined;
  /** Whether a numeric id stays readable, as a key to side tables. */
  keepsId?: boolean;
  /** A side table's names and titles will repeat once they are joined, and so are categories. */
  isSide?: boolean;
  warn: (message: string) => void;
}

/** A few repeated rows do not make a feature of an id. */
const ID_VARIETY = 0.95;
/** With more, a sample misses too many levels to say that one is absent. */
const MOST_LEVELS_COMPARED = 100;
const FEW_VALUES = 20;
const LEADING_COLUMNS = 10;
const IS_ID = "it identifies the rows";

function whyIgnored(name: string, { train, test, excluded, warn }: TypingRequest): string | undefined {
  if (excluded.has(name)) return excluded.get(name);
  if (test && !hasName(name, test.table.header)) return `${test.table.file} does not have it`;
  const filled = train.sample(name).length;
  if (filled === 0) return `it is empty in ${train.table.file}`;
  if (!test || test.sample(name).length > 0) return undefined;
  if (filled * test.table.rows <= 20 * train.sampledRows) return undefined;
  warn(`"${name}" is filled in ${train.table.file} but blank in ${test.table.file}, so it is not used.`);
  return `it is blank in ${test.table.file}`;
}

/** Decides each column's kind by the bulk of its cells, in train and test together. */
export async function typeColumns(request: TypingRequest): Promise<Column[]> {
  const columns: Column[] = [];
  for (const name of request.train.table.header) {
    const reason = whyIgnored(name, request);
    const [own, ...more] = reason ? [{ name, kind: "ignored", reason } as Column] : await typeColumn(name, request);
    const header = spelledName(name, request.train.table);
    if (own.kind === "category") await warnOfBlocks(name, request);
    // In DuckDB this name would hide the rows' numbers.
    const renamed = name.toLowerCase() === "rowid" && own.spelling && { name: `${name}_`, source: name };
    columns.push({ ...own, ...(header !== name && { header }), ...renamed }, ...more);
  }
  warnOfRenaming(request);
  return columns;
}

/** Train often has columns that test lacks, but the reverse as well suggests a column under two names. */
function warnOfRenaming({ train, test, id, excluded, warn }: TypingRequest): void {
  if (!test) return;
  const onlyIn = (file: FileReader, other: FileReader) =>
    file.table.header.filter(
      (name) =>
        !hasName(name, other.table.header) &&
        name !== id &&
        !excluded.has(name) &&
        !isUnnamed(file, name) &&
        file.sample(name).length > 0,
    );
  const [ours, theirs] = [onlyIn(train, test), onlyIn(test, train)];
  if (ours.length > 0 && theirs.length > 0)
    warn(
      `Only ${train.table.file} has ${listed(ours)}, and only ${test.table.file} has ${listed(theirs)}, so none of them is used. If they are the same columns, name them alike.`,
    );
}

/** Merged cells, and a pivot table's labels, leave a value only in the first row of its block. */
async function warnOfBlocks(name: string, { train, warn }: TypingRequest): Promise<void> {
  const { db, table } = train;
  const cells = train.sample(name);
  if (positionOf(name, table.header) >= LEADING_COLUMNS || cells.length < 2 || cells.length > train.sampledRows / 3)
    return;
  const cell = cellOf(table, name);
  const [isBlocked] = await db.numbers(
    `SELECT (count(${cell}) = count(DISTINCT ${cell}) AND count(${cell}) FILTER (rowid = 0) = 1 AND 3 * count(${cell}) < count(*))::INT FROM ${table.name}`,
  );
  if (isBlocked)
    warn(
      `"${name}" in ${table.file} is filled only where it changes, as merged cells are. The blanks count as missing; fill them down if they are not.`,
    );
}

/** Leading zeros and more digits than a float holds mark codes, not amounts, where more than the odd cell has them. */
function areCodes(inTrain: readonly string[], cells: readonly string[]): boolean {
  const [padded = [], long = []] = [/^0\d+$/, /^\d{16,}$/].map((pattern) => cells.filter((cell) => pattern.test(cell)));
  const isCommon = (some: readonly string[], least: number) => some.length > Math.max(1, least * cells.length);
  const looksCoded = () =>
    isCommon(padded, uniq(inTrain.map(({ length }) => length)).length === 1 ? 0.005 : 0.05) ||
    isCommon(uniq(long), 0.005);
  return padded.length + long.length > 1 && looksCoded() && share(cells, (cell) => /^\d+([.,]0)?$/.test(cell)) > 0.9;
}

/** Many different amounts would make a useless category, so they stay numbers beside more odd cells than a few values do. */
function holdsNumbers(inTrain: readonly string[], cells: readonly string[]): boolean {
  if (isBulk(cells, isNumber)) return true;
  const areMany = uniq(inTrain.filter(isNumber)).length > FEW_VALUES;
  return areMany && (isBulk(inTrain, isNumber) || share(cells, (cell) => /[.,]/.test(cell) && isNumber(cell)) > 0.5);
}

async function typeColumn(name: string, request: TypingRequest): Promise<[Column, ...Column[]]> {
  const { train, test } = request;
  const [inTrain, inTest] = [train.sample(name), test?.sample(name) ?? []];
  const cells = [...inTrain, ...inTest];
  const isId = name === request.id && (request.idRepeats || uniq(inTrain).length >= ID_VARIETY * inTrain.length);

  if (holdsDates(inTrain, inTest)) return dateColumns(name, request);
  const isFlag = inTrain.every((cell) => /^[01]$/.test(cell)) && isBulk(cells, (cell) => truthOf(cell) !== undefined);
  if (!isFlag && (!holdsNumbers(inTrain, cells) || areCodes(inTrain, cells)))
    return [(!isId && measurements(name, request)) || stringColumn(name, isId, request)];

  const perSecond = epochUnit(inTrain, inTest);
  // Serial numbers may happen to lie in the range of Unix time, but they lie close together.
  const reach = () => Math.max(...cells.map(Number)) - Math.min(...cells.map(Number));
  if (perSecond && !(isId && reach() < 20 * (train.table.rows + (test?.table.rows ?? 0))))
    return [{ name, kind: "datetime", spelling: { as: "epoch", perSecond } }];
  if (isId)
    return [{ name, kind: "id", reason: IS_ID, ...(request.keepsId && { spelling: train.numberSpelling(name) }) }];
  return [{ name, kind: "number", spelling: settleAmount(name, request) }];
}

/** A column such as `-3.5 °C`. With few values it is as good a category. */
function measurements(name: string, { train, test, warn }: TypingRequest): Column | undefined {
  const unit = uniq(train.sample(name)).length > FEW_VALUES ? sharedUnit(train.sample(name)) : undefined;
  if (unit === undefined) return undefined;
  const bare = { train: train.withoutUnit(name, unit), test: test?.withoutUnit(name, unit), warn };
  return { name, kind: "number", spelling: { ...settleAmount(name, bare), unit } };
}

function isText(cells: readonly string[], isSide: boolean): boolean {
  const variety = uniq(cells).length / cells.length;
  if (variety <= 0.3) return false;
  const words = mean(cells.map((cell) => cell.split(/\s+/).length));
  const isUnspaced = mean(cells.map((cell) => cell.match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Thai}]/gu)?.length ?? 0)) > 8;
  return words >= 4 || isUnspaced || (words >= 1.8 && variety > 0.9 && !isSide);
}

function stringColumn(name: string, isId: boolean, { train, test, isSide = false, warn }: TypingRequest): Column {
  // A string id stays readable, since its parts may name a group.
  if (isId) return { name, kind: "id", reason: IS_ID, spelling: AS_WRITTEN };
  if (isText([...train.sample(name), ...(test?.sample(name) ?? [])], isSide))
    return { name, kind: "text", spelling: AS_WRITTEN };
  const { spelling, keptApart } = levelSpelling(train.levelSample(name), test?.levelSample(name) ?? []);
  // A large alphabet of codes uses both cases as a matter of course.
  if (keptApart.length > 0 && (spelling.levels?.length ?? 0) <= 12)
    warn(
      `"${name}" has the levels ${listed(keptApart)}, all common. They count as different; spell them alike if they are not.`,
    );
  if (test) warnOfRespelling(name, train, test, warn);
  if (test && seemLaterPeriods(train.sample(name), test.sample(name)))
    warn(
      `"${name}" seems to hold dates, but ${listed(train.sample(name).slice(0, 1))} cannot be read as one, so it counts as a category and time is not allowed for. Write them as 2024-03-31.`,
    );
  return { name, kind: "category", spelling };
}

/** Levels that differ by a full stop may or may not be one, so they are only pointed out. */
function warnOfRespelling(name: string, train: FileReader, test: FileReader, warn: TypingRequest["warn"]): void {
  const plain = (value: string) => value.normalize("NFKC").toLowerCase();
  const loose = (value: string) => plain(value).replace(/[.,;]+$/, "");
  const levels = uniq(train.sample(name));
  if (levels.length > MOST_LEVELS_COMPARED) return;
  const [known, alike] = [new Set(levels.map(plain)), new Map(levels.map((level) => [loose(level), level]))];
  const stray = uniq(test.sample(name)).find((value) => !known.has(plain(value)) && alike.has(loose(value)));
  if (stray)
    warn(
      `"${name}" is ${JSON.stringify(stray)} in ${test.table.file} but ${JSON.stringify(alike.get(loose(stray)))} in ${train.table.file}. They count as different; spell them alike if they are not.`,
    );
}
