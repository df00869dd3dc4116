import { basename } from "node:path";
import { uniq } from "es-toolkit/array";
import { FoldwiseError } from "../core/errors.js";
import { carriedTargets, trainOnly } from "./detection/carried-targets.js";
import { requireColumn, type Tables } from "./detection/roles.js";
import { type CompetitionFiles, isLabelFile } from "./files.js";
import { withLabelFile } from "./label-file.js";
import { type Database, literal, together } from "./reading/database.js";
import { isDate } from "./reading/dates.js";
import { FileReader } from "./reading/file-reader.js";
import { findColumn, hasName, positionOf } from "./reading/names.js";
import { openTable } from "./reading/open-table.js";
import { type Spelling, typedSql } from "./reading/spellings.js";
import { alignedTo, cellOf, stacked, withColumns } from "./reading/text-table.js";
import { findLaterRows, type LaterRows } from "./series/one-table.js";
import type { TaskSettings } from "./task-settings.js";

export interface MainTables extends Tables {
  /** Without one, `test` is train again less its labels. */
  hasTest: boolean;
  /** Outside rows, under train's header. */
  extra: FileReader | undefined;
  /** The folder's tables that are left to be joined. */
  others: string[][];
  /** Where test is one table's own later rows, or was made for it. */
  later: Omit<LaterRows, "train" | "test"> | undefined;
}

/** Cuts one table in two. A day counts whole, so a cut-off of 21 April keeps that day's rows in train. */
async function splitByTime(
  all: FileReader,
  { column, cutoff, until }: NonNullable<TaskSettings["split"]>,
  dateOrder: TaskSettings["dateOrder"],
): Promise<{ train: FileReader; test: FileReader }> {
  const { db, table } = all;
  const name = requireColumn(column, table, "split.column");
  const spelling: Spelling = isDate(cutoff)
    ? await all.respell(name, { as: "date", order: dateOrder ?? "dmy", asWritten: true })
    : all.numberSpelling(name);
  const upTo = (edge: string) =>
    `${typedSql(cellOf(table, name), spelling)} ${isDate(edge) && !edge.includes(":") ? "- 86400 <" : "<="} ${typedSql(literal(edge), spelling)}`;
  const train = await stacked(db, "earlier_text", [table], upTo(cutoff));
  const test = await stacked(db, "later_text", [table], `NOT (${upTo(cutoff)}) AND ${until ? upTo(until) : "true"}`);
  if (train.rows > 0 && test.rows > 0)
    return {
      train: await FileReader.open(db, train),
      test: await FileReader.open(db, { ...test, file: `${test.file} after the cut-off` }),
    };
  throw new FoldwiseError("SPLIT_EMPTY", {
    problem: `No row of "${name}" lies ${train.rows > 0 ? "after" : "at or before"} the cut-off ${cutoff}.`,
    remedy:
      "Give a cut-off inside the data's range: a date such as 2022-04-21 for a column of dates, or else a number.",
  });
}

/** Only a name that had to be changed in train, such as `T` beside `t`, is changed in the sample. */
function sampleUnder({ table: train }: FileReader, sample: FileReader): FileReader {
  const { header, spelledHeader } = sample.table;
  const names = header.map(
    (name, index) => train.header[positionOf(spelledHeader[index] ?? "", train.spelledHeader)] ?? name,
  );
  return uniq(names).length === names.length ? sample.seenAs({ ...sample.table, header: names }) : sample;
}

export async function readMainTables(
  db: Database,
  files: CompetitionFiles,
  settings: TaskSettings,
  warn: (message: string) => void,
): Promise<MainTables> {
  const { split, target = [], outcomes = [], extraTrain, encoding, sheet } = settings;
  const options = { encoding, sheet, warn };
  const open = async (name: string, path: string | undefined, note = warn) =>
    path === undefined ? undefined : openTable(db, name, [path], { ...options, warn: note });
  const ofTest: string[] = [];
  let [train, test] = await together(
    openTable(db, "train_text", files.train, { ...options, insists: true }),
    open("test_text", files.test, (message) => ofTest.push(message)),
  );
  ofTest.forEach(warn);
  const underTrain = (file: FileReader) => file.seenAs(alignedTo(file.table, train.table));
  if (split) ({ train, test } = await splitByTime(train, split, settings.dateOrder));
  if (test && settings.horizon !== undefined)
    throw new FoldwiseError("SETTING_INVALID", {
      problem: `--horizon makes the rows to predict, but ${test.table.file} gives them already.`,
      remedy: `Leave --horizon out, or pass ${train.table.file} alone.`,
    });
  if ((!test || split) && target.length === 0) {
    throw new FoldwiseError("TARGET_NOT_FOUND", {
      problem: `With no test table, nothing shows which column of ${train.table.file} is the target.`,
      remedy: "Pass --target with the column to predict.",
    });
  }
  const sample = await open("sample_text", files.sample);

  const wanted = target.length > 0 ? target : (sample?.table.spelledHeader.slice(1) ?? []);
  const candidates = test && target.length === 0 ? trainOnly(train, underTrain(test)) : [];
  const isInTrain = (name: string) => findColumn(name, train.table) !== undefined;
  const lacksTarget = wanted.length > 0 ? !isInTrain(wanted.at(-1) ?? "") : candidates.length === 0;
  const labelled = lacksTarget
    ? await withLabelFile(train, {
        ...options,
        // Where train has columns that could be the target, a side table is not searched for one.
        paths: files.others.flat().filter((path) => candidates.length === 0 || isLabelFile(basename(path))),
        wanted,
        goesByName: candidates.length + target.length === 0,
      })
    : undefined;
  train = labelled?.train ?? train;
  const targets = target.map((name) => requireColumn(name, train.table, "--target"));
  const later = test ? undefined : await findLaterRows(train, targets, settings);
  if (later) ({ train, test } = later);

  // Labels and outcomes that test happens to carry are taken out here, so that nothing later can use them.
  const given = test ? underTrain(test) : train;
  const hidden = [
    ...(targets.length > 0 ? targets : carriedTargets(train, given, sample, warn)),
    ...outcomes.map((name) => requireColumn(name, train.table, "outcomes")),
  ];
  const shown = given.table.header.filter((name) => !hasName(name, hidden));
  if (shown.length === 0)
    throw new FoldwiseError("NO_FEATURES", {
      problem: `${given.table.file} has no column but the target.`,
      remedy: "Check its separator and header.",
    });

  const extra = await open("extra_text", extraTrain);
  return {
    db,
    train,
    test: given.seenAs(withColumns(given.table, shown)),
    sample: sample && sampleUnder(train, sample),
    hasTest: test !== undefined,
    later,
    extra: extra?.seenAs(withColumns(underTrain(extra).table, train.table.header)),
    others: files.others.filter((paths) => !labelled || !paths.includes(labelled.path)),
  };
}
