// Re-splits the suite's training files with different seeds, and counts how often the hidden score falls inside the
// expected score's interval. It reads none of the suite's answers.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { range } from "es-toolkit/math";
import { markdownTable, percent } from "../src/core/format.js";
import { at, deviation, groupBy, mean, share } from "../src/core/lists.js";
import { runFoldwise } from "./foldwise.js";
import { resplit } from "./resplit.js";
import { Suite } from "./suite.js";

const { values: options } = parseArgs({
  options: {
    suite: { type: "string", default: "../shared" },
    splits: { type: "string", default: "5" },
    "first-seed": { type: "string", default: "1" },
    time: { type: "string", default: "10s" },
  },
});

/** Small, since that is where an estimate is hardest and a short run still does some choosing. */
const TRAIN_ROWS = [400, 700, 1000, 1500, 2500];
const MOST_TEST_ROWS = 3000;
const Z = 1.645;

const suite = new Suite(options.suite);
/** Each miss is in standard errors of the run's own interval, and positive where the figure promised too much. */
const runs: { name: string; isInside: boolean; expected: number; raw: number }[] = [];
for (const seed of range(Number(options.splits)).map((split) => split + Number(options["first-seed"]))) {
  for (const entry of suite.entries.filter(({ task }) => task !== "ranking")) {
    const split = resplit(suite, entry, seed, (rows) => ({
      train: Math.min(at(TRAIN_ROWS, seed % TRAIN_ROWS.length), Math.round(0.6 * rows)),
      test: MOST_TEST_ROWS,
    }));
    const { result, submission } = await runFoldwise(split.folderOf(entry), [
      "--time",
      options.time,
      "--seed",
      String(seed),
      "--artifacts",
      join(split.root, "runs"),
    ]);
    const hidden = split.score(entry, submission);
    if (!result.expectedScore || result.cvScore === null) throw new Error(`${result.runDir} has no expected score.`);
    const { value, low, high } = result.expectedScore;
    const miss = (figure: number) => ((entry.higher_is_better ? 1 : -1) * (figure - hidden)) / ((high - low) / 2 / Z);
    runs.push({
      name: entry.name,
      isInside: low <= hidden && hidden <= high,
      expected: miss(value),
      raw: miss(result.cvScore),
    });
    console.error(JSON.stringify({ ...runs.at(-1), seed, hidden, runDir: result.runDir }));
  }
}

const summary = (name: string, some: typeof runs) => [
  name,
  some.length,
  percent(share(some, ({ isInside }) => isInside)),
  mean(some.map(({ expected }) => expected)).toFixed(2),
  mean(some.map(({ raw }) => raw)).toFixed(2),
  deviation(some.map(({ expected }) => expected)).toFixed(2),
];
const rows = [
  ...[...groupBy(runs, ({ name }) => name)].map(([name, some]) => summary(name, some)),
  summary("all", runs),
];
console.log(markdownTable(["data", "runs", "inside", "bias of the estimate", "bias of the CV score", "spread"], rows));
