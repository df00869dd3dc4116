// Sets Foldwise beside Featuretools on the folders of build.py, in the time that Featuretools took. It resumes.
// Usage: main.ts FOLDER PYTHON, where PYTHON has requirements.txt.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { figure, markdownTable } from "../../src/core/format.js";
import { PACKAGE_ROOT } from "../../src/core/paths.js";
import { predict } from "../../src/index.js";
import { runFoldwise } from "../foldwise.js";

const [root = "", python = ""] = process.argv.slice(2);
const peerSchema = z.object({ rmse: z.number(), seconds: z.number(), features: z.int() });

const rows = [];
for (const name of readdirSync(root)) {
  const folder = join(root, name);
  const kept = join(folder, "peer.json");
  if (!existsSync(kept))
    writeFileSync(kept, execFileSync(python, [join(PACKAGE_ROOT, "bench", "related", "peer.py"), folder]));
  const peer = peerSchema.parse(JSON.parse(readFileSync(kept, "utf8")));
  const flags = [
    "--target",
    "label",
    "--metric",
    "rmse",
    "--time",
    `${Math.floor(peer.seconds)}s`,
    "--artifacts",
    join(folder, "runs"),
  ];
  const { result, seconds } = await runFoldwise(join(folder, "then"), flags);
  const { score = Number.NaN } = await predict(result.runDir, join(folder, "later.csv"), {
    out: join(folder, "said.csv"),
    data: join(folder, "now"),
  });
  rows.push([
    name,
    figure(peer.rmse),
    `${peer.seconds.toFixed(0)} s`,
    figure(score),
    `${seconds.toFixed(0)} s`,
    (score / peer.rmse).toFixed(3),
    figure(result.expectedScore?.value ?? Number.NaN),
  ]);
  console.error(rows.at(-1)?.join("  "));
}
console.log(markdownTable(["Set", "Featuretools", "Its time", "Foldwise", "Its time", "Ratio", "Expected"], rows));
