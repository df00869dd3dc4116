// Runs Foldwise on each competition of a suite, one after another, and sets its scores beside its peers'.
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { figure, markdownTable, percent } from "../src/reporting/format.js";
import type { RunResult } from "../src/reporting/results.js";
import { mean, sortBy } from "../src/run/lists.js";
import { runFoldwise } from "./foldwise.js";
import { type Entry, errorOf, Suite } from "./suite.js";

const { values: options, positionals: extraFlags } = parseArgs({
  allowPositionals: true,
  options: {
    suite: { type: "string", default: "../shared" },
    only: { type: "string" },
    time: { type: "string", default: "60s" },
    artifacts: { type: "string", default: join(tmpdir(), "foldwise-bench") },
  },
});

const PEERS = { LightGBM: /^lightgbm$/, AutoGluon: /^autogluon/ };

/** The best recorded score among the peers whose name matches. */
function peerScore(suite: Suite, entry: Entry, names: RegExp): number | undefined {
  const scores = Object.entries(suite.recordedPeers(entry)).flatMap(([name, { score }]) =>
    names.test(name) && score !== null ? [score] : [],
  );
  return sortBy(scores, (score) => errorOf(entry, score))[0];
}

function isDetected(entry: Entry, { task }: RunResult): boolean {
  const expected = [[entry.target].flat(), entry.id, entry.metric.replace(/^mean_/, "")];
  return JSON.stringify([task.targets, task.id, task.metric]) === JSON.stringify(expected);
}

function verdict(peer: string, ratios: readonly number[]): string {
  const tally = (test: (ratio: number) => boolean) => ratios.filter(test).length;
  const isTie = (ratio: number) => Math.abs(ratio - 1) < 1e-4;
  const [wins, ties] = [tally((ratio) => ratio < 1 && !isTie(ratio)), tally(isTie)];
  const geometric = Math.exp(mean(ratios.map(Math.log))).toFixed(3);
  return `Against ${peer}: ${wins} wins, ${ties} ties, ${ratios.length - wins - ties} losses; geometric mean of the error ratios ${geometric}.`;
}

const suite = new Suite(options.suite);
const chosen = suite.entries.filter(
  ({ name }) => options.only?.split(",").some((part) => name.startsWith(part)) ?? true,
);
const ratios = new Map(Object.keys(PEERS).map((peer) => [peer, [] as number[]]));
const rows: string[][] = [];
for (const entry of chosen) {
  const flags = ["--time", options.time, "--artifacts", join(options.artifacts, entry.name), ...extraFlags];
  const run = await runFoldwise(suite.folderOf(entry), flags);
  const score = suite.score(entry, run.submission);
  const peers = Object.entries(PEERS).map(([peer, names]) => {
    const theirs = peerScore(suite, entry, names);
    if (theirs === undefined) return "";
    const ratio = errorOf(entry, score) / errorOf(entry, theirs);
    ratios.get(peer)?.push(ratio);
    return `${figure(theirs)} (${ratio.toFixed(3)})`;
  });
  rows.push([
    entry.name,
    isDetected(entry, run.result) ? run.result.task.metric : `${run.result.task.metric}, MISREAD`,
    figure(run.result.cvScore ?? Number.NaN),
    figure(score),
    ...peers,
    run.seconds.toFixed(1),
    run.result.firstSubmissionSeconds?.toFixed(1) ?? "",
    percent(run.busyShare),
    run.peakMegabytes.toFixed(0),
  ]);
  console.error(rows.at(-1)?.join("  "));
}

const peerColumns = Object.keys(PEERS).map((peer) => `${peer} (error ratio)`);
const header = ["competition", "metric", "CV", "hidden", ...peerColumns, "wall s", "first s", "busy", "peak MB"];
console.log(`${markdownTable(header, rows)}\n`);
for (const [peer, found] of ratios) if (found.length > 0) console.log(verdict(peer, found));
