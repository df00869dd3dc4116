// Runs the search on targets that are pure noise, where every accepted proposal is a mistake.
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { range } from "es-toolkit/math";
import { percent } from "../src/core/format.js";
import { runFoldwise } from "./foldwise.js";

const RUNS = 10;
const ROWS = { train: 800, test: 200 };

function table(rows: number, label?: () => string | number): string {
  const row = (id: number) => [
    id,
    ...range(6).map(() => Math.random().toFixed(3)),
    ...[4, 25].map((levels) => `k${Math.floor(levels * Math.random())}`),
    ...(label ? [label()] : []),
  ];
  return [["id", ..."abcdefgh", ...(label ? ["y"] : [])], ...range(rows).map(row)].join("\n");
}

const total = { proposed: 0, accepted: 0 };
for (const run of range(RUNS)) {
  const folder = mkdtempSync(join(tmpdir(), "foldwise-noise-"));
  const isBinary = run % 2 === 0;
  writeFileSync(
    join(folder, "train.csv"),
    table(ROWS.train, () => (isBinary ? Math.round(Math.random()) : Math.random().toFixed(3))),
  );
  writeFileSync(join(folder, "test.csv"), table(ROWS.test));
  const { result } = await runFoldwise(folder, [
    "--time",
    "15s",
    "--metric",
    isBinary ? "auc" : "rmse",
    "--artifacts",
    join(folder, "runs"),
  ]);
  console.error(result.search);
  total.proposed += result.search.proposed;
  total.accepted += result.search.accepted;
}
console.log(
  `${total.accepted} of ${total.proposed} tested proposals were accepted (${percent(total.accepted / total.proposed, 1)}).`,
);
