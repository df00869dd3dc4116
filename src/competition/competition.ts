import { basename } from "node:path";
import { scanInput } from "../guards/scan-tables.js";
import { FoldwiseError } from "../run/errors.js";
import { at, listed } from "../run/lists.js";
import { type Column, countValues, isTyped, type TypedColumn, typeColumns, typingSql } from "./columns.js";
import type { Finding } from "./detection/finding.js";
import { filledInTest, findId, findTargets, requireColumn, type Tables } from "./detection/roles.js";
import { detectTask } from "./detection/task-detection.js";
import { chooseValidation, type Validation } from "./detection/validation.js";
import { findFiles } from "./files.js";
import { type Profile, profileOf, type Samples, sampleRows } from "./profile.js";
import type { Database } from "./reading/database.js";
import { FileReader } from "./reading/file-reader.js";
import type { DateOrder } from "./reading/spellings.js";
import { readTextTable } from "./reading/text-table.js";
import { findSubmissionFormat, type SubmissionFormat } from "./submission-format.js";
import { isClass, type Task } from "./task.js";

/** What the user said, which wins over anything that the files suggest. */
export interface Overrides {
  target?: readonly string[] | undefined;
  id?: string | undefined;
  metric?: Finding<string> | undefined;
  positive?: string | undefined;
  validation?: string | undefined;
  drop?: readonly string[] | undefined;
  dateOrder?: DateOrder | undefined;
}

export interface Competition {
  folder: string;
  description: string;
  task: Task;
  id: string;
  validation: Validation;
  findings: Record<"targets" | "id" | "metric" | "validation", Finding<unknown>>;
  rows: { train: number; test: number };
  columns: Column[];
  /** Columns besides the targets that only train has. */
  trainOnly: string[];
  profile: Profile;
  samples: Samples;
  /** The targets in the same sampled rows, with classes as codes. */
  labelSamples: Samples;
  submission: SubmissionFormat;
  warnings: string[];
}

const FEWEST_ROWS = 10;

