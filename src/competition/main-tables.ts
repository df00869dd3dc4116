import { FoldwiseError } from "../run/errors.js";
import { at } from "../run/lists.js";
import { requireColumn, type Tables } from "./detection/roles.js";
import type { CompetitionFiles } from "./files.js";
import { type Database, literal } from "./reading/database.js";
import { FileReader } from "./reading/file-reader.js";
import { isDate, type Spelling, valueSql } from "./reading/spellings.js";
import { cellOf, matchName, readTextTable, rearranged, type TextTable } from "./reading/text-table.js";
import type { TaskSettings } from "./task-settings.js";

export interface MainTables extends Tables {
  /** Without one, `test` is train again less its labels, so that the columns can be typed as usual. */
  hasTest: boolean;
  /** Outside rows, under train's header. */
  extra: FileReader | undefined;
}

export async function readStacked(db: Database, name: string, paths: readonly string[]): Promise<TextTable> {
  if (paths.length === 1) return readTextTable(db, name, at(paths, 0));
  const parts: TextTable[] = [];
  for (const path of paths) parts.push(await readTextTable(db, `${name}_${parts.length}`, path));
  return rearranged(db, name, at(parts, 0).header, parts);
}

/** Cuts one table in two. A day counts whole, so a cut-off of 21 April keeps that day's rows in train. */
async function splitByTime(
  db: Database,
  all: FileReader,
  { column, cutoff, until }: NonNullable<TaskSettings["split"]>,
  dateOrder: TaskSettings["dateOrder"],
) {
  const name = requireColumn(column, all.table, "split.column");
  const proven = await all.dateOrder(name);
  const spelling: Spelling = isDate(cutoff)
    ? { as: "date", order: proven === "dmy" || proven === "mdy" ? proven : (dateOrder ?? "dmy") }
    : all.numberSpelling(name);
  const upTo = (edge: string) =>
    `${valueSql(cellOf(all.table, name), spelling)} ${isDate(edge) && !edge.includes(":") ? "- 86400 <" : "<="} ${valueSql(literal(edge), spelling)}`;
  const train = await rearranged(db, "earlier_text", all.table.header, [all.table], upTo(cutoff));
  const test = await rearranged(
    db,
    "later_text",
    all.table.header,
    [all.table],
    `NOT (${upTo(cutoff)}) AND ${until ? upTo(until) : "true"}`,
  );
  if (train.rows > 0 && test.rows > 0) return { train, test: { ...test, file: `${test.file} after the cut-off` } };
  throw new FoldwiseError("SPLIT_EMPTY", {
    problem: `No row of "${name}" lies ${train.rows > 0 ? "after" : "at or before"} the cut-off ${cutoff}.`,
    remedy:
      "Give a cut-off inside the data's range: a date such as 2022-04-21 for a column of dates, or else a number.",
  });
}

export async function readMainTables(
  db: Database,
  files: CompetitionFiles,
  settings: TaskSettings,
): Promise<MainTables> {
  const { split, target = [], outcomes = [], extraTrain } = settings;
  const open = (table: TextTable) => FileReader.open(db, table);
  let train = await readStacked(db, "train_text", files.train);
  let test = files.test === undefined ? undefined : await readTextTable(db, "test_text", files.test);
  if (split) ({ train, test } = await splitByTime(db, await open(train), split, settings.dateOrder));
  const hasTest = test !== undefined;
  if ((!hasTest || split) && target.length === 0) {
    throw new FoldwiseError("TARGET_NOT_FOUND", {
      problem: `With no test table, nothing shows which column of ${train.file} is the target.`,
      remedy: "Pass --target with the column to predict.",
    });
  }

  // Labels and outcomes that test happens to carry are taken out here, so that nothing later can use them.
  const hidden = [
    ...target.map((name) => requireColumn(name, train, "--target")),
    ...outcomes.map((name) => requireColumn(name, train, "outcomes")),
  ];
  const given = test ?? train;
  const shown = given.header.filter((name) => !matchName(name, hidden));
  if (shown.length === 0)
    throw new FoldwiseError("NO_FEATURES", {
      problem: `${given.file} has no column but the target.`,
      remedy: "Check its separator and header.",
    });
  test = shown.length < given.header.length ? await rearranged(db, "unlabelled_text", shown, [given]) : given;

  let extra: FileReader | undefined;
  if (extraTrain) {
    const table = await readTextTable(db, "outside_text", extraTrain);
    extra = await open(await rearranged(db, "extra_text", train.header, [table]));
  }
  const sample =
    files.sample === undefined ? undefined : await open(await readTextTable(db, "sample_text", files.sample));
  return { db, train: await open(train), test: await open(test), sample, hasTest, extra };
}
