import { basename, resolve } from "node:path";
import { FoldwiseError } from "../../core/errors.js";
import { at, sortBy } from "../../core/lists.js";
import { isTyped, type TypedColumn } from "../columns.js";
import { requireColumn } from "../detection/roles.js";
import { isKey, type Validation } from "../detection/validation.js";
import { type CompetitionFiles, stemOf } from "../files.js";
import type { ColumnProfile } from "../profile.js";
import { type Database, identifier } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import { matchName } from "../reading/names.js";
import { openTable } from "../reading/open-table.js";
import { typedSql } from "../reading/spellings.js";
import { cellOf } from "../reading/text-table.js";
import { oddCells, readingsOf } from "../reading/typed-rows.js";
import type { TaskSettings } from "../task-settings.js";
import { typeColumns } from "../typing/column-types.js";
import { laterEvents, lookupDoubts } from "./doubts.js";
import { type Join, lookupName } from "./join.js";
import { findKeys, type KeyChoice, keyOf, measureKeys } from "./keys.js";
import { writeLookup } from "./lookup.js";

export interface JoinRequest {
  db: Database;
  files: CompetitionFiles;
  settings: TaskSettings;
  columns: readonly TypedColumn[];
  profiles: readonly ColumnProfile[];
  /** Every column of the main table, used or not. */
  header: readonly string[];
  /** Targets and outcomes. */
  hidden: readonly string[];
  validation: Validation;
  warn: (message: string) => void;
}

type Wanted = NonNullable<TaskSettings["joins"]>[number];
/** Why a side table is not used. */
class Unused extends Error {}

async function chooseKeys(
  { db, columns, profiles }: JoinRequest,
  file: FileReader,
  on: Wanted["on"],
): Promise<KeyChoice> {
  if (on === undefined) {
    const usable = profiles.filter((column) => isKey(column) || column.kind === "datetime" || column.kind === "id");
    const candidates = sortBy(usable, ({ distinct }) => -distinct).flatMap(
      ({ name }) => columns.find((column) => column.name === name) ?? [],
    );
    const found = await findKeys(db, file, candidates);
    if (found) return found;
    throw new Unused(
      'it shares no key with train. If it has one under another name, say so under "joins" in config.yaml',
    );
  }
  const keys = [];
  for (const [ours, theirs] of Array.isArray(on) ? on.map((name) => [name, name] as const) : Object.entries(on)) {
    const main = columns.find(
      ({ name }) =>
        name ===
        matchName(
          ours,
          columns.map((column) => column.name),
        ),
    );
    if (!main)
      throw new FoldwiseError("COLUMN_NOT_FOUND", {
        problem: `"${ours}" is not a column of both train and test, so ${file.table.file} cannot be joined on it.`,
        remedy: 'Correct "joins".',
      });
    keys.push(await keyOf(main, requireColumn(theirs, file.table, "joins.on"), file));
  }
  return measureKeys(db, file, keys);
}

/** When time matters, a log may be summarised only up to each row's own moment, and only if it ends where train does. */
async function momentOf(
  { db, validation, columns }: JoinRequest,
  file: FileReader,
  sideColumns: readonly TypedColumn[],
): Promise<string | undefined> {
  const time = columns.find(({ name }) => name === validation.timeColumn);
  if (!time) return undefined;
  const named = sideColumns.find(({ name }) => matchName(name, [time.name]));
  const moment = named ?? sideColumns.find(({ kind }) => kind === "datetime" && time.kind === "datetime");
  if (!moment) return undefined;
  if (validation.group)
    throw new Unused(
      "it is a dated log, and with a cut-off for each group it cannot be held back as far for validation as for test",
    );
  const [isLater] = await db.numbers(
    `SELECT (max(${typedSql(cellOf(file.table, moment.name), moment.spelling)}) > (SELECT max(${identifier(time.name)}) FROM train))::INT FROM ${file.table.name}`,
  );
  if (isLater)
    throw new Unused(
      `its "${moment.name}" reaches past the training cut-off, so it holds what would not be known in time`,
    );
  return moment.name;
}

