import { cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { stringify } from "csv-stringify/sync";
import { shuffled } from "../src/competition/folds.js";
import { at } from "../src/core/lists.js";
import { type Entry, Suite } from "./suite.js";

type Row = Record<string, string>;
const read = (file: string): Row[] => parse(readFileSync(file), { columns: true });
const write = (file: string, rows: Row[], columns: string[]) =>
  writeFileSync(file, stringify(rows, { header: true, columns }));

/** A suite of one competition, cut at random from another's training rows. */
export function resplit(
  suite: Suite,
  entry: Entry,
  seed: number,
  sizes: (rows: number) => { train: number; test: number },
): Suite {
  const [from, root] = [suite.folderOf(entry), mkdtempSync(join(tmpdir(), "foldwise-split-"))];
  const to = join(root, "competitions", entry.name);
  for (const folder of [to, join(root, "answers")]) mkdirSync(folder, { recursive: true });
  cpSync(join(from, "description.md"), join(to, "description.md"));
  writeFileSync(join(root, "competitions", "index.json"), JSON.stringify([entry]));

  const labelled = read(join(from, "train.csv"));
  const testColumns = Object.keys(at(read(join(from, "test.csv")), 0));
  // Where train has no id, the rows are numbered, under each spelling that test and the sample use.
  const ids = (index: number) =>
    Object.fromEntries([entry.id, at(testColumns, 0)].map((name) => [name, String(index)]));
  const rows = shuffled(labelled, seed).map((row, index) => ({ ...ids(index), ...row }));
  const size = sizes(rows.length);
  const test = rows.slice(size.train, size.train + size.test);
  const example = at(read(join(from, "sample_submission.csv")), 0);
  write(join(to, "train.csv"), rows.slice(0, size.train), Object.keys(at(labelled, 0)));
  write(join(to, "test.csv"), test, testColumns);
  write(
    join(to, "sample_submission.csv"),
    test.map((row) => ({ ...example, [entry.id]: row[entry.id] ?? "" })),
    Object.keys(example),
  );
  write(join(root, "answers", `${entry.name}.csv`), test, [entry.id, entry.target].flat());
  return new Suite(root, suite.tools);
}
