import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { FoldwiseError } from "../core/errors.js";
import { listed, sortBy } from "../core/lists.js";
import { holderOf } from "./dump.js";
import { mediaIn, refuseMedia } from "./media.js";
import { findLayout } from "./reading/layout.js";
import { TABLE_NAME } from "./reading/readable-file.js";
import type { TaskSettings } from "./task-settings.js";

export interface CompetitionFiles {
  folder: string;
  /** Several are stacked. */
  train: string[];
  test: string | undefined;
  sample: string | undefined;
  /** Tables that are none of the above. Those that differ only by "train" and "test" are one table. */
  others: string[][];
  description: string;
}

const DESCRIPTION = /^(task_)?description\.(md|txt)$/i;
const isReadme = (name: string): boolean => /^readme\.(md|txt)$/i.test(name);
/** Where MLE-bench keeps what a competitor may see. */
const INNER_FOLDERS = ["prepared/public", "public"];
/** For each role, the stems that name it, from the surest to the loosest. */
const STEMS = {
  train: [/^train$/, /^train(ing)?[-_ ]?(data|set)?$/, /(^|[-_ ])train(ing)?($|[-_ \d])/],
  test: [/^test$/, /^test(ing)?[-_ ]?(data|set)?$/, /(^|[-_ ])test(ing)?($|[-_ \d])/],
  sample: [/^sample[-_ ]?submission$/, /sample.*(submi|solution)|submi.*(sample|format|example)/, /submission/],
};
type Role = keyof typeof STEMS;

export const stemOf = (name: string): string => name.replace(/\.zip$/i, "").replace(TABLE_NAME, "");
const subjectOf = (name: string): string =>
  stemOf(name)
    .toLowerCase()
    .replace(/train(ing)?|test(ing)?/, "");
const isTable = (name: string): boolean =>
  (TABLE_NAME.test(name.replace(/\.zip$/i, "")) || /^(train|test)\.zip$/i.test(name)) &&
  !/description|readme|licen[cs]e|requirements/i.test(name);

/** y_train, train_labels, trainLabels */
export const isLabelFile = (name: string): boolean =>
  /label|target|answer|outcome|(^|[-_ ])y($|[-_ ])/i.test(stemOf(name));

/** Those that `isLesser` does not hold for, unless that leaves none. */
function preferred(names: readonly string[], isLesser: (name: string) => boolean): string[] {
  return names.every(isLesser) ? [...names] : names.filter((name) => !isLesser(name));
}

/** A workbook beside other tables is mostly their source or their dictionary. */
const isWorkbook = (name: string): boolean => /\.xlsx$/i.test(name);

function filesOf(folder: string): string[] {
  const isFile = (name: string) =>
    !/^(\.|~\$)/.test(name) && statSync(join(folder, name), { throwIfNoEntry: false })?.isFile();
  return readdirSync(folder).filter(isFile).sort();
}

function named(role: Role, tables: readonly string[], folder: string): string | undefined {
  const size = (name: string) => statSync(join(folder, name)).size;
  for (const stem of STEMS[role]) {
    const found = tables.filter((name) => stem.test(stemOf(name).toLowerCase()));
    const matches = preferred(preferred(found, isLabelFile), isWorkbook);
    if (matches.length === 0) continue;
    // train_orders beside train_users, each with its twin for test: the largest is the main table.
    const areTwinned =
      role !== "sample" &&
      matches.every((name) => tables.filter((other) => subjectOf(other) === subjectOf(name)).length === 2);
    if (matches.length === 1 || areTwinned) return sortBy(matches, (name) => -size(name))[0];
    throw new FoldwiseError("FILE_AMBIGUOUS", {
      problem: `Which is the ${role} table in ${folder}: ${listed(matches)}?`,
      remedy: `Keep one, name it ${role === "sample" ? "sample_submission" : role}.csv, or name it under "files" in the folder's config.yaml.`,
    });
  }
  return undefined;
}

/** Of tables with odd names, the one pair whose headers differ as train's and test's do. */
async function pairByHeader(tables: readonly string[], folder: string): Promise<string[]> {
  const headerOf = (name: string) =>
    findLayout(join(folder, name)).then(
      (layout) => layout?.header.map((cell) => cell.trim().toLowerCase()) ?? [],
      (): string[] => [],
    );
  const headers = await Promise.all(tables.slice(0, 20).map(async (name) => ({ name, header: await headerOf(name) })));
  const pairs = headers.flatMap((train) =>
    headers
      .filter(
        ({ header }) =>
          header.length < train.header.length &&
          2 * header.length > train.header.length &&
          header.slice(1).every((cell) => train.header.includes(cell)),
      )
      .map((test) => [train.name, test.name]),
  );
  return pairs.length === 1 ? pairs.flat() : [];
}