async function joinOne(
  request: JoinRequest,
  file: FileReader,
  { on, paths }: { on: Wanted["on"]; paths: readonly string[] },
  index: number,
  taken: Set<string>,
) {
  const { db, hidden, validation, settings, warn } = request;
  const choice = await chooseKeys(request, file, on);
  const { keys, isUnique, matched } = choice;
  for (const { main } of paths.length > 1 ? keys.filter((key) => key.main.kind === "id") : []) {
    const [shared = 0] = await db.numbers(`SELECT count(*) FROM train JOIN test USING (${identifier(main.name)})`);
    if (shared > 0)
      throw new Unused(
        `train and test use the same values of "${main.name}", so its two halves cannot be told apart. Give each row an id of its own`,
      );
  }
  const giveaway = hidden.find((name) => matchName(name, file.table.header));
  if (giveaway && (isUnique || !validation.time))
    throw new Unused(
      `it holds "${giveaway}", which could give labels away. If its rows are more training data, pass it as --extra-train`,
    );
  if (matched.test < matched.train / 10) throw new Unused("it covers the training rows but not the test rows");

  const excluded = new Map(keys.map(({ side }) => [side, "it is a key"]));
  const columns = (
    await typeColumns({
      train: file,
      test: undefined,
      isSide: true,
      id: undefined,
      excluded,
      dateOrder: settings.dateOrder,
      warn,
    })
  ).filter(isTyped);
  if (isUnique && columns.length === 0) throw new Unused("it has no columns besides its key");
  const moment = isUnique ? undefined : await momentOf(request, file, columns);
  if (giveaway && !moment)
    throw new Unused(`it holds "${giveaway}" but no dates, so nothing shows that its rows are earlier`);

  const isByTime = keys.some(({ main }) => main.name === validation.timeColumn);
  if (validation.time && (isByTime || (!isUnique && !moment))) {
    const risk = isByTime
      ? "has rows for the test period, which are taken as known in advance"
      : "has no dates, so its totals may include what happened after a row";
    warn(`${file.table.file} ${risk}. If that is a leak, leave it out with "joins".`);
  }

  (await oddCells(file, await readingsOf(file, columns))).forEach(warn);
  if (isUnique) (await lookupDoubts(file, choice)).forEach(warn);
  else if (moment === undefined) (await laterEvents(file, keys, columns, request.columns)).forEach(warn);

  const subject = stemOf(file.table.file);
  const values = await writeLookup(db, { name: lookupName(index), subject, file, keys, columns, isUnique, moment });
  const added = values.map(({ name: own, kind, spelling }): TypedColumn => {
    let name = own;
    while (taken.has(name.toLowerCase())) name = `${subject}.${name}`;
    taken.add(name.toLowerCase());
    return { name, kind, spelling, from: file.table.file };
  });
  const names = keys.map(({ main }) => main.name);
  const [repeats = 0] = await db.numbers(
    `SELECT count(*) - count(DISTINCT (${names.map(identifier).join(", ")})) FROM train`,
  );
  const toOne = repeats > 0 ? "many-to-one" : "one-to-one";
  const join: Join = {
    file: file.table.file,
    kind: isUnique ? toOne : "one-to-many",
    keys: names,
    sideKeys: keys.map(({ side }) => side),
    looseKeys: keys.filter(({ isLoose }) => isLoose).map(({ main }) => main.name),
    // Test rows lie up to a span past the log's end, so every row's history is held back by as much.
    ...(moment !== undefined &&
      validation.timeColumn && { asOf: { column: validation.timeColumn, lag: validation.span ?? 0 } }),
    columns: added.map(({ name }) => name),
    matched: matched.train,
    side: { files: paths.map((path) => basename(path)), columns, moment },
  };
  return { join, added };
}

/** Makes a lookup for each side table that can be joined, and warns of each that cannot. */
export async function planJoins(request: JoinRequest): Promise<{ joins: Join[]; columns: TypedColumn[] }> {
  const { db, files, settings, header, warn } = request;
  const wanted =
    settings.joins?.map(({ file, on }) => ({ paths: [resolve(files.folder, file)], on })) ??
    files.others.map((paths) => ({ paths, on: undefined }));
  const taken = new Set(header.map((name) => name.toLowerCase()));
  const found = { joins: [] as Join[], columns: [] as TypedColumn[] };
  for (const [position, { paths, on }] of wanted.entries()) {
    const forget = db.mark();
    try {
      const file = await openTable(db, `side_${position}`, paths, {
        encoding: settings.encoding,
        sheet: settings.sheet,
        warn,
      });
      const { join, added } = await joinOne(request, file, { on, paths }, found.joins.length, taken);
      found.joins.push(join);
      found.columns.push(...added);
    } catch (error) {
      // A stray file in the folder must not stop a run; one that the user asked for must.
      if (!(error instanceof Unused || (error instanceof FoldwiseError && !settings.joins))) throw error;
      forget();
      warn(
        `${basename(at(paths, 0))} is not used: ${error instanceof FoldwiseError ? error.problem : `${error.message}.`}`,
      );
    }
  }
  return found;
}
