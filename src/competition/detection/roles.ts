import { uniq } from "es-toolkit/array";
import { FoldwiseError } from "../../core/errors.js";
import { at, listed, risingShare, share, sortBy } from "../../core/lists.js";
import { plainWords } from "../metrics.js";
import { isBulk } from "../reading/blanks.js";
import type { Database } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import { findColumn, hasName, matchName, spelledName } from "../reading/names.js";
import { isNumber } from "../reading/numbers.js";
import { cellOf, type TextTable } from "../reading/text-table.js";
import { type Finding, guessed, known } from "./finding.js";
import { isUnnamed } from "./row-counters.js";

export interface Tables {
  db: Database;
  train: FileReader;
  /** Under train's names. */
  test: FileReader;
  sample: FileReader | undefined;
}

export function requireColumn(
  wanted: string,
  table: Pick<TextTable, "file" | "header" | "spelledHeader">,
  flag: string,
): string {
  const name = findColumn(wanted, table);
  if (name) return name;
  throw new FoldwiseError("COLUMN_NOT_FOUND", {
    problem: `${table.file} has no column "${wanted}". Its columns are: ${listed(table.header, 40)}.`,
    remedy: `Pass ${flag} with one of them.`,
  });
}

/** Some test files carry the target as an empty column. */
export function filledInTest(name: string, { train, test }: Tables): string | undefined {
  const match = hasName(name, train.table.header) ? name : matchName(name, test.table.header);
  return match && test.sample(match).length > 0 ? match : undefined;
}

/** The sample's columns that hold predictions: all but the first and those copied from test. */
export function sampleOutputs(tables: Tables, targets: readonly string[] = []): string[] {
  const header = tables.sample?.table.header ?? [];
  const isKey = (name: string) => filledInTest(name, tables) !== undefined && !matchName(name, targets);
  const outputs = header.filter((name) => !isKey(name));
  const isUnknownId = outputs.length === header.length && header.length > 1 && !matchName(at(header, 0), targets);
  return isUnknownId ? outputs.slice(1) : outputs;
}

/** The class that a sample column stands for: `Died`, or `Status_C` for class `C`. */
export function classNamedBy(column: string, classes: readonly string[]): string | undefined {
  const suffixes = [...column.matchAll(/[-_ .]|(?<=[a-z])(?=\d)/gi)].map((match) =>
    column.slice(match.index + match[0].length),
  );
  return [column, ...suffixes].map((name) => matchName(name, classes)).find(Boolean);
}

function isCalledTarget(name: string, description: string): boolean {
  const text = ` ${plainWords(description).replace(/[^\p{L}\p{N}]+/gu, " ")} `;
  const column = plainWords(name).trim();
  const leads = [
    "label",
    "target",
    "label is",
    "target is",
    "label column",
    "target column",
    "target variable",
    "predict",
    "predict the",
  ];
  return (
    leads.some((lead) => text.includes(` ${lead} ${column} `)) ||
    ["target", "label"].some((word) => text.includes(` ${column} is the ${word} `))
  );
}

export async function findTargets(
  tables: Tables,
  wanted: readonly string[],
  description: string,
  otherRoles: readonly (string | undefined)[],
): Promise<Finding<string[]>> {
  const { db, train, test, sample } = tables;
  if (wanted.length > 0) {
    return known(uniq(wanted.map((name) => requireColumn(name, train.table, "--target"))), "given by --target");
  }
  const candidates = train.table.header.filter((name) => !filledInTest(name, tables) && !otherRoles.includes(name));
  const outputs = sampleOutputs(
    tables,
    candidates.filter((name) => name !== train.table.header[0] || candidates.length === 1),
  );
  const named = outputs.flatMap((name) => matchName(name, candidates) ?? []);
  if (sample && outputs.length > 0 && named.length === outputs.length) {
    return known(named, `in ${train.table.file} and ${sample.table.file}, but not in ${test.table.file}`);
  }

  const labelled: string[] = [];
  for (const name of candidates.filter((each) => train.sample(each).length > 0)) {
    if (outputs.length > 1) {
      const cell = cellOf(train.table, name);
      const classes = await db.column<string>(
        `SELECT DISTINCT ${cell} FROM ${train.table.name} WHERE ${cell} NOT NULL LIMIT 5000`,
      );
      const matched = uniq(outputs.flatMap((output) => classNamedBy(output, classes) ?? []));
      if (matched.length === classes.length)
        return known([name], `its classes are the columns of ${sample?.table.file}`);
    }
    if (isUnnamed(train, name)) continue;
    if (candidates.length === 1 || !(await looksLikeId(train, name))) labelled.push(name);
  }
  if (labelled.length === 1)
    return known(labelled, `the only label in ${train.table.file} that ${test.table.file} lacks`);
  const described = labelled.filter((name) => isCalledTarget(name, description));
  if (described.length === 1)
    return guessed(described, `of the columns that ${test.table.file} lacks, the description calls it the label`);
  if (labelled.length === 0) {
    const blank = candidates.length > 0 ? `, except for ${listed(candidates)}, which cannot be a label` : "";
    throw new FoldwiseError("TARGET_NOT_FOUND", {
      problem: `There is no target: every column of ${train.table.file} is in ${test.table.file} too${blank}.`,
      remedy: `Add the labels to ${train.table.file}, or pass --target with the column to predict.`,
    });
  }
  throw new FoldwiseError("TARGET_AMBIGUOUS", {
    problem: `Which column should be predicted: ${listed(labelled)}? ${test.table.file} lacks them all, and no sample submission names one.`,
    remedy: "Pass --target with the answer, once for each target.",
  });
}

