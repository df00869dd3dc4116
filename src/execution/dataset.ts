import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pick } from "es-toolkit/object";
import { isTyped } from "../competition/columns.js";
import type { Competition } from "../competition/competition.js";
import { type FoldPlan, foldMaker } from "../competition/fold-plan.js";
import { type Fold, randomFolds, validatedMask } from "../competition/folds.js";
import { POOL } from "../competition/pooling.js";
import { type Database, identifier, together } from "../competition/reading/database.js";
import { backtestRolesSql } from "../competition/series/backtests.js";
import { keySql } from "../competition/submission-format.js";
import { isClass, labelColumns, labelSpace, outputCount, smoothLoss } from "../competition/task.js";
import { digestOf } from "../core/file-moves.js";
import type { Source } from "../solution/check.js";

/** Random folds; and the run's own, with a quarter of the entities kept out of training and validated alone. */
export type OtherSplit = "random" | "unseen";

/** A competition as the runtime reads it: Parquet tables, and folds as .npy files. */
export interface Dataset {
  folder: string;
  folds: Fold[];
  validated: Uint8Array;
  predictsTestOnce: boolean;
  /** The content of dataset.json, and the query behind each table. */
  spec: Record<string, unknown>;
  selects: Record<string, string>;
  source: Source;
  /** The names of another split's folds, the same for the same number. A split that chance has no part in stays as it is. */
  freshFolds(split: number): string[];
  /** The names of folds that are only for comparison; none where there can be none. */
  otherFolds(split: OtherSplit): string[];
}

