// Runs Foldwise and its peers on each competition of a suite, one after another, and sets their scores side by side.
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { figure, markdownTable, percent } from "../src/reporting/format.js";
import type { RunResult } from "../src/reporting/results.js";
import { sortBy } from "../src/run/lists.js";
import { duration } from "../src/run/setting-types.js";
import { type Contest, contest, errorOf, told, verdict } from "./contest.js";
import { runFoldwise } from "./foldwise.js";
import { type PeerResult, peerResult } from "./peers/peers.js";
import { type Entry, SUITE_OPTIONS, Suite } from "./suite.js";

const { values: options, positionals: extraFlags } = parseArgs({
  allowPositionals: true,
  options: {
    ...SUITE_OPTIONS,
    time: { type: "string", default: "60s" },
    peers: { type: "string", default: "lightgbm,autogluon" },
    "peer-time": { type: "string" },
    artifacts: { type: "string", default: join(tmpdir(), "foldwise-bench") },
  },
});

const PRESETS = { lightgbm: ["lightgbm"], autogluon: ["autogluon-medium", "autogluon-best"] };
type Rival = keyof typeof PRESETS;

const rivals = z
  .array(z.enum(["lightgbm", "autogluon"]))
  .parse(options.peers === "none" ? [] : options.peers.split(","));
const peerSeconds = duration.parse(options["peer-time"] ?? options.time);
const suite = new Suite(options.suite, options.tools);

/** Whichever of a rival's presets scored better on the hidden labels. */
async function bestOf(entry: Entry, rival: Rival): Promise<PeerResult | undefined> {
  const results: PeerResult[] = [];
  for (const peer of PRESETS[rival]) results.push(await peerResult(suite, entry, peer, peerSeconds));
  return sortBy(results, ({ mark }) => (mark ? errorOf(entry, mark.score) : Number.MAX_VALUE))[0];
}

function isDetected(entry: Entry, { task }: RunResult): boolean {
  const expected = [[entry.target].flat(), entry.id, entry.metric.replace(/^mean_/, "")];
  return JSON.stringify([task.targets, task.id, task.metric]) === JSON.stringify(expected);
}

const cost = ({ seconds, peakMegabytes }: Pick<PeerResult, "seconds" | "peakMegabytes">): string =>
  `${seconds.toFixed(1)} s, ${(peakMegabytes / 1024).toFixed(1)} GB`;

const contests: Record<Rival, Contest[]> = { lightgbm: [], autogluon: [] };
const scores: string[][] = [];
const costs: string[][] = [];
for (const entry of suite.chosen(options.only)) {
  const flags = ["--time", options.time, "--artifacts", join(options.artifacts, entry.name), ...extraFlags];
  const run = await runFoldwise(suite.folderOf(entry), flags);
  const { task, cvScore, firstSubmissionSeconds } = run.result;
  const ours = suite.mark(entry, run.submission);
  const metric = isDetected(entry, run.result) ? task.metric : `${task.metric}, MISREAD`;
  const scored = [entry.name, metric, figure(cvScore ?? Number.NaN), figure(ours.score)];
  const spent = [entry.name, `${firstSubmissionSeconds?.toFixed(1)} s`, percent(run.busyShare), cost(run)];
  for (const rival of rivals) {
    const theirs = await bestOf(entry, rival);
    const found = theirs?.mark && contest(entry, ours, theirs.mark);
    if (found) contests[rival].push(found);
    scored.push(found && theirs.mark ? `${figure(theirs.mark.score)} (${told(found)})` : "failed");
    spent.push(theirs ? cost(theirs) : "");
  }
  scores.push(scored);
  costs.push(spent);
  console.error([...scored, ...spent.slice(1)].join(" | "));
}

console.log(`${markdownTable(["competition", "metric", "CV", "hidden", ...rivals], scores)}\n`);
console.log(`${markdownTable(["competition", "first", "busy", "foldwise", ...rivals], costs)}\n`);
for (const rival of rivals) console.log(verdict(rival, contests[rival]));