/** A repeated row or a blank cell does not make a feature of an id. */
const ID_VARIETY = 0.99;

/** Different in every row, and either a word or whole numbers in order or without gaps. */
export async function looksLikeId(file: FileReader, column: string): Promise<boolean> {
  const { db, table } = file;
  const values = file.sample(column);
  const isWhole = (value: string) => /^\d+(\.0)?$/.test(value);
  const areWholes = isBulk(values, isWhole);
  if (values.length === 0 || (!areWholes && share(values, isNumber) > 0.5)) return false;
  const [first] = table.header.filter((name) => !isUnnamed(file, name));
  const numbers = values.filter(isWhole).map(Number);
  const isOrdered = risingShare(numbers) >= ID_VARIETY;
  const isLikely =
    !areWholes || isOrdered || column === first || Math.max(...numbers) - Math.min(...numbers) <= table.rows;
  const variety = column === first ? ID_VARIETY : 1;
  if (!isLikely || uniq(values).length < variety * values.length) return false;
  const [distinct = 0] = await db.numbers(`SELECT count(DISTINCT ${cellOf(table, column)}) FROM ${table.name}`);
  return distinct >= variety * table.rows;
}

export interface Id {
  /** As the submission spells it. */
  name: string;
  /** Undefined when test has no such column. */
  inTest: string | undefined;
}

export async function findId(
  tables: Tables,
  targets: readonly string[],
  wanted: string | undefined,
): Promise<Finding<Id>> {
  const { db, test, sample } = tables;
  const outputs = sampleOutputs(tables, targets);
  const keys = sample?.table.header.filter((name) => !outputs.includes(name)) ?? [];
  if (wanted) {
    const inTest = requireColumn(wanted, test.table, "--id");
    return known(
      { name: matchName(inTest, keys) ?? keys[0] ?? spelledName(inTest, test.table), inTest },
      "given by --id",
    );
  }
  const [name] = keys;
  if (sample && name) {
    const sharesValues = async (column: string): Promise<boolean> => {
      const [theirs, ours] = [cellOf(sample.table, name), cellOf(test.table, column)];
      const strangers = `SELECT ${theirs} FROM ${sample.table.name} EXCEPT SELECT ${ours} FROM ${test.table.name}`;
      return (await db.column(`${strangers} LIMIT 1`)).length === 0 && (await looksLikeId(test, column));
    };
    const inTest =
      matchName(name, test.table.header) ?? (await findAsync(test.table.header.slice(0, 50), sharesValues));
    return known({ name, inTest }, `the first column of ${sample.table.file}`);
  }
  const isShort = (column: string) => test.sample(column).every((value) => value.split(" ").length <= 2);
  const { train } = tables;
  const ordered = sortBy(test.table.header, (each) => Number(isUnnamed(test, each)));
  const column = await findAsync(
    ordered,
    async (each) =>
      (await looksLikeId(test, each)) &&
      isShort(each) &&
      (!hasName(each, train.table.header) || (await looksLikeId(train, each))),
  );
  if (column)
    return guessed(
      { name: spelledName(column, test.table), inTest: column },
      "the first column that is different in every row",
    );
  return guessed(
    { name: "id", inTest: undefined },
    `no column identifies the rows of ${test.table.file}, so they are numbered from 0`,
  );
}

async function findAsync<T>(values: readonly T[], test: (value: T) => Promise<boolean>): Promise<T | undefined> {
  for (const value of values) if (await test(value)) return value;
  return undefined;
}
