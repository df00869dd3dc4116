// Measures each ranking operator alone on the suite's ranking competition. It installs PyTorch if that is absent.

import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rankingColumnsOf } from "../src/competition/ranking-columns.js";
import { toCsv } from "../src/competition/submission-file.js";
import { markdownTable } from "../src/core/format.js";
import { RunFolder } from "../src/core/run-folder.js";
import { Publisher } from "../src/ensemble/publisher.js";
import { refit } from "../src/ensemble/refit.js";
import { LocalPool } from "../src/execution/local-pool.js";
import { usableCores } from "../src/execution/machine.js";
import { preparePython } from "../src/execution/python-environment.js";
import { baseFeatures } from "../src/features/base-features.js";
import { historyIdeas } from "../src/features/ideas/history.js";
import { joined, modelOn, setOf } from "../src/solution/feature-set.js";
import { DATA, type Graph, node } from "../src/solution/graph.js";
import { applyPatches, endOf } from "../src/solution/patches.js";
import { crossValidate } from "../src/training/cross-validation.js";
import { portfolio } from "../src/training/plans.js";
import { openContext } from "./context.js";
import { Suite } from "./suite.js";

const suite = new Suite(process.argv[2] ?? "../shared");
const entry = suite.entries.find(({ task }) => task === "ranking");
if (!entry) throw new Error("The suite has no ranking competition.");

const python = await preparePython({ extras: ["torch"], onProgress: console.error });
const pool = new LocalPool(usableCores(), { python, threads: 1, onOutput: console.error });
const folder = new RunFolder(mkdtempSync(join(tmpdir(), "foldwise-ranking-")));
const context = await openContext({ pool, python, extras: ["torch"] }, suite.folderOf(entry), folder, 3600);
const { ledger } = context;
const publisher = new Publisher(context, console.error);
await publisher.close();

async function measured(label: string, graph: Graph, members = [endOf(graph).id]): Promise<string[]> {
  const options = context.budget.urgently();
  if (members.length === 1) await crossValidate(context, { graph, stage: "train" }, options);
  const measure = await context.scheduler.judge("score", context.scheduler.check(graph, "predictions"), {}, options);
  const ensemble = {
    method: label,
    graph: [...graph, node("submit", "submit.rank", [endOf(graph).id])],
    members: Object.fromEntries(members.map((id) => [id, null])),
    measure,
  };
  const file = `${endOf(graph).id}.csv`;
  folder.write(file, toCsv(await publisher.render({ ensemble, foldModels: await refit(context, ensemble) })));
  return [label, measure.score.toFixed(4), entry ? suite.score(entry, folder.path(file)).toFixed(4) : ""];
}

const { competition, shape } = context;
const { user = "", item = "" } = rankingColumnsOf(competition) ?? {};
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

const planned = portfolio(context).filter(({ type }) => type !== "model.catboost");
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
