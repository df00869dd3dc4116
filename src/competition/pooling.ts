import { FoldwiseError } from "../core/errors.js";
import type { TypedColumn } from "./columns.js";
import type { FileReader } from "./reading/file-reader.js";
import { AS_WRITTEN } from "./reading/levels.js";
import { hasName } from "./reading/names.js";
import { cellOf } from "./reading/text-table.js";

/** The runtime averages predictions within each value of this column, and shows it to no model. */
export const POOL = "foldwise_pool";

export const poolColumn = (id: string): TypedColumn => ({ name: POOL, kind: "id", source: id, spelling: AS_WRITTEN });

/** Several rows can have one answer only if train's do too. */
export async function requireOneLabelEach(
  { db, table }: FileReader,
  id: string,
  labels: readonly string[],
  sampleFile: string,
): Promise<void> {
  const refuse = (cause: string) =>
    new FoldwiseError("SAMPLE_MISMATCH", {
      problem: `Test has several rows for each "${id}" and ${sampleFile} wants one answer for each, but ${cause}.`,
      remedy: "Make one row of each id's rows first, or use a sample with a row for each test row.",
    });
  if (!hasName(id, table.header)) throw refuse(`${table.file} lacks that column`);
  const [mixed = 0, all = 0] = await db.numbers(
    `SELECT count(*) FILTER (kinds > 1), count(*) FROM (SELECT count(DISTINCT [${labels.join(", ")}]) AS kinds FROM ${table.name} WHERE coalesce(${labels.join(", ")}) NOT NULL GROUP BY ${cellOf(table, id)})`,
  );
  if (mixed > all / 50) throw refuse(`${mixed} of those in ${table.file} have more than one label`);
}
