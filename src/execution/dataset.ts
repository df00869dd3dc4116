import { createHash } from "node:crypto";
import { createReadStream, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isTyped } from "../competition/columns.js";
import type { Competition } from "../competition/competition.js";
import { type Fold, groupFolds, latestFolds, randomFolds, validatedMask } from "../competition/folds.js";
import { type Database, identifier, literal } from "../competition/reading/database.js";
import { isClass, labelSpace, outputCount, smoothLoss } from "../competition/task.js";
import { FoldwiseError } from "../run/errors.js";
import { at, clamp, range } from "../run/lists.js";
import type { Source } from "../solution/check.js";

/** A competition as the runtime reads it: Parquet tables, and folds as .npy files. */
export interface Dataset {
  folder: string;
  folds: Fold[];
  source: Source;
}

export interface FoldPlan {
  parts: number;
  /** Fewer than `parts` leaves some rows unvalidated; more repeats the split with new seeds. */
  folds: number;
}

/** More folds where rows are few and scores noisy, fewer where one fit is a large part of the time. */
export function planFolds(
  { rows, columns, task, validation }: Competition,
  coreSeconds: number,
  wanted?: number,
): FoldPlan {
  if (wanted) return { parts: wanted, folds: wanted };
  const load = (rows.train * Math.max(10, columns.filter(isTyped).length) * outputCount(task)) / coreSeconds;
  const affordable = load > 120_000 ? 1 : load > 40_000 ? 3 : 5;
  if (validation.kind === "time") return { parts: Math.min(3, affordable), folds: Math.min(3, affordable) };
  if (affordable < 5) return { parts: affordable === 1 ? 8 : 5, folds: affordable };
  const repeats = clamp(Math.floor(Math.min(3000 / rows.train, coreSeconds / 40)), 1, 3);
  return { parts: 5, folds: 5 * repeats };
}

async function makeFolds(db: Database, competition: Competition, plan: FoldPlan, seed: number): Promise<Fold[]> {
  const { validation, rows } = competition;
  const read = (column: string) => db.column<number>(`SELECT "${column}" FROM roles ORDER BY rowid`);
  const groups = validation.group === undefined ? undefined : await read("group");
  if (validation.kind === "time") {
    const horizon = validation.horizon ?? 0;
    const times = await read("time");
    return latestFolds(times, plan.folds, groups ? horizon / (1 + horizon) : horizon, groups);
  }
  const strata = validation.kind === "stratified" ? await read("target0") : undefined;
  return range(Math.ceil(plan.folds / plan.parts))
    .flatMap((repeat) => {
      const draw = seed * 31 + repeat;
      return groups ? groupFolds(groups, plan.parts, draw) : randomFolds(rows.train, plan.parts, draw, strata);
    })
    .slice(0, plan.folds);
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

export function copyToParquet(db: Database, select: string, path: string): Promise<void> {
  return db.run(`COPY (${select}) TO ${literal(path)} (FORMAT parquet)`);
}

export async function writeDataset(
  db: Database,
  competition: Competition,
  folder: string,
  plan: FoldPlan,
  seed: number,
): Promise<Dataset> {
  const { task, validation, rows } = competition;
  const typed = competition.columns.filter(isTyped);
  mkdirSync(folder, { recursive: true });

  // A row with no group is a group of its own; one with no time counts as the earliest.
  const roles = [
    "rowid AS row",
    ...(validation.group
      ? [
          `CASE WHEN ${validation.group} IS NULL THEN -1 - rowid ELSE dense_rank() OVER (ORDER BY ${validation.group}) END AS "group"`,
        ]
      : []),
    ...(validation.time ? [`coalesce(${validation.time}, min(${validation.time}) OVER ()) AS "time"`] : []),
  ];
  await db.run(
    `CREATE TABLE roles AS SELECT * EXCLUDE (row) FROM labels JOIN (SELECT ${roles.join(", ")} FROM train) ON labels.rowid = row ORDER BY row`,
  );
  const folds = await makeFolds(db, competition, plan, seed);
  if (folds.length === 0) {
    throw new FoldwiseError("VALIDATION_UNFIT", {
      problem: `The training rows cannot be split by ${validation.kind}: they have too few distinct values of it.`,
      remedy: "Pass --validation kfold, or name another column.",
    });
  }

  const features = typed.map(({ name }) => identifier(name)).join(", ");
  const tables = { train: `SELECT ${features} FROM train`, test: `SELECT ${features} FROM test`, labels: "FROM roles" };
  const hash = createHash("sha256");
  for (const [name, select] of Object.entries(tables)) {
    await copyToParquet(db, select, join(folder, `${name}.parquet`));
    for await (const bytes of createReadStream(join(folder, `${name}.parquet`))) hash.update(bytes);
  }
  const write = (name: string, content: Buffer | string) => {
    writeFileSync(join(folder, name), content);
    hash.update(content);
  };
  for (const index of range(folds.length)) {
    write(`fold${index}.train.npy`, npy(at(folds, index).train));
    write(`fold${index}.valid.npy`, npy(at(folds, index).valid));
  }
  write("validated.npy", npy(validatedMask(folds, rows.train)));
  const targets = task.targets.map((target) => ({
    kind: target.kind,
    classes: isClass(target) ? target.classes.length : 0,
    grades: target.kind === "ordinal" ? target.classes.map(Number) : [],
  }));
  const taskSpec = {
    targets,
    metric: task.metric.family,
    topK: task.metric.topK,
    space: labelSpace(task),
    loss: smoothLoss(task),
  };
  write(
    "dataset.json",
    JSON.stringify({ task: taskSpec, seed, folds: folds.length, trainRows: rows.train, testRows: rows.test }),
  );

  const source: Source = {
    columns: typed.map(({ name, kind }) => ({ name, kind: kind === "id" || kind === "ignored" ? "text" : kind })),
    forbidden: new Map([
      ...competition.trainOnly.map((name) => [name, "is not known for test rows"] as const),
      ...task.targets.map(({ name }) => [name, "is the target"] as const),
    ]),
    targets: task.targets.map(({ name }) => name),
    outputs: outputCount(task),
    timeMatters: validation.kind === "time",
    fingerprint: hash.digest("hex").slice(0, 20),
  };
  return { folder, folds, source };
}
