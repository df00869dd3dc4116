// Forecasts each set of a folder from its history alone, and sets the hidden scores beside its peers' stored ones.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { markdownTable, percent } from "../src/core/format.js";
import { mean } from "../src/core/lists.js";
import { runFoldwise } from "./foldwise.js";

const { values: options } = parseArgs({
  options: {
    data: { type: "string", default: "../shared/forecasts" },
    tool: { type: "string", default: "../shared/tools/forecasts.py" },
    time: { type: "string", default: "60s" },
    only: { type: "string" },
  },
});

const scores = z.object({ mase: z.number(), inside: z.number() });
const peers = z.object({ "seasonal-naive": scores, ets: scores, theta: scores, "chronos-2": scores });
const sets = z
  .array(z.object({ name: z.string(), horizon: z.int(), peers }))
  .parse(JSON.parse(readFileSync(join(options.data, "index.json"), "utf8")))
  .filter(({ name }) => options.only?.split(",").includes(name) ?? true);
const tool = (...args: string[]) => execFileSync("python3", ["-B", options.tool, ...args], { encoding: "utf8" });

const rows: string[][] = [];
const found: { classical: number; chronos: number; inside: number }[] = [];
for (const { name, horizon, peers: theirs } of sets) {
  const folder = join(tmpdir(), "foldwise-forecasts", name);
  tool("build", options.data, name, folder);
  const task = ["--target", "value", "--horizon", String(horizon), "--interval", "0.9"];
  const run = await runFoldwise(join(folder, "history.csv"), [
    ...task,
    "--time",
    options.time,
    "--artifacts",
    join(folder, "runs"),
  ]);
  const { mase, inside } = scores.parse(JSON.parse(tool("score", options.data, name, run.result.forecastFile ?? "")));
  const classical = [theirs["seasonal-naive"], theirs.ets, theirs.theta].map((each) => each.mase);
  found.push({ classical: mase / Math.min(...classical), chronos: mase / theirs["chronos-2"].mase, inside });
  const { value = 0, low = 0, high = 0 } = run.result.expectedScore ?? {};
  rows.push([
    name,
    ...[...classical, theirs["chronos-2"].mase, mase].map((each) => each.toFixed(3)),
    `${value.toFixed(2)} (${low.toFixed(2)} to ${high.toFixed(2)})`,
    percent(inside, 1),
    `${run.seconds.toFixed(0)} s`,
  ]);
  console.error(rows.at(-1)?.join(" | "));
}

const geometric = (ratios: number[]) => Math.exp(mean(ratios.map(Math.log))).toFixed(3);
console.log(
  markdownTable(["set", "seasonal naive", "ETS", "Theta", "Chronos-2", "Foldwise", "expected", "inside", "exit"], rows),
);
console.log(`\nOver the best classical MASE: ${geometric(found.map(({ classical }) => classical))}`);
console.log(`Over Chronos-2's: ${geometric(found.map(({ chronos }) => chronos))}`);
console.log(`Inside the 90% intervals: ${percent(mean(found.map(({ inside }) => inside)), 1)}`);
