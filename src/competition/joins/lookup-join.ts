import { basename } from "node:path";
import { percent } from "../../core/format.js";
import type { TypedColumn } from "../columns.js";
import { stemOf } from "../files.js";
import { identifier } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import { typedSql } from "../reading/spellings.js";
import { cellOf } from "../reading/text-table.js";
import { oddCells, readingsOf } from "../reading/typed-rows.js";
import { lookupDoubts } from "./doubts.js";
import { type Join, lookupName } from "./join.js";
import { type KeyChoice, keysSql } from "./keys.js";
import { cutoffColumn } from "./log-timing.js";
import { writeLookup } from "./lookup.js";
import type { JoinRequest } from "./side-tables.js";
import { type Sides, Unused } from "./sides.js";

/** A few misdated rows make no leak. */
const MOST_LATER = 0.02;

/** A lookup's columns of dates, each with the share of the matched rows for which it is no earlier than the row's own. */
async function laterDates(request: JoinRequest, sides: Sides, file: FileReader, { keys }: KeyChoice) {
  const cutoff = cutoffColumn(request, sides, file);
  if (cutoff?.kind !== "datetime" || keys.some(({ main }) => main.kind === "datetime")) return [];
  const { cells, on } = keysSql(keys);
  const found = [];
  for (const { name, kind, spelling, source = name } of await sides.columnsOf(file)) {
    if (kind !== "datetime") continue;
    const [later = 0, filled = 0] = await request.db.numbers(
      `SELECT avg(coalesce(side.moment > main.${identifier(cutoff.name)}, false)::INT), avg((side.moment NOT NULL)::INT)
       FROM train main JOIN (SELECT ${cells}, ${typedSql(cellOf(file.table, source), spelling)} AS moment FROM ${file.table.name}) side ON ${on}`,
    );
    found.push({ name, later, filled, cutoff: cutoff.name });
  }
  return found;
}

/** Whether a table with one row for each key still holds events, some of which had not happened by the row's date. */
export async function holdsLaterEvents(
  request: JoinRequest,
  sides: Sides,
  file: FileReader,
  choice: KeyChoice,
): Promise<boolean> {
  if (sides.giveawayIn(file)) return false;
  const dates = (await laterDates(request, sides, file, choice)).filter(({ filled }) => filled > 0.9);
  // In a table of every entity, a date on either side is one that gets overwritten, such as the last login.
  // To count by it would tell which rows have a future.
  const isOverwritten = (later: number) => choice.matched.train > 0.95 && later < 1 - MOST_LATER;
  return dates.length > 0 && dates.every(({ later }) => later > MOST_LATER && !isOverwritten(later));
}

/** Writes the lookup of a table that has one row for each key. Its columns come under their own names. */
export async function joinLookup(
  request: JoinRequest,
  sides: Sides,
  file: FileReader,
  choice: KeyChoice,
  index: number,
): Promise<{ join: Omit<Join, "columns">; added: TypedColumn[] }> {
  const { db, validation, warn } = request;
  const { keys, matched } = choice;
  const giveaway = sides.giveawayIn(file);
  if (giveaway)
    throw new Unused(
      `it holds "${giveaway}", which could give labels away. If its rows are more training data, pass it as --extra-train`,
    );
  const later = (await laterDates(request, sides, file, choice)).filter((date) => date.later > MOST_LATER);
  for (const date of later)
    warn(
      `"${date.name}" of ${file.table.file} lies after the "${date.cutoff}" of ${percent(date.later)} of the rows, so it is not used. To use it, set "before: false" for that file under "joins".`,
    );
  const unwanted = [...keys.map(({ side }) => side), ...later.map(({ name }) => name)];
  const columns = (await sides.columnsOf(file)).filter(({ name, source = name }) => !unwanted.includes(source));
  if (columns.length === 0) throw new Unused("it has no columns besides its key");
  if (validation.time && keys.some(({ main }) => main.name === validation.timeColumn))
    warn(
      `${file.table.file} has rows for the test period, which are taken as known in advance. If that is a leak, leave it out with "joins".`,
    );
  (await oddCells(file, await readingsOf(file, columns))).forEach(warn);
  (await lookupDoubts(file, choice)).forEach(warn);

  await writeLookup(db, {
    name: lookupName(index),
    subject: stemOf(file.table.file),
    file,
    keys,
    columns,
    isUnique: true,
    moment: undefined,
  });
  const names = keys.map(({ main }) => main.name);
  const [repeats = 0] = await db.numbers(
    `SELECT count(*) - count(DISTINCT (${names.map(identifier).join(", ")})) FROM train`,
  );
  const join = {
    file: file.table.file,
    kind: repeats > 0 ? ("many-to-one" as const) : ("one-to-one" as const),
    keys: names,
    sideKeys: keys.map(({ side }) => side),
    looseKeys: keys.filter(({ isLoose }) => isLoose).map(({ main }) => main.name),
    matched: matched.train,
    side: { files: sides.pathsOf(file).map((path) => basename(path)), columns },
  };
  return { join, added: columns.map(({ name, kind, spelling }) => ({ name, kind, spelling, from: file.table.file })) };
}
