// Runs the search on targets that are pure noise, where every accepted proposal is a mistake and no model beats chance.
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { range } from "es-toolkit/math";
import { runFoldwise } from "./foldwise.js";

const RUNS = 10;
const ROWS = { train: 500, test: 2000 };
const NUMBERS = range(20).map((index) => `x${index}`);
const CHANCE = 0.5;

function table(rows: number, label?: () => string | number): string {
  const row = (id: number) => [
    id,
    ...range(NUMBERS.length).map(() => Math.random().toFixed(3)),
    ...[4, 25].map((levels) => `k${Math.floor(levels * Math.random())}`),
    ...(label ? [label()] : []),
  ];
  return [["id", ...NUMBERS, "few", "many", ...(label ? ["y"] : [])], ...range(rows).map(row)].join("\n");
}

const total = { proposed: 0, accepted: 0, holding: 0, told: 0 };
for (const run of range(RUNS)) {
  const folder = mkdtempSync(join(tmpdir(), "foldwise-noise-"));
  writeFileSync(
    join(folder, "train.csv"),
    table(ROWS.train, () => Math.round(Math.random())),
  );
  writeFileSync(join(folder, "test.csv"), table(ROWS.test));
  const validation = ["stratified", "group:many", "time:x0"][run % 3] ?? "";
  const flags = ["--time", "15s", "--metric", "auc", "--validation", validation, "--artifacts", join(folder, "runs")];
  const { search, cvScore, expectedScore, warnings } = (await runFoldwise(folder, flags)).result;
  console.error(validation, cvScore, JSON.stringify(expectedScore));
  total.proposed += search.proposed;
  total.accepted += search.accepted;
  total.holding += Number(expectedScore !== null && expectedScore.low <= CHANCE && CHANCE <= expectedScore.high);
  total.told += Number(warnings.some((warning) => warning.startsWith("Nothing was learned")));
}
console.log(`${total.accepted} of ${total.proposed} tested proposals were accepted.`);
console.log(
  `Of ${RUNS} runs, ${total.holding} had an interval that holds ${CHANCE}, and ${total.told} said that nothing was learned.`,
);
