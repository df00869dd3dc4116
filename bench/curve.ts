// Score against time: Foldwise and AutoGluon at several limits on each competition, as a table and a plot.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { figure, markdownTable } from "../src/core/format.js";
import { PACKAGE_ROOT } from "../src/core/paths.js";
import { contest, told, verdict } from "./contest.js";
import { runFoldwise } from "./foldwise.js";
import { bestOf, peerPython } from "./peers/peers.js";
import { type Entry, type Mark, SUITE_OPTIONS, Suite } from "./suite.js";

const { values: options } = parseArgs({
  options: {
    ...SUITE_OPTIONS,
    artifacts: { type: "string", default: join(tmpdir(), "foldwise-bench-curve") },
    plot: { type: "string", default: join(PACKAGE_ROOT, "docs", "score-against-time.png") },
  },
});

type Trial = readonly [solver: "Foldwise" | "AutoGluon", limit: number];

const TRIALS: Trial[] = [
  ["Foldwise", 15],
  ["Foldwise", 60],
  ["Foldwise", 300],
  ["AutoGluon", 60],
  ["AutoGluon", 300],
];
const MATCHES: [ours: string, theirs: string][] = [
  ["Foldwise 60 s", "AutoGluon 300 s"],
  ["Foldwise 300 s", "AutoGluon 300 s"],
  ["Foldwise 300 s", "Foldwise 60 s"],
];

interface Point {
  entry: Entry;
  solver: string;
  limit: number;
  name: string;
  seconds: number;
  mark: Mark;
}

const suite = new Suite(options.suite, options.tools);
const entries = suite.chosen(options.only);
const nameOf = ([solver, limit]: Trial): string => `${solver} ${limit} s`;

async function solve(entry: Entry, [solver, limit]: Trial): Promise<Pick<Point, "seconds" | "mark">> {
  if (solver === "Foldwise") {
    const flags = ["--time", `${limit}s`, "--artifacts", join(options.artifacts, entry.name)];
    const { seconds, submission } = await runFoldwise(suite.folderOf(entry), flags);
    return { seconds, mark: suite.mark(entry, submission) };
  }
  const best = await bestOf(suite, entry, "autogluon", limit);
  if (!best?.mark) throw new Error(`AutoGluon left no submission on ${entry.name} in ${limit} s.`);
  return { seconds: best.seconds, mark: best.mark };
}

mkdirSync(options.artifacts, { recursive: true });
const pointsFile = join(options.artifacts, "points.json");
const points: Point[] = [];
for (const trial of TRIALS) {
  for (const entry of entries) {
    const point = { entry, solver: trial[0], limit: trial[1], name: nameOf(trial), ...(await solve(entry, trial)) };
    points.push(point);
    writeFileSync(pointsFile, JSON.stringify(points));
    console.error(`${entry.name} | ${point.name} | ${figure(point.mark.score)} in ${point.seconds.toFixed(1)} s`);
  }
}

function markOf(entry: Entry, name: string): Mark {
  const point = points.find((each) => each.entry === entry && each.name === name);
  if (!point) throw new Error(`"${name}" is not among the trials.`);
  return point.mark;
}
const played = (entry: Entry, [ours, theirs]: [string, string]) =>
  contest(entry, markOf(entry, ours), markOf(entry, theirs));

const names = TRIALS.map(nameOf);
const scores = entries.map((entry) => [entry.name, ...names.map((name) => figure(markOf(entry, name).score))]);
const ratios = entries.map((entry) => [entry.name, ...MATCHES.map((match) => told(played(entry, match)))]);
console.log(`${markdownTable(["competition", ...names], scores)}\n`);
console.log(`${markdownTable(["competition", ...MATCHES.map((match) => match.join(" over "))], ratios)}\n`);
for (const match of MATCHES) {
  const contests = entries.map((entry) => played(entry, match));
  console.log(`${match[0]}. ${verdict(match[1], contests)}`);
}
// AutoGluon's environment already has Matplotlib.
execFileSync(peerPython(), [join(PACKAGE_ROOT, "bench", "plot_curve.py"), pointsFile, options.plot]);
