import { createReadStream, createWriteStream, statSync } from "node:fs";
import { mkdir, mkdtemp, readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline as chain, type Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { FoldwiseError } from "../../core/errors.js";
import { listed } from "../../core/lists.js";
import type { Database } from "./database.js";
import type { SheetChoice } from "./workbook.js";

export const TABLE_NAME = /\.(csv|tsv|txt)(\.gz)?$|\.(parquet|xlsx)$/i;
export const LONGEST_ROW_BYTES = 2 ** 21;
const MOST_BYTES = 32 * 2 ** 30;

export interface FileOptions extends SheetChoice {
  encoding?: string | undefined;
}

export const isParquet = (path: string): boolean => /\.parquet$/i.test(path);
const isGzip = (path: string): boolean => /\.gz$/i.test(path);

export function bytesOf(path: string): Readable {
  const file = createReadStream(path, { highWaterMark: 2 ** 20 });
  return isGzip(path) ? chain(file, createGunzip({ chunkSize: 2 ** 18 }), () => {}) : file;
}

const tooLarge = (problem: string, remedy: string) => new FoldwiseError("TABLE_TOO_LARGE", { problem, remedy });

export const rowTooLong = (where: string): FoldwiseError =>
  new FoldwiseError("TABLE_UNREADABLE", {
    problem: `${where} is longer than the limit of ${LONGEST_ROW_BYTES / 2 ** 20} MiB a row.`,
    remedy: "Shorten it, or save the table as Parquet.",
  });

/** DuckDB has no limit on what a .gz file expands to, and drops a last row that outgrows its buffer without a word. */
async function requireWithinLimits(path: string, file: string): Promise<void> {
  const { size } = statSync(path);
  if (size <= LONGEST_ROW_BYTES && !isGzip(path)) return;
  const most = isGzip(path) ? Math.min(MOST_BYTES, (await import("../../core/unpack.js")).limitsFor(size).bytes) : size;
  let [bytes, lineBytes] = [0, 0];
  for await (const chunk of bytesOf(path) as AsyncIterable<Buffer>) {
    const lastBreak = Math.max(chunk.lastIndexOf("\n"), chunk.lastIndexOf("\r"));
    lineBytes = lastBreak < 0 ? lineBytes + chunk.length : chunk.length - lastBreak;
    bytes += chunk.length;
    if (lineBytes > LONGEST_ROW_BYTES) throw rowTooLong(`A line of ${file}`);
    if (bytes > most)
      throw tooLarge(
        `${file} expands to more than ${Math.round(most / 2 ** 30)} GiB, the limit for a packed file of its size.`,
        "If you trust it, unpack it yourself.",
      );
  }
}

async function unzipTable(archive: string, folder: string): Promise<string> {
  const { unpackArchive } = await import("../../core/unpack.js");
  await unpackArchive(archive, folder, { name: basename(archive) });
  const tables = (await readdir(folder, { recursive: true })).filter((name) => TABLE_NAME.test(name));
  if (tables.length === 1) return join(folder, String(tables[0]));
  throw new FoldwiseError("TABLE_UNREADABLE", {
    problem: `${basename(archive)} should hold one table, but holds ${listed(tables) || "none"}.`,
    remedy: "Unpack it yourself, and pass the folder.",
  });
}

async function writeAsUtf8(path: string, copy: string, encoding: string): Promise<void> {
  const { default: iconv } = await import("iconv-lite");
  if (!iconv.encodingExists(encoding))
    throw new FoldwiseError("SETTING_INVALID", {
      problem: `"${encoding}" is not the name of an encoding.`,
      remedy: "Pass --encoding with one such as windows-1252, latin1, utf-16 or shift_jis.",
    });
  await pipeline(bytesOf(path), iconv.decodeStream(encoding), createWriteStream(copy));
}

/** The path of a user's table as DuckDB can read it: Parquet, or UTF-8 text that may be gzipped. */
export async function readableFile(db: Database, given: string, options: FileOptions): Promise<string> {
  const file = basename(given);
  const found = statSync(given, { throwIfNoEntry: false });
  if (!found?.isFile())
    throw new FoldwiseError("FILE_NOT_FOUND", { problem: `${given} is not a file.`, remedy: "Check the path." });
  if (found.size > MOST_BYTES)
    throw tooLarge(
      `${file} is larger than the limit of ${MOST_BYTES / 2 ** 30} GiB.`,
      "Sample its rows, or drop columns, first.",
    );
  const scratchPath = async (name: string) => {
    await mkdir(db.scratch, { recursive: true });
    return join(await mkdtemp(join(db.scratch, "file-")), name);
  };

  const path = /\.zip$/i.test(given) ? await unzipTable(given, await scratchPath("unzipped")) : given;
  if (/\.xlsx$/i.test(path)) {
    const csv = await scratchPath("sheet.csv");
    db.inputs.set(csv, { given, sheet: await (await import("./workbook.js")).sheetToCsv(path, csv, options) });
    return csv;
  }
  if (!isParquet(path)) await requireWithinLimits(path, file);
  const encoding = isParquet(path) ? undefined : options.encoding;
  const readable = encoding === undefined ? path : await scratchPath("utf-8.csv");
  if (encoding !== undefined) await writeAsUtf8(path, readable, encoding);
  db.inputs.set(readable, { given, encoding });
  return readable;
}
