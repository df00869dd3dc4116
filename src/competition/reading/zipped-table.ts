import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { FoldwiseError } from "../../run/errors.js";
import { listed } from "../../run/lists.js";

export const TABLE_NAME = /\.(csv|tsv|txt)(\.gz)?$|\.parquet$/i;

/** Unpacks a zip file that holds one table into `folder`, and gives that table's path. */
export async function unzipTable(archive: string, folder: string): Promise<string> {
  const { unpackArchive } = await import("../../run/unpack.js");
  await unpackArchive(archive, folder, { name: basename(archive) });
  const tables = (await readdir(folder, { recursive: true })).filter((name) => TABLE_NAME.test(name));
  if (tables.length === 1) return join(folder, String(tables[0]));
  throw new FoldwiseError("TABLE_UNREADABLE", {
    problem: `${basename(archive)} should hold one table, but holds ${listed(tables) || "none"}.`,
    remedy: "Unpack it yourself, and pass the folder.",
  });
}
