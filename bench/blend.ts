// Times `foldwise blend` on 500 models of 100,000 rows, given as CSV files in another order than train's.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { range } from "es-toolkit/math";
import { PACKAGE_ROOT } from "../src/core/paths.js";
import type { RunResult } from "../src/index.js";
import { dice } from "../test/support/competitions.js";

const [MODELS, TRAIN, TEST] = [500, 100_000, 50_000];
const root = mkdtempSync(join(tmpdir(), "foldwise-blend-"));
const random = dice();
const rows = range(TRAIN + TEST).map((id) => {
  const [x, hidden] = [random.normal(), random.normal()];
  return { id, x, hidden, y: Number(x + hidden + random.normal() > 0) };
});
const [train, test] = [rows.slice(0, TRAIN), rows.slice(TRAIN)];
const write = (file: string, header: string, lines: string[]) =>
  writeFileSync(join(root, file), `${header}\n${lines.join("\n")}\n`);
const foldwise = (...args: string[]): RunResult =>
  JSON.parse(
    String(
      execFileSync(process.execPath, [join(PACKAGE_ROOT, "build/cli/main.js"), ...args, "--json"], {
        cwd: root,
        stdio: ["ignore", "pipe", "ignore"],
      }),
    ),
  );

for (const folder of ["data", "models"]) mkdirSync(join(root, folder));
write(
  "data/train.csv",
  "id,x,y",
  train.map(({ id, x, y }) => `${id},${x},${y}`),
);
write(
  "data/test.csv",
  "id,x",
  test.map(({ id, x }) => `${id},${x}`),
);
for (const model of range(MODELS)) {
  const noise = 0.8 + random.uniform();
  const line = ({ id, x, hidden }: (typeof rows)[number]) =>
    `${id},${(1 / (1 + Math.exp(-1.7 * (x + hidden + noise * random.normal())))).toFixed(6)}`;
  write(`models/m${model}.oof.csv`, "id,y", train.map(line).reverse());
  write(`models/m${model}.test.csv`, "id,y", test.map(line));
}

const run = foldwise("run", "data", "--metric", "auc", "--time", "15s", "--folds", "5", "--no-llm");
const began = performance.now();
const blend = foldwise("blend", run.runDir, "models");
const members = Object.keys(blend.solution?.members ?? {}).length;
console.log(
  `${((performance.now() - began) / 1000).toFixed(1)} s. AUC ${blend.cvScore} by a ${blend.solution?.method} of ${members}; the run alone had ${run.cvScore}.`,
);
rmSync(root, { recursive: true });
