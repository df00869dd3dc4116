import { at, range } from "../run/lists.js";
import type { Competition } from "./competition.js";
import type { Database } from "./reading/database.js";
import { readCells, readKey, rowNumbers, type SubmissionFormat } from "./submission-format.js";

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
  const columns = new Map<string, string[]>();
  for (const field of submission.fields) {
    if (field.holds === "key")
      columns.set(field.name, pick((await readKey({ db }, trainText, field)) ?? rowNumbers(trainText.rows, field)));
  }
  const keys = [...columns.values()];
  for (const name of [...task.targets.map((target) => target.name), task.group, weight]) {
    if (name !== undefined && !columns.has(name)) columns.set(name, pick(await readCells({ db }, trainText, name)));
  }
  const order = range(sources.length);
  return {
    format: { fields: submission.fields, order, keys },
    answers: [[...columns.keys()], ...order.map((row) => [...columns.values()].map((cells) => at(cells, row)))],
  };
}