function npy(values: Int32Array | Uint8Array): Buffer {
  const type = values instanceof Int32Array ? "<i4" : "|u1";
  const header = `${`{'descr': '${type}', 'fortran_order': False, 'shape': (${values.length},)}`.padEnd(117)}\n`;
  const data = Buffer.from(values.buffer, values.byteOffset, values.byteLength);
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\x00${String.fromCharCode(header.length)}\x00${header}`, "latin1"),
    data,
  ]);
}

function writeFolds(folder: string, folds: readonly Fold[], prefix: string): string[] {
  return folds.map((fold, index) => {
    for (const part of ["train", "valid"] as const)
      writeFileSync(join(folder, `fold${prefix}${index}.${part}.npy`), npy(fold[part]));
    return `${prefix}${index}`;
  });
}

/** The labels, with what says how rows relate. A row with no group is a group of its own; one with no time is earliest. */
function rolesSql({
  task,
  rows,
  validation: { twins, group = twins, time, foldColumn, forecast },
}: Competition): string {
  const roles = [
    "rowid AS row",
    task.group && `dense_rank() OVER (ORDER BY ${identifier(task.group)}) AS query`,
    group && `CASE WHEN ${group} IS NULL THEN -1 - rowid ELSE dense_rank() OVER (ORDER BY ${group}) END AS "group"`,
    time && `coalesce(${time}, min(${time}) OVER ()) AS "time"`,
  ];
  const placed = forecast
    ? backtestRolesSql(forecast, task.metric.family === "mase")
    : `SELECT ${roles.filter(Boolean).join(", ")} FROM train`;
  const unneeded = ["row", "source", ...(foldColumn ? ["fold"] : [])];
  const outside = rows.outside > 0 ? ", (source IS NULL)::INT AS outside" : "";
  return `SELECT * EXCLUDE (${unneeded.join(", ")})${outside} FROM labels JOIN (${placed}) ON labels.rowid = row ORDER BY row`;
}

/** Each row of train and then of test, by its number in its own file and by its id. */
function namesSql({ trainText, testText, id, rows }: Competition): string {
  const ids = [trainText, testText].map((table) => keySql(table, { holds: "key", name: id }) ?? "NULL::VARCHAR");
  return `SELECT row, id FROM (
    SELECT labels.rowid AS place, source AS row, ${ids[0]} AS id FROM labels LEFT JOIN ${trainText.name} AS text ON source = text.rowid
    UNION ALL SELECT ${rows.train} + rowid, rowid, ${ids[1]} FROM ${testText.name} WHERE ${rows.test > 0}) ORDER BY place`;
}

function taskSpec({ task, validation: { forecast } }: Competition) {
  const targets = task.targets.map((target) => ({
    kind: target.kind,
    classes: isClass(target) ? target.classes.length : 0,
    grades: target.kind === "ordinal" ? target.classes.map(Number) : [],
  }));
  const { family, topK, parts = [], level } = task.metric;
  const series = forecast && pick(forecast, ["time", "keys", "frequency", "horizon", "seasons", "endTogether"]);
  const { interval } = task;
  return {
    targets,
    metric: family,
    topK,
    parts,
    space: labelSpace(task),
    loss: smoothLoss(task),
    series,
    level,
    interval,
  };
}

/** A resumed run passes the `fingerprint` that it began with, since the same table need not give the same bytes. */
export async function writeDataset(
  db: Database,
  competition: Competition,
  folder: string,
  { plan, seed, fingerprint }: { plan: FoldPlan; seed: number; fingerprint?: string | undefined },
): Promise<Dataset> {
  const { task, validation, rows } = competition;
  // A numeric id is typed only to be joined on.
  const typed = competition.columns
    .filter(isTyped)
    .filter(({ kind, spelling }) => kind !== "id" || spelling.as === "string");
  mkdirSync(folder, { recursive: true });
  await db.run(`CREATE TABLE roles AS ${rolesSql(competition)}`);
  const makeFolds = await foldMaker(db, competition);
  const folds = makeFolds(plan, seed);
  const validated = validatedMask(folds, rows.train);
  const names = writeFolds(folder, folds, "");
  writeFileSync(join(folder, "validated.npy"), npy(validated));
  const spec = {
    task: taskSpec(competition),
    seed,
    folds: folds.length,
    trainRows: rows.train,
    testRows: rows.test,
    ...(competition.submission.pooledBy && { isPooled: true }),
    ...(plan.predictsTestOnce && { predictsTestOnce: true }),
  };
  writeFileSync(join(folder, "dataset.json"), JSON.stringify(spec));

  const stored = [...typed.map(({ name }) => name), ...(competition.submission.pooledBy ? [POOL] : [])];
  const features = stored.map(identifier).join(", ");
  const selects = {
    train: `SELECT ${features} FROM train`,
    test: `SELECT ${features} FROM test`,
    labels: "FROM roles",
  };
  const hash = createHash("sha256").update(JSON.stringify([spec, plan, validation]));
  const write = async (tables: Record<string, string>) => {
    const digests: Buffer[] = [];
    for (const [name, select] of Object.entries(tables)) {
      await db.copyToParquet(select, join(folder, `${name}.parquet`));
      digests.push(await digestOf(join(folder, `${name}.parquet`), "sha256"));
    }
    return digests;
  };
  const { train, ...others } = selects;
  for (const digest of (await together(write({ train }), write({ ...others, names: namesSql(competition) }))).flat())
    hash.update(digest);

  const fresh = new Map<number, string[]>();
  const freshFolds = (split: number) => {
    const isFixed = validation.kind === "time" || validation.foldColumn !== undefined;
    const once = { parts: plan.parts, folds: Math.min(plan.folds, plan.parts) };
    const found = isFixed
      ? names
      : (fresh.get(split) ?? writeFolds(folder, makeFolds(once, seed + 7919 * split), `fresh${split}-`));
    fresh.set(split, found);
    return found;
  };
  const { entity } = validation;
  const isHeld =
    entity === undefined
      ? []
      : await db.column<number>(`SELECT (hash(${identifier(entity)}) % 4 = 0)::INT FROM train ORDER BY rowid`);
  const otherFolds = (split: OtherSplit) => {
    if (split === "random")
      return writeFolds(
        folder,
        randomFolds(rows.train - rows.outside, 5, seed, undefined, folds.length),
        "freshrandom",
      );
    const apart = folds.map(({ train, valid }) => ({
      train: train.filter((row) => !isHeld[row]),
      valid: valid.filter((row) => isHeld[row]),
    }));
    return writeFolds(
      folder,
      apart.filter(({ train, valid }) => train.length > 0 && valid.length > 0),
      "freshunseen",
    );
  };
  const source: Source = {
    columns: typed.map(({ name, kind }) => ({ name, kind: kind === "id" || kind === "ignored" ? "text" : kind })),
    forbidden: new Map([
      ...competition.trainOnly.map((name) => [name, "is not known for test rows"] as const),
      ...labelColumns(task).map((name) => [name, "is the target"] as const),
    ]),
    targets: task.targets.map(({ name }) => name),
    outputs: outputCount(task),
    outcomes: competition.outcomes,
    time:
      validation.timeColumn === undefined ? undefined : { column: validation.timeColumn, span: validation.span ?? 0 },
    countsEarlierRows: validation.time !== undefined && rows.test === 0,
    fingerprint: fingerprint ?? hash.digest("hex").slice(0, 20),
  };
  return {
    folder,
    folds,
    validated,
    predictsTestOnce: plan.predictsTestOnce ?? false,
    spec,
    selects,
    source,
    freshFolds,
    otherFolds,
  };
}
