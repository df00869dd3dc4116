// Runs Foldwise and its peers on each competition of a suite, one after another, and sets their scores side by side.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { figure, markdownTable, percent } from "../src/core/format.js";
import { duration } from "../src/core/setting-types.js";
import type { RunResult } from "../src/reporting/results.js";
import { type Contest, contest, told, verdict } from "./contest.js";
import { runFoldwise } from "./foldwise.js";
import { bestOf, type PeerResult, type Rival } from "./peers/peers.js";
import { type Entry, SUITE_OPTIONS, Suite } from "./suite.js";

const { values: options, positionals: extraFlags } = parseArgs({
  allowPositionals: true,
  options: {
    ...SUITE_OPTIONS,
    time: { type: "string", default: "60s" },
    peers: { type: "string", default: "lightgbm,autogluon" },
    "peer-time": { type: "string" },
    scores: { type: "string" },
    artifacts: { type: "string", default: join(tmpdir(), "foldwise-bench") },
  },
});

const rivals = z
  .array(z.enum(["lightgbm", "autogluon"]))
  .parse(options.peers === "none" ? [] : options.peers.split(","));
const peerSeconds = duration.parse(options["peer-time"] ?? options.time);
const suite = new Suite(options.suite, options.tools);

function isDetected(entry: Entry, { task }: RunResult): boolean {
  const expected = [[entry.target].flat(), entry.id, entry.metric.replace(/^mean_/, "")];
  return JSON.stringify([task.targets, task.id, task.metric]) === JSON.stringify(expected);
}

/** Of the 90% interval that the run gave. */
const isInside = (score: number, { expectedScore }: RunResult): boolean =>
  expectedScore !== null && expectedScore.low <= score && score <= expectedScore.high;

const cost = ({ seconds, peakMegabytes }: Pick<PeerResult, "seconds" | "peakMegabytes">): string =>
  `${seconds.toFixed(1)} s, ${(peakMegabytes / 1024).toFixed(1)} GB`;

const contests: Record<Rival, Contest[]> = { lightgbm: [], autogluon: [] };
const scores: string[][] = [];
const costs: string[][] = [];
/** The hidden scores so far, saved as each comes. A competition that is among them is not run again. */
const saved = z
  .record(z.string(), z.number())
  .parse(options.scores && existsSync(options.scores) ? JSON.parse(readFileSync(options.scores, "utf8")) : {});
for (const entry of suite.chosen(options.only).filter(({ name }) => !(name in saved))) {
  const flags = ["--time", options.time, "--artifacts", join(options.artifacts, entry.name), ...extraFlags];
  const run = await runFoldwise(suite.folderOf(entry), flags);
  const { task, cvScore, firstSubmissionSeconds } = run.result;
  const ours = suite.mark(entry, run.submission);
  saved[entry.name] = ours.score;
  if (options.scores) writeFileSync(options.scores, JSON.stringify(saved));
  const metric = isDetected(entry, run.result) ? task.metric : `${task.metric}, MISREAD`;
  const scored = [
    entry.name,
    metric,
    figure(cvScore ?? Number.NaN),
    figure(ours.score),
    isInside(ours.score, run.result) ? "yes" : "no",
  ];
  const spent = [entry.name, `${firstSubmissionSeconds?.toFixed(1)} s`, percent(run.busyShare), cost(run)];
  for (const rival of rivals) {
    const theirs = await bestOf(suite, entry, rival, peerSeconds);
    const found = theirs?.mark && contest(entry, ours, theirs.mark);
    if (found) contests[rival].push(found);
    scored.push(found && theirs.mark ? `${figure(theirs.mark.score)} (${told(found)})` : "failed");
    spent.push(theirs ? cost(theirs) : "");
  }
  scores.push(scored);
  costs.push(spent);
  console.error([...scored, ...spent.slice(1)].join(" | "));
}

console.log(`${markdownTable(["competition", "metric", "CV", "hidden", "inside", ...rivals], scores)}\n`);
console.log(`${markdownTable(["competition", "first", "busy", "foldwise", ...rivals], costs)}\n`);
for (const rival of rivals) console.log(verdict(rival, contests[rival]));
