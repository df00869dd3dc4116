import { parse } from "csv-parse/sync";
import { uniq } from "es-toolkit/array";
import { clamp } from "es-toolkit/math";
import { at, share, sortBy, tally } from "../../core/lists.js";
import { isBlank } from "./blanks.js";
import { isDate } from "./dates.js";
import { toNumber } from "./numbers.js";
import { bytesOf, LONGEST_ROW_BYTES } from "./readable-file.js";
import { isValue } from "./spellings.js";

/** Where the table is in a text file. DuckDB's own guess takes a title for the header. */
export interface Layout {
  separator: string;
  header: string[];
  /** The records above the first row of data, blank ones and the header included. */
  skip: number;
  /** Whether what stands as the header is a row of data. */
  lacksHeader: boolean;
}

const SEPARATORS = [",", ";", "\t", "|"];
const HEAD_RECORDS = 60;
/** Fewer of a wide table's long rows are looked at. */
const PARSED_CHARACTERS = 200_000;
const FEWEST_RECORDS = 12;

async function readHead(path: string): Promise<string> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of bytesOf(path)) {
    parts.push(part);
    size += part.length;
    if (size >= LONGEST_ROW_BYTES) break;
  }
  return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(parts), { stream: true });
}

const filled = (record: readonly string[]): number => record.filter((cell) => cell.trim() !== "").length;
const lastFilled = (record: readonly string[]): number => record.findLastIndex((cell) => cell.trim() !== "") + 1;

/** Numbers can be names too: 0, 1, 2 as pandas gives them, years, or wavelengths. */
function isSeries(numbers: readonly number[]): boolean {
  const steps = numbers.slice(1).map((number, index) => number - at(numbers, index));
  const isSteady = steps.every((step) => step > 0) || steps.every((step) => step < 0);
  const isEven = steps.every((step) => Math.abs(step - at(steps, 0)) < 1e-9);
  const areYears = numbers.every((number) => Number.isInteger(number) && number >= 1900 && number <= 2100);
  return (
    steps.length > 0 && isSteady && (steps.length > 5 || areYears || (isEven && (steps.length > 1 || steps[0] === 1)))
  );
}

/** Whether no cell of `first` stands out from its column as a name would, and at least two blend in. */
function looksLikeData(first: readonly string[], rest: readonly string[][]): boolean {
  const body = rest.filter((row) => row.join() !== first.join());
  const columns = first.map((cell, position) => {
    const cells = body.map((row) => row[position]?.trim() ?? "").filter((each) => each !== "" && !isBlank(each));
    return { name: cell.trim(), cells, holdsValues: share(cells, isValue) > 0.8 };
  });
  const named = columns.filter(({ name }) => name !== "" && !isBlank(name));
  const shapeOf = (cell: string) =>
    cell
      .replace(/\p{Lu}+/gu, "A")
      .replace(/\p{Ll}+/gu, "a")
      .replace(/\d+/g, "0");
  const standsOut = ({ name, cells, holdsValues }: (typeof named)[number]) => {
    if (holdsValues) return !cells.some((cell) => isDate(cell) === isDate(name)) || !isValue(name);
    const areLevels = uniq(cells).length <= cells.length / 3;
    return areLevels ? !cells.includes(name) : !cells.some((cell) => shapeOf(cell) === shapeOf(name));
  };
  if (named.some(standsOut)) return false;
  const values = named.filter(({ holdsValues }) => holdsValues);
  const recurring = named.filter(({ name, cells, holdsValues }) => !holdsValues && cells.includes(name));
  const isNumbered = isSeries(values.map(({ name }) => toNumber(name, "point")));
  const signs = recurring.length + (isNumbered ? 0 : values.length);
  return signs >= Math.max(2, named.length / 2);
}

/** Undefined for a file with nothing in it. */
export async function findLayout(path: string): Promise<Layout | undefined> {
  const head = await readHead(path);
  const present = SEPARATORS.filter((separator) => separator === "," || head.includes(separator));
  const lineLength = head.length / head.split("\n").length;
  const splits = present.map((separator) => {
    const records: string[][] = parse(head, {
      delimiter: separator,
      record_delimiter: ["\r\n", "\n", "\r"],
      relax_column_count: true,
      relax_quotes: true,
      skip_records_with_error: true,
      to: clamp(Math.round(PARSED_CHARACTERS / lineLength), FEWEST_RECORDS, HEAD_RECORDS),
    });
    const rows = records.filter((record) => filled(record) > 0 && !/^sep=$/i.test(at(record, 0)));
    const width = tally(rows.map((row) => row.length).reverse())[0]?.[0] ?? 0;
    // A title saved from a spreadsheet is padded to the table's width, but fills few cells.
    const used = Math.max(0, ...rows.map((row) => Math.min(width, lastFilled(row))));
    // R writes no name above its row names.
    const [first = []] = rows;
    const isRowNamed = used === width && first.length === width - 1 && filled(first) === first.length && width > 2;
    if (isRowNamed) first.unshift("");
    const header = rows.find((row) => lastFilled(row) >= used && filled(row) >= used / 2) ?? rows[0];
    const agreement = share(rows, (row) => row.length === width) - (header ? rows.indexOf(header) / 100 : 0);
    return { separator, records, header, merit: width > 1 ? agreement + Math.min(width, 20) / 1000 : 0 };
  });
  const { separator, records, header } = at(
    sortBy(splits, (split) => -split.merit),
    0,
  );
  if (!header) return undefined;
  const skip = records.indexOf(header) + 1;
  const lacksHeader = looksLikeData(header, records.slice(skip));
  return { separator, header: header.slice(0, lastFilled(header)), skip, lacksHeader };
}
