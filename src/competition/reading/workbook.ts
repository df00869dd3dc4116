import { writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { stringify } from "csv-stringify/sync";
import { range } from "es-toolkit/math";
import { openPromise } from "yauzl";
import { FoldwiseError, messageOf } from "../../core/errors.js";
import { listed } from "../../core/lists.js";
import { matchName } from "./names.js";

/** A workbook is read whole, and its XML takes several times its size in memory. */
const MOST_UNPACKED_BYTES = 2 ** 29;

export interface SheetChoice {
  sheet?: string | undefined;
  /** Whether a workbook with a single sheet must have the name too. */
  insists?: boolean;
}

async function sheetsOf(path: string) {
  let bytes = 0;
  for await (const entry of (await openPromise(path)).eachEntry()) bytes += entry.uncompressedSize;
  if (bytes <= MOST_UNPACKED_BYTES) return (await import("read-excel-file/node")).default(path);
  throw new FoldwiseError("TABLE_TOO_LARGE", {
    problem: `${basename(path)} expands to more than the limit of ${MOST_UNPACKED_BYTES / 2 ** 20} MiB for a workbook.`,
    remedy: "Save the sheet as CSV.",
  });
}

function cellText(cell: unknown): string {
  if (!(cell instanceof Date)) return String(cell ?? "");
  // A time is stored as a fraction of a day, which seldom falls on the very millisecond.
  return new Date(Math.round(cell.getTime() / 10) * 10).toISOString().replace(/T00:00:00\.000Z|\.000Z|Z/, "");
}

/** Writes one sheet as CSV, and gives its name. An export does the same in foldwise_runtime/workbook.py. */
export async function sheetToCsv(path: string, csv: string, { sheet, insists }: SheetChoice): Promise<string> {
  const sheets = (
    await sheetsOf(path).catch((error: unknown) => {
      if (error instanceof FoldwiseError) throw error;
      throw new FoldwiseError("TABLE_UNREADABLE", {
        problem: `${basename(path)} cannot be read as a workbook: ${messageOf(error).split("\n")[0]}.`,
        remedy: "Save it again as .xlsx with no password, or as CSV.",
      });
    })
  ).filter(({ data }, index, all) => data.length > 0 || (index === 0 && all.every((each) => each.data.length === 0)));
  const names = sheets.map((each) => each.sheet);
  const named = sheet === undefined ? undefined : sheets.find((each) => each.sheet === matchName(sheet, names));
  const chosen = named ?? (sheets.length === 1 && !(insists && sheet !== undefined) ? sheets[0] : undefined);
  if (!chosen) {
    throw new FoldwiseError("SHEET_NOT_FOUND", {
      problem: `${basename(path)} has ${sheet === undefined ? "several sheets" : `no sheet "${sheet}" with data`}. Its sheets are: ${listed(names)}.`,
      remedy: "Pass --sheet with the one that holds the table.",
    });
  }
  const rows = chosen.data.map((row) => row.map(cellText));
  const width = rows.reduce((most, row) => Math.max(most, row.findLastIndex((cell) => cell !== "") + 1), 0);
  const filled = rows.filter((row) => row.some((cell) => cell !== ""));
  await writeFile(csv, stringify(filled.map((row) => range(width).map((column) => row[column] ?? ""))));
  return chosen.sheet;
}