/** Reads a folder, and leaves the typed tables `train`, `test` and `labels` in `db`. */
export async function loadCompetition(db: Database, folder: string, overrides: Overrides): Promise<Competition> {
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message);
  const files = findFiles(folder);
  if (files.others.length > 0)
    warn(`Only the main tables are used, not ${listed(files.others.map((path) => basename(path)))}.`);
  const read = async (name: string, path: string) => FileReader.open(db, await readTextTable(db, `${name}_text`, path));
  const train = await read("train", files.train);
  const test = await read("test", files.test);
  const tables: Tables = { db, train, test, sample: files.sample ? await read("sample", files.sample) : undefined };

  const targets = await findTargets(tables, overrides.target ?? []);
  const id = await findId(tables, targets.value, overrides.id);
  const { description } = files;
  (await scanInput(db, [train.table, test.table], description)).forEach(warn);
  const { metric: wanted, positive, dateOrder } = overrides;
  const { task, metric, labelSql } = await detectTask(tables, {
    targets: targets.value,
    description,
    metric: wanted,
    positive,
    warn,
  });
  if (metric.isGuess) warn(`The metric, ${metric.value.title}, is a guess: ${metric.reason}. Pass --metric to set it.`);
  const submission = await findSubmissionFormat(tables, task, id.value, warn);

  const excluded = new Map([
    ...(overrides.drop ?? []).map((name) => [requireColumn(name, train.table, "--drop"), "dropped by --drop"] as const),
    ...targets.value.map((name) => [name, "it is the target"] as const),
  ]);
  const guessedColumns = await typeColumns({ train, test, id: id.value.inTest, excluded, dateOrder, warn });
  const rows = {
    train: await writeTypedTables(tables, requireFeatures(guessedColumns), labelSql, warn),
    test: test.table.rows,
  };

  const typed = guessedColumns.filter(isTyped);
  const counts = await countValues(db, "train", typed);
  const varied = typed
    .map((column, index) => ({ ...column, counts: at(counts, index) }))
    .filter(({ counts: { distinct, filled } }) => distinct + Number(filled < rows.train) > 1);
  const variedNames = new Set(varied.map(({ name }) => name));
  const columns = guessedColumns
    .filter(({ name }) => !targets.value.includes(name))
    .map(
      (column): Column =>
        isTyped(column) && !variedNames.has(column.name)
          ? { name: column.name, kind: "ignored", reason: "it is constant" }
          : column,
    );
  requireFeatures(columns);

  const names = [...variedNames];
  const sampleOf = async (table: "train" | "test"): Promise<Samples> =>
    new Map(
      (await sampleRows(db, table, names, rows[table], names.length)).map((values, index) => [
        at(names, index),
        values,
      ]),
    );
  const samples = { train: await sampleOf("train"), test: await sampleOf("test") };
  const labelNames = labelSql.map((_, index) => `target${index}`);
  const labels = (await sampleRows(db, "labels", labelNames, rows.train, names.length)) as number[][];
  const profile = profileOf({
    columns: varied,
    samples: samples.train,
    targets: task.targets,
    labels,
    rows: rows.train,
  });
  const evidence = {
    db,
    columns: profile.columns,
    samples,
    rows,
    hasClasses: task.targets.some((target) => isClass(target) || target.kind === "ordinal"),
  };
  const validation = await chooseValidation(evidence, overrides.validation);

  return {
    folder,
    description,
    task,
    id: id.value.name,
    validation: validation.value,
    findings: { targets, id, metric, validation },
    rows,
    columns,
    trainOnly: train.table.header.filter((name) => !targets.value.includes(name) && !filledInTest(name, tables)),
    profile,
    samples: samples.train,
    labelSamples: new Map(task.targets.map(({ name }, index) => [name, at(labels, index)])),
    submission,
    warnings,
  };
}

function requireFeatures(columns: readonly Column[]): TypedColumn[] {
  if (columns.some((column) => isTyped(column) && column.kind !== "id")) return columns.filter(isTyped);
  const reasons = columns.slice(0, 8).map(({ name, reason }) => `"${name}": ${reason}`);
  throw new FoldwiseError("NO_FEATURES", {
    problem: `No column is left to learn from (${reasons.join("; ")}).`,
    remedy: "Check that train and test have the same header.",
  });
}

/** Returns the number of training rows that have every label. */
async function writeTypedTables(
  { db, train, test }: Tables,
  columns: readonly TypedColumn[],
  labelSql: readonly string[],
  warn: (message: string) => void,
): Promise<number> {
  const labelled = labelSql.map((sql) => `(${sql}) NOT NULL`).join(" AND ");
  for (const [name, file, kept] of [
    ["train", train, labelled],
    ["test", test, "true"],
  ] as const) {
    const { select, warnings } = await typingSql(file, columns);
    await db.run(`CREATE TABLE ${name} AS SELECT ${select} FROM (FROM ${file.table.name} WHERE ${kept})`);
    warnings.forEach(warn);
  }
  const labels = labelSql.map((sql, index) => `(${sql})::DOUBLE AS target${index}`);
  await db.run(`CREATE TABLE labels AS SELECT ${labels.join(", ")} FROM ${train.table.name} WHERE ${labelled}`);
  const rows = at(await db.column<number>("SELECT count(*) FROM labels"), 0);
  if (rows < train.table.rows)
    warn(`${train.table.rows - rows} rows of ${train.table.file} have no label and are left out.`);
  if (rows >= FEWEST_ROWS) return rows;
  throw new FoldwiseError("TOO_FEW_ROWS", {
    problem: `${train.table.file} has ${rows} labelled rows, too few to validate a model on.`,
    remedy: `Give it at least ${FEWEST_ROWS}.`,
  });
}
