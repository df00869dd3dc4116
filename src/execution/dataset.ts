import { createHash } from "node:crypto";
import { createReadStream, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isTyped } from "../competition/columns.js";
import type { Competition } from "../competition/competition.js";
import { type FoldPlan, makeFolds } from "../competition/fold-plan.js";
import { type Fold, validatedMask } from "../competition/folds.js";
import { type Database, identifier } from "../competition/reading/database.js";
import { isClass, labelSpace, outputCount, smoothLoss } from "../competition/task.js";

import { at, range } from "../run/lists.js";
import type { Source } from "../solution/check.js";

/** A competition as the runtime reads it: Parquet tables, and folds as .npy files. */
export interface Dataset {
  folder: string;
  folds: Fold[];
  source: Source;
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

export async function writeDataset(
  db: Database,
  competition: Competition,
  folder: string,
  plan: FoldPlan,
  seed: number,
): Promise<Dataset> {
  const { task, validation, rows } = competition;
  // A numeric id is typed only to be joined on.
  const typed = competition.columns
    .filter(isTyped)
    .filter(({ kind, spelling }) => kind !== "id" || spelling.as === "string");
  const unneeded = ["row", "source", ...(validation.foldColumn ? ["fold"] : [])];
  mkdirSync(folder, { recursive: true });

  // A row with no group is a group of its own; one with no time counts as the earliest.
  const roles = [
    "rowid AS row",
    ...(task.group ? [`dense_rank() OVER (ORDER BY ${identifier(task.group)}) AS query`] : []),
    ...(validation.group
      ? [
          `CASE WHEN ${validation.group} IS NULL THEN -1 - rowid ELSE dense_rank() OVER (ORDER BY ${validation.group}) END AS "group"`,
        ]
      : []),
    ...(validation.time ? [`coalesce(${validation.time}, min(${validation.time}) OVER ()) AS "time"`] : []),
  ];
  await db.run(
    `CREATE TABLE roles AS SELECT * EXCLUDE (${unneeded.join(", ")}) FROM labels JOIN (SELECT ${roles.join(", ")} FROM train) ON labels.rowid = row ORDER BY row`,
  );
  const folds = await makeFolds(db, competition, plan, seed);

  const features = typed.map(({ name }) => identifier(name)).join(", ");
  const tables = { train: `SELECT ${features} FROM train`, test: `SELECT ${features} FROM test`, labels: "FROM roles" };
  const hash = createHash("sha256");
  for (const [name, select] of Object.entries(tables)) {
    await db.copyToParquet(select, join(folder, `${name}.parquet`));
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
    parts: task.metric.parts ?? [],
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
    outcomes: competition.outcomes,
    time:
      validation.timeColumn === undefined ? undefined : { column: validation.timeColumn, span: validation.span ?? 0 },
    fingerprint: hash.digest("hex").slice(0, 20),
  };
  return { folder, folds, source };
}
