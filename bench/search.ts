// Solves each competition twice in the same time: as usual, and with the search's time given to tuning.
// With --split SEED, each is first cut anew from its training rows.
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { figure, markdownTable } from "../src/core/format.js";
import { type Contest, contest, told, verdict } from "./contest.js";
import { runFoldwise } from "./foldwise.js";
import { resplit } from "./resplit.js";
import { SUITE_OPTIONS, Suite } from "./suite.js";

const { values: options } = parseArgs({
  options: {
    ...SUITE_OPTIONS,
    split: { type: "string" },
    time: { type: "string", default: "5m" },
    artifacts: { type: "string", default: join(tmpdir(), "foldwise-bench-search") },
  },
});

const TUNING_ALONE = ["--iterations", "0", "--trials", "10000"];

const sizes = (rows: number) => ({ train: Math.round(0.75 * rows), test: rows });

const given = new Suite(options.suite, options.tools);
const contests: Contest[] = [];
const rows: string[][] = [];
for (const entry of given.chosen(options.only)) {
  const suite = options.split === undefined ? given : resplit(given, entry, Number(options.split), sizes);
  const solve = async (...flags: string[]) => {
    const artifacts = join(options.artifacts, entry.name);
    const run = await runFoldwise(suite.folderOf(entry), ["--time", options.time, "--artifacts", artifacts, ...flags]);
    return { ...run, mark: suite.mark(entry, run.submission) };
  };
  const [searched, tuned] = [await solve(), await solve(...TUNING_ALONE)];
  const found = contest(entry, searched.mark, tuned.mark);
  const { accepted, proposed } = searched.result.search;
  contests.push(found);
  rows.push([
    entry.name,
    entry.metric,
    ...[searched, tuned].map(({ mark, seconds }) => `${figure(mark.score)} in ${seconds.toFixed(0)} s`),
    told(found),
    `${accepted} of ${proposed}`,
  ]);
  console.error(rows.at(-1)?.join(" | "));
}
console.log(`${markdownTable(["competition", "metric", "search", "tuning alone", "ratio", "accepted"], rows)}\n`);
console.log(verdict("tuning alone", contests));
