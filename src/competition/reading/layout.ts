import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { parse } from "csv-parse/sync";
import { at, share, sortBy, tally } from "../../run/lists.js";

/** Where the table is in a text file. DuckDB's own guess takes a title for the header. */
export interface Layout {
  separator: string;
  header: string[];
  /** The records above the first row of data, blank ones and the header included. */
  skip: number;
}

const SEPARATORS = [",", ";", "\t", "|"];
const HEAD_BYTES = 2 ** 20;
const HEAD_RECORDS = 60;

async function readHead(path: string): Promise<string> {
  const file = createReadStream(path);
  const stream = /\.gz$/i.test(path) ? pipeline(file, createGunzip(), () => {}) : file;
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of stream) {
    parts.push(part);
    size += part.length;
    if (size >= HEAD_BYTES) break;
  }
  return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(parts), { stream: true });
}

const filled = (record: readonly string[]): number => record.filter((cell) => cell.trim() !== "").length;
const lastFilled = (record: readonly string[]): number => record.findLastIndex((cell) => cell.trim() !== "") + 1;

/** Undefined for a file with nothing in it. */
export async function findLayout(path: string): Promise<Layout | undefined> {
  const head = await readHead(path);
  const splits = SEPARATORS.map((separator) => {
    const records: string[][] = parse(head, {
      delimiter: separator,
      record_delimiter: ["\r\n", "\n", "\r"],
      relax_column_count: true,
      relax_quotes: true,
      skip_records_with_error: true,
      to: HEAD_RECORDS,
    });
    const rows = records.filter((record) => filled(record) > 0 && !/^sep=$/i.test(at(record, 0)));
    const width = tally(rows.map((row) => row.length).reverse())[0]?.[0] ?? 0;
    // A title saved from a spreadsheet is padded to the table's width, but fills few cells.
    const used = Math.max(0, ...rows.map((row) => Math.min(width, lastFilled(row))));
    const header = rows.find((row) => lastFilled(row) >= used && filled(row) >= used / 2) ?? rows[0];
    const agreement = share(rows, (row) => row.length === width) - (header ? rows.indexOf(header) / 100 : 0);
    return { separator, records, header, merit: width > 1 ? agreement + Math.min(width, 20) / 1000 : 0 };
  });
  const { separator, records, header } = at(
    sortBy(splits, (split) => -split.merit),
    0,
  );
  return header && { separator, header: header.slice(0, lastFilled(header)), skip: records.indexOf(header) + 1 };
}
