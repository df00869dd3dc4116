import { uniq } from "es-toolkit/array";
import { at, share } from "../../core/lists.js";
import { type Column, instantName } from "../columns.js";
import { isBulk } from "../reading/blanks.js";
import {
  type DateOrder,
  type DateSpelling,
  isDate,
  isSerialDate,
  lacksYear,
  offsetsIn,
  shortYears,
} from "../reading/dates.js";
import type { TypingRequest } from "./column-types.js";

/** Summer time moves a clock by this many hours. */
const CLOCK_CHANGE = 1;

const MOSTLY_DATES = 0.6;
const FEW_DATES = 20;

/** Whether short labels with a year in them, such as "FY2021" or "mars 2024", are new in test and no earlier than train's. */
export function seemLaterPeriods(train: readonly string[], test: readonly string[]): boolean {
  const yearsIn = (cells: readonly string[]) =>
    cells.map((cell) => (cell.length > 30 ? Number.NaN : Number(/(?<!\d)(19|20)\d\d(?!\d)/.exec(cell)?.[0])));
  const seen = new Set(train);
  if (share(test, (cell) => !seen.has(cell)) < 0.8) return false;
  const known = yearsIn(train).filter(Number.isFinite);
  const latest = Math.max(...known);
  return (
    known.length > 0.9 * train.length && share(yearsIn(test), (year) => year >= latest && year <= latest + 10) > 0.9
  );
}

export function holdsDates(train: readonly string[], test: readonly string[]): boolean {
  const cells = [...train, ...test];
  const looks = (some: readonly string[]) => some.slice(0, 20).some(isDate);
  if (!looks(train) && !looks(test) && !looks(cells.slice(-20))) return false;
  const written = (some: readonly string[]) => share(some, (value) => isDate(value) && /\D/.test(value));
  if (written(cells) > MOSTLY_DATES && uniq(cells).length > FEW_DATES) return !lacksYear(cells);
  const hasDates = [train, test].some((some) => written(some) >= 0.9);
  return isBulk(cells, (value) => isDate(value) || (hasDates && isSerialDate(value))) && !lacksYear(cells);
}

async function settleOrder(name: string, values: readonly string[], request: TypingRequest): Promise<DateOrder> {
  const found = [await request.train.dateOrder(name), await request.test?.dateOrder(name)];
  const proven = found.find((order) => order === "dmy" || order === "mdy") ?? request.dateOrder;
  if (proven || !found.includes("either")) return proven ?? "dmy";
  const varies = (field: number) => uniq(values.map((value) => value.split(/[-/.]/)[field])).length > 1;
  // Monthly data keeps the day fixed. Failing that, slashes are the American habit.
  const guess = !varies(0) || (varies(1) && !at(values, 0).includes("/")) ? "dmy" : "mdy";
  const [taken, other] = guess === "dmy" ? ["day", "mdy"] : ["month", "dmy"];
  request.warn(
    `Dates in "${name}" (such as ${at(values, 0)}) could be day-first or month-first. The guess is ${taken} first; if that is wrong, pass --date-order ${other}.`,
  );
  return guess;
}

/** A column of dates, by the clock as written. Where that spans time zones, the instant is a second column. */
export async function dateColumns(name: string, request: TypingRequest): Promise<[Column, ...Column[]]> {
  const { train, test, warn } = request;
  const values = [...train.sample(name), ...(test?.sample(name) ?? [])].filter(isDate);
  const years = shortYears(values);
  const spelling: DateSpelling = {
    as: "date",
    order: await settleOrder(name, values, request),
    asWritten: true,
    ...(years && { lastYear: years.lastYear }),
  };
  if (years && years.last > new Date().getUTCFullYear() + 1)
    warn(
      `"${name}" has years of two digits, which are read as ${years.first} to ${years.last}. If that is wrong, write them with four.`,
    );

  const [ours, theirs] = [offsetsIn(train.sample(name)), offsetsIn(test?.sample(name) ?? [])];
  const isNear = (offset: number) => ours.some((each) => Math.abs(each - offset) <= CLOCK_CHANGE);
  if (test && ours.length > 0 && theirs.length > 0 && !theirs.some(isNear)) {
    warn(
      `"${name}" is written in another time zone in ${test.table.file} than in ${train.table.file}. Hours follow the clock as written; convert one of them if both are of one place.`,
    );
  }
  const own: Column = { name, kind: "datetime", spelling };
  if (Math.max(...ours) - Math.min(...ours) <= CLOCK_CHANGE) return [own];
  return [
    own,
    { name: instantName(name), kind: "datetime", source: name, spelling: { ...spelling, asWritten: false } },
  ];
}
