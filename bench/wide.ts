// Times the reading of wide tables: `inspect`, and a run's first submission.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { range, sum } from "es-toolkit/math";
import { markdownTable } from "../src/core/format.js";
import { FOLDWISE, runFoldwise } from "./foldwise.js";
import { measure } from "./measure.js";

const SHAPES = [
  { rows: 2000, columns: 200, time: "30s" },
  { rows: 2000, columns: 2000, time: "30s" },
  { rows: 500, columns: 20_000, time: "5m" },
];
const TELLING_COLUMNS = 5;

/** `columns` counts the id and the target. */
function table(first: number, rows: number, columns: number, isLabelled: boolean): string {
  const line = (id: number) => {
    const values = range(columns - 2).map(() => Math.random() - 0.5);
    const label = Number(sum(values.slice(0, TELLING_COLUMNS)) + Math.random() > 0.5);
    return [id, ...values.map((value) => value.toFixed(4)), ...(isLabelled ? [label] : [])];
  };
  const header = ["id", ...range(columns - 2).map((column) => `x${column}`), ...(isLabelled ? ["y"] : [])];
  return [header, ...range(rows).map((row) => line(first + row))].join("\n");
}

const found: string[][] = [];
for (const { rows, columns, time } of SHAPES) {
  const folder = mkdtempSync(join(tmpdir(), "foldwise-wide-"));
  writeFileSync(join(folder, "train.csv"), table(0, rows, columns, true));
  writeFileSync(join(folder, "test.csv"), table(rows, rows / 4, columns, false));
  const inspected = await measure(process.execPath, [...FOLDWISE, "inspect", folder]);
  if (inspected.status !== 0) throw new Error(inspected.errors);
  const run = await runFoldwise(folder, ["--time", time, "--metric", "auc", "--artifacts", join(folder, "runs")]);
  const seconds = [inspected.seconds, run.result.firstSubmissionSeconds ?? Number.NaN, run.seconds];
  const row = [`${rows} × ${columns}`, time, ...seconds.map((each) => `${each.toFixed(1)} s`)];
  found.push([...row, `${(run.peakMegabytes / 1024).toFixed(1)} GB`]);
  console.error(found.at(-1)?.join(" | "));
  rmSync(folder, { recursive: true });
}
console.log(markdownTable(["rows × columns", "--time", "inspect", "first", "exit", "memory"], found));
