// How long an unchanged index of 1,000 notebooks takes to open and answer, from process start to exit.
// Usage: node --import tsx bench/knowledge.ts [NOTEBOOKS]
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type FaissName, loadFaissNode } from "../src/knowledge/faiss.js";
import { openKnowledge } from "../src/knowledge/index.js";

const REPEATS = 5;
const SUBJECTS = ["churn", "rent", "fraud", "demand", "yield", "delay", "claims", "clicks", "defects", "tides"];
const STEPS = ["Missing values", "Target encoding", "Lag features", "Early stopping", "Blending"];

/** Ten cells and 100 kB of output. The same every time, so only the first benchmark pays for embedding. */
function notebook(number: number): string {
  const subject = `${SUBJECTS[number % SUBJECTS.length]} ${number}`;
  const image = { output_type: "display_data", data: { "image/png": "iVBO".repeat(5000) } };
  const cells = STEPS.flatMap((step, at) => [
    { cell_type: "markdown", source: `# ${step}\nOn the ${subject} table this moved the score by 0.00${at + 1}.` },
    { cell_type: "code", source: `scores[${at}] = validate(model, "${subject}")`, outputs: [image] },
  ]);
  return JSON.stringify({ nbformat: 4, cells });
}

async function answer(folder: string, faiss: FaissName | undefined, download: boolean): Promise<number> {
  const base = await openKnowledge({
    folders: [folder],
    interpreter: process.env.FOLDWISE_PYTHON,
    faiss,
    download,
    onWarning: (message) => {
      throw new Error(message);
    },
  });
  const found = await base?.search("how to fill in blanks", 3).finally(base.close);
  if (!base || found?.length !== 3) throw new Error("The search found nothing.");
  return base.excerpts;
}

const [first = "1000", childFolder = "", childFaiss] = process.argv.slice(2);
if (first === "--answer") {
  await answer(childFolder, childFaiss as FaissName, false);
} else {
  const count = Number(first);
  const folder = join(tmpdir(), `foldwise-bench-knowledge-${count}`);
  mkdirSync(folder, { recursive: true });
  for (let number = 0; number < count; number++) writeFileSync(join(folder, `${number}.ipynb`), notebook(number));

  const secondsFor = async (work: () => unknown): Promise<number> => {
    const start = performance.now();
    await work();
    return Math.round((performance.now() - start) / 10) / 100;
  };
  console.log(`${count} notebooks, the local model, ${cpus().length} cores of ${cpus()[0]?.model}`);
  let excerpts = 0;
  const indexing = await secondsFor(async () => {
    excerpts = await answer(folder, undefined, true);
  });
  console.log(`Bringing the index of ${excerpts} excerpts up to date: ${indexing} s`);

  for (const faiss of loadFaissNode() ? ["faiss-node", "faiss-cpu"] : ["faiss-cpu"]) {
    const command = [...process.execArgv, fileURLToPath(import.meta.url), "--answer", folder, faiss];
    const times: number[] = [];
    while (times.length < REPEATS) times.push(await secondsFor(() => execFileSync(process.execPath, command)));
    times.sort((a, b) => a - b);
    console.log(`Opening and answering on ${faiss}: median ${times[REPEATS >> 1]} s, slowest ${times.at(-1)} s`);
  }
}
