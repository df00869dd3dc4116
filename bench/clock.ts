// Runs tables whose shape makes the clock hard to keep, and times each from outside. Names given as arguments choose some.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { range, sum } from "es-toolkit/math";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { fromCsv } from "../src/competition/submission-file.js";
import { figure, markdownTable } from "../src/core/format.js";
import { at, mean } from "../src/core/lists.js";
import { runFoldwise } from "./foldwise.js";

const TIME = "30s";
const generator = xoroshiro128plus(1);
const uniform = () => uniformFloat64(generator);
const normal = () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
const normals = (count: number) => range(count).map(normal);
const dot = (a: readonly number[], b: readonly number[]) => sum(a.map((value, index) => value * at(b, index)));

type Cell = string | number;
interface Table {
  name: string;
  train: number;
  test: number;
  metric: "accuracy" | "rmse" | "logloss";
  row(): { features: Cell[]; labels: Cell[] };
}

const centres = range(250).map(() => normals(20));
function clustered() {
  const code = Math.floor(uniform() * centres.length);
  return { features: at(centres, code).map((centre) => centre + 0.5 * normal()), labels: [`class${code}`] };
}

const slopes = range(150).map(() => normals(20).map((slope) => slope / 4));
function responses() {
  const features = normals(20);
  return { features, labels: slopes.map((own) => dot(own, features) + Math.sin(2 * at(features, 0)) + 0.5 * normal()) };
}

function tags() {
  const { features, labels } = responses();
  return { features, labels: labels.map((label) => Number(label > 0.5)) };
}

const mixed = (numbers: number) => () => {
  const [features, level] = [normals(numbers), Math.floor(uniform() * 40)];
  const [a = 0, b = 0, c = 0] = features;
  return {
    features: [...features, `level${level}`, `kind${Math.floor(uniform() * 5)}`],
    labels: [Math.sin(2 * a) + b * c + Math.cos(level) + 0.5 * normal()],
  };
};

const TABLES: Table[] = [
  { name: "250-classes", train: 12_000, test: 3000, metric: "accuracy", row: clustered },
  { name: "150-numeric-targets", train: 10_000, test: 3000, metric: "rmse", row: responses },
  { name: "150-binary-targets", train: 10_000, test: 3000, metric: "logloss", row: tags },
  { name: "large-test", train: 10_000, test: 500_000, metric: "rmse", row: mixed(18) },
  { name: "50000-rows", train: 50_000, test: 20_000, metric: "rmse", row: mixed(28) },
];

const LOSSES = {
  accuracy: (said: string, truth: Cell) => Number(said === truth),
  rmse: (said: string, truth: Cell) => (Number(said) - Number(truth)) ** 2,
  logloss: (said: string, truth: Cell) => -Math.log(Math.max(1e-15, truth ? Number(said) : 1 - Number(said))),
};

/** Gives the test rows' labels. */
function write({ train, test, metric, row }: Table, folder: string): Cell[][] {
  const rows = range(train + test).map(row);
  const names = (prefix: string, cells: Cell[]) => cells.map((_, index) => `${prefix}${index}`);
  const [features, labels] = [names("x", at(rows, 0).features), names("y", at(rows, 0).labels)];
  const short = (cell: Cell) => (typeof cell === "number" ? Number(cell.toFixed(4)) : cell);
  const lines = rows.map((each, id) => [id, ...each.features, ...(id < train ? each.labels : [])].map(short).join());
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "train.csv"), [["id", ...features, ...labels], ...lines.slice(0, train)].join("\n"));
  writeFileSync(join(folder, "test.csv"), [["id", ...features], ...lines.slice(train)].join("\n"));
  writeFileSync(join(folder, "config.yaml"), JSON.stringify({ target: labels, metric }));
  return rows.slice(train).map((each) => each.labels);
}

const chosen = process.argv.slice(2);
const found: string[][] = [];
for (const table of TABLES.filter(({ name }) => chosen.length === 0 || chosen.includes(name))) {
  const { name, metric } = table;
  const folder = join(tmpdir(), "foldwise-clock", name);
  const answers = write(table, folder);
  const run = await runFoldwise(folder, ["--time", TIME, "--artifacts", `${folder}-runs`]);
  const [, ...submitted] = fromCsv(readFileSync(run.submission, "utf8"));
  const loss = mean(
    answers.flatMap((labels, row) =>
      labels.map((truth, index) => LOSSES[metric](at(at(submitted, row), index + 1), truth)),
    ),
  );
  const seconds = [run.result.firstSubmissionSeconds ?? Number.NaN, run.seconds].map((each) => `${each.toFixed(1)} s`);
  const scores = [run.result.naiveScore ?? Number.NaN, metric === "rmse" ? Math.sqrt(loss) : loss].map(figure);
  found.push([name, ...seconds, metric, ...scores]);
  console.error(found.at(-1)?.join(" | "));
}
console.log(markdownTable(["table", "first", "exit", "metric", "naive", "hidden"], found));
