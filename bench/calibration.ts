// Re-splits the suite's training files with different seeds, and counts how often the hidden score falls inside the
// expected score's interval. It reads none of the suite's answers.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { parse } from "csv-parse/sync";
import { stringify } from "csv-stringify/sync";
import { shuffled } from "../src/competition/folds.js";
import { markdownTable, percent } from "../src/reporting/format.js";
import { at, deviation, groupBy, mean, range, share } from "../src/run/lists.js";
import { runFoldwise } from "./foldwise.js";
import { type Entry, Suite } from "./suite.js";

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

type Row = Record<string, string>;
const read = (file: string): Row[] => parse(readFileSync(file), { columns: true });
const write = (file: string, rows: Row[], columns: string[]) =>
  writeFileSync(file, stringify(rows, { header: true, columns }));

/** A suite of one competition, cut at random from another's training rows. */
function resplit(suite: Suite, entry: Entry, seed: number): Suite {
  const [from, root] = [suite.folderOf(entry), mkdtempSync(join(tmpdir(), "foldwise-calibration-"))];
  const to = join(root, "competitions", entry.name);
  for (const folder of [to, join(root, "answers")]) mkdirSync(folder, { recursive: true });
  cpSync(join(suite.root, "tools"), join(root, "tools"), { recursive: true });
  cpSync(join(from, "description.md"), join(to, "description.md"));
  writeFileSync(join(root, "competitions", "index.json"), JSON.stringify([entry]));

  const labelled = read(join(from, "train.csv"));
  const testColumns = Object.keys(at(read(join(from, "test.csv")), 0));
  // Where train has no id, the rows are numbered, under each spelling that test and the sample use.
  const ids = (index: number) =>
    Object.fromEntries([entry.id, at(testColumns, 0)].map((name) => [name, String(index)]));
  const rows = shuffled(labelled, seed).map((row, index) => ({ ...ids(index), ...row }));
  const size = Math.min(at(TRAIN_ROWS, seed % TRAIN_ROWS.length), Math.round(0.6 * rows.length));
  const test = rows.slice(size, size + MOST_TEST_ROWS);
  const example = at(read(join(from, "sample_submission.csv")), 0);
  write(join(to, "train.csv"), rows.slice(0, size), Object.keys(at(labelled, 0)));
  write(join(to, "test.csv"), test, testColumns);
  write(
    join(to, "sample_submission.csv"),
    test.map((row) => ({ ...example, [entry.id]: row[entry.id] ?? "" })),
    Object.keys(example),
  );
  write(join(root, "answers", `${entry.name}.csv`), test, [entry.id, entry.target].flat());
  return new Suite(root);
}

const suite = new Suite(options.suite);
/** Each miss is in standard errors of the run's own interval, and positive where the figure promised too much. */
const runs: { name: string; isInside: boolean; expected: number; raw: number }[] = [];
for (const seed of range(Number(options.splits)).map((split) => split + Number(options["first-seed"]))) {
  for (const entry of suite.entries.filter(({ task }) => task !== "ranking")) {
    const split = resplit(suite, entry, seed);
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