export async function findFiles(
  given: string,
  { files: wanted = {}, target, split, extraTrain, encoding, sheet }: TaskSettings,
): Promise<CompetitionFiles> {
  const entry = statSync(given, { throwIfNoEntry: false });
  if (!entry)
    throw new FoldwiseError("FOLDER_NOT_FOUND", {
      problem: `${given} does not exist.`,
      remedy: "Pass the folder that holds train.csv and test.csv.",
    });
  if (entry.isFile())
    return { folder: given, train: [given], test: undefined, sample: undefined, others: [], description: "" };

  const inner = filesOf(given).some(isTable)
    ? undefined
    : INNER_FOLDERS.map((name) => join(given, name)).find(existsSync);
  const folder = inner ?? given;
  const names = filesOf(folder);
  const pathOf = (name: string) => resolve(folder, name);
  // A table that is there both packed and unpacked is one table.
  const tables = names.filter(
    (name) =>
      isTable(name) &&
      !(/\.(zip|gz)$/i.test(name) && names.includes(name.replace(/\.\w+$/, ""))) &&
      !(
        isWorkbook(name) &&
        names.some((other) => !isWorkbook(other) && isTable(other) && stemOf(other) === stemOf(name))
      ) &&
      pathOf(name) !== (extraTrain && resolve(extraTrain)),
  );

  const sample = wanted.sample ?? named("sample", tables, folder);
  const rest = tables.filter((name) => name !== sample);
  let train = wanted.train ?? [named("train", rest, folder) ?? []].flat();
  let test = split
    ? undefined
    : (wanted.test ??
      rest.find(
        (name) =>
          train.length === 1 &&
          name !== train[0] &&
          subjectOf(name) === subjectOf(String(train[0])) &&
          /test/i.test(name),
      ) ??
      named("test", rest, folder));
  if (train.length === 0 || (test === undefined && !split)) {
    const [label] = train.length === 0 && rest.length > 1 && test === undefined ? (target ?? []) : [];
    const holder = label && (await holderOf(label, folder, rest, { encoding, sheet }));
    if (label && !holder)
      throw new FoldwiseError("TARGET_NOT_FOUND", {
        problem: `No table in ${folder} has a column "${label}". It holds ${listed(rest)}.`,
        remedy: "Pass --target with a column of one of them.",
      });
    if (holder && !isLabelFile(holder)) train = [holder];
    const [larger, smaller] = await pairByHeader(rest, folder);
    const lone = preferred(preferred(rest, isWorkbook), isLabelFile);
    if (larger && (train.length === 0 || train.includes(larger))) [train, test] = [[larger], smaller];
    else if (train.length === 0 && lone.length === 1 && test === undefined) train = lone;
    else if (train.length === 0 && holder) train = [holder];
  }
  const lacksTest = test === undefined && !split && !target?.length;
  if (train.length === 0 || lacksTest) {
    const missing = train.length === 0 ? "train" : "test";
    refuseMedia(mediaIn(folder));
    throw new FoldwiseError("FILE_NOT_FOUND", {
      problem: `${folder} has no ${missing} table. ${names.length > 0 ? `It holds ${listed(names)}.` : "It holds no files."}`,
      remedy: `Add ${missing}.csv (.tsv, .csv.gz, .csv.zip, .xlsx and .parquet work too)${missing === "test" ? ", or pass --target to train without one" : ", or pass --target to learn from the table that holds it"}.`,
    });
  }

  // An earlier submission is no side table.
  const others = rest.filter((name) => ![...train, test].includes(name) && !/submission/i.test(name));
  return {
    folder,
    train: train.map(pathOf),
    test: test && pathOf(test),
    sample: sample && (test || split) ? pathOf(sample) : undefined,
    others: [...new Set(others.map(subjectOf))].map((subject) =>
      others.filter((name) => subjectOf(name) === subject).map(pathOf),
    ),
    description: preferred(
      names.filter((name) => DESCRIPTION.test(name) || isReadme(name)),
      isReadme,
    )
      .map((name) => readFileSync(pathOf(name), "utf8"))
      .join("\n\n"),
  };
}
