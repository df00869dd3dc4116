import { range } from "es-toolkit/math";
import { at } from "../core/lists.js";
import type { Competition } from "./competition.js";
import type { Database } from "./reading/database.js";
import { keysQuery, readCells, type SubmissionFormat } from "./submission-format.js";
import { labelColumns } from "./task.js";

/** The validated rows of train, laid out as if they were a test set. */
export interface HeldOut {
  format: SubmissionFormat;
  /** A header, then each row's keys, true labels, group and weight, as train spells them. */
  answers: string[][];
}

export async function readHeldOut(
  db: Database,
  { trainText, submission, task, weight }: Competition,
  validated: Uint8Array,
): Promise<HeldOut> {
  const sources = (await db.column<number>("SELECT source FROM labels ORDER BY rowid")).filter(
    (_, row) => validated[row],
  );
  const pick = (cells: readonly string[]) => sources.map((source) => at(cells, source));
  const keySql = keysQuery(trainText, submission.fields, "rowid IN (SELECT source FROM labels)");
  const cells = await db.columns<string>(keySql);
  const names = submission.fields.filter(({ holds }) => holds === "key").map(({ name }) => name);
  const keys = names.map((_, index) => at(cells, index).filter((_, row) => validated[row]));
  const columns = new Map(names.map((name, index) => [name, at(keys, index)]));
  for (const name of [...labelColumns(task), task.group, weight]) {
    if (name !== undefined && !columns.has(name)) columns.set(name, pick(await readCells({ db }, trainText, name)));
  }
  const order = range(sources.length);
  return {
    format: { fields: submission.fields, order, keys, keySql },
    answers: [[...columns.keys()], ...order.map((row) => [...columns.values()].map((cells) => at(cells, row)))],
  };
}
