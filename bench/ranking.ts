// Measures each ranking operator alone on the suite's ranking competition. It installs PyTorch if that is absent.
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { toCsv } from "../src/competition/submission-file.js";
import { JobQueue, PRIORITY } from "../src/execution/job-queue.js";
import { Ledger } from "../src/execution/ledger.js";
import { LocalPool } from "../src/execution/local-pool.js";
import { usableCores } from "../src/execution/machine.js";
import { preparePython } from "../src/execution/python-environment.js";
import { baseFeatures } from "../src/modelling/base-features.js";
import { joined, modelOn, setOf } from "../src/modelling/feature-sets.js";
import { historyIdeas } from "../src/modelling/ideas/history.js";
import { portfolio } from "../src/modelling/portfolio.js";
import { Publisher } from "../src/modelling/publisher.js";
import { castOf } from "../src/modelling/ranking.js";
import { refit } from "../src/modelling/refit.js";
import { prepareWorkbench, withCompetition } from "../src/pipeline/load.js";
import { markdownTable } from "../src/reporting/format.js";
import { FILES, RunFolder } from "../src/run/artifacts.js";
import { Clock } from "../src/run/clock.js";
import { parseSettings } from "../src/run/settings.js";
import { DATA, type Graph, node } from "../src/solution/graph.js";
import { applyPatches, endOf } from "../src/solution/patches.js";
import { Suite } from "./suite.js";

const suite = new Suite(process.argv[2] ?? "../shared");
const entry = suite.entries.find(({ task }) => task === "ranking");
if (!entry) throw new Error("The suite has no ranking competition.");

const python = await preparePython({ extras: ["torch"], onProgress: console.error });
const pool = new LocalPool(usableCores(), { python, threads: 1, onOutput: console.error });
const [clock, folder, settings] = [
  new Clock(3600),
  new RunFolder(mkdtempSync(join(tmpdir(), "foldwise-ranking-"))),
  parseSettings({}),
];
const ledger = new Ledger(folder.path(FILES.events), clock);
const site = {
  settings,
  clock,
  ledger,
  folder,
  python,
  hasTorch: true,
  cellsPerFit: Infinity,
  provider: undefined,
  signal: new AbortController().signal,
  queue: new JobQueue(pool, clock),
  onError: console.error,
};
const extras = { recipes: Promise.resolve([]), deliveryEnd: () => clock.end };
const bench = await withCompetition(suite.folderOf(entry), settings, (competition, db) =>
  prepareWorkbench(site, competition, db, extras),
);
const publisher = new Publisher(bench, console.error);
await publisher.close();

async function measured(label: string, graph: Graph, members = [endOf(graph).id]): Promise<string[]> {
  const terms = { priority: PRIORITY.stage, deadline: clock.end };
  if (members.length === 1) await bench.scheduler.evaluate({ graph, stage: "train", ...terms });
  const measure = await bench.scheduler.judge("score", bench.scheduler.check(graph, "predictions"), terms);
  const ensemble = {
    method: label,
    graph: [...graph, node("submit", "submit.rank", [endOf(graph).id])],
    members: Object.fromEntries(members.map((id) => [id, null])),
    measure,
  };
  const file = `${endOf(graph).id}.csv`;
  folder.write(file, toCsv(await publisher.render({ ensemble, copies: await refit(bench, ensemble, clock.end) })));
  return [label, measure.score.toFixed(4), entry ? suite.mark(entry, folder.path(file)).score.toFixed(4) : ""];
}

const { competition, shape } = bench;
const { user = "", item = "" } = castOf(competition) ?? {};
const base = baseFeatures(competition);
const codes = setOf(node("codes", "features.raw_categorical", [DATA.id], { columns: [user, item] }));
const ideas = [...historyIdeas({ competition, shape, columns: base.columns }), codes];
const quick = { rounds: 300, learningRate: 0.1, minLeaf: 100, columnShare: 0.4, l2: 10 };
const rawFields = competition.profile.columns
  .filter(
    ({ name, distinct }) =>
      ![user, item, competition.validation.timeColumn].includes(name) && distinct > 2 && distinct < 300,
  )
  .map(({ name }) => name);
const plain = joined(codes, setOf(node("raw_fields", "features.columns", [DATA.id], { columns: rawFields })));

const planned = portfolio(bench).filter(({ type }) => type !== "model.catboost");
const graphs = planned.map(({ name, type, features, params }) =>
  typeof features === "string"
    ? modelOn(joined(base, ...ideas.slice(0, -1)), name, type, quick)
    : modelOn(features, name, type, params),
);
const rows = await Promise.all([
  measured("model.fm over raw fields", modelOn(plain, "plain_fm", "model.fm", {})),
  measured("model.lightgbm_binary on the joined table", modelOn(base, "plain", "model.lightgbm_binary", quick)),
  ...ideas.map((idea) =>
    measured(
      `+ ${endOf(idea.nodes).type}`,
      modelOn(joined(base, idea), `with_${endOf(idea.nodes).id}`, "model.lightgbm_binary", quick),
    ),
  ),
  ...graphs.map((graph) => measured(`${endOf(graph).type} (${endOf(graph).id})`, graph)),
]);
const ids = graphs.map((graph) => endOf(graph).id);
const everything = joined(...graphs.map((nodes) => ({ nodes, outputs: [] }))).nodes;
rows.push(
  await measured(
    "ensemble.seed_bag of lightgbm_binary",
    applyPatches(ledger.graphOf("lightgbm_binary"), [{ op: "bag_node", seeds: 3 }]),
  ),
);
rows.push(
  await measured(
    "ensemble.rank_average of those models",
    [...everything, node("ranks", "ensemble.rank_average", ids)],
    ids,
  ),
);
pool.close();
console.log(markdownTable(["operator", "validation", "hidden"], rows));
