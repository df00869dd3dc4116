import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { digestOf } from "../../src/core/file-moves.js";
import { readLines } from "../../src/core/json-lines.js";
import { sortBy } from "../../src/core/lists.js";
import { cacheFolder, PACKAGE_ROOT } from "../../src/core/paths.js";
import { errorOf } from "../contest.js";
import { measure } from "../measure.js";
import { type Entry, markSchema, type Suite } from "../suite.js";

const REQUIREMENTS = join(PACKAGE_ROOT, "bench", "peers", "requirements.txt");
const RESULTS = join(PACKAGE_ROOT, "bench", "peers", "results.jsonl");

const PRESETS = { lightgbm: ["lightgbm"], autogluon: ["autogluon-medium", "autogluon-best"] };
export type Rival = keyof typeof PRESETS;

const resultSchema = z.object({
  competition: z.string(),
  peer: z.string(),
  /** Null for LightGBM, which takes no limit. */
  limit: z.number().nullable(),
  /** A result stands for as long as these three are unchanged. */
  machine: z.string(),
  versions: z.string(),
  data: z.string(),
  seconds: z.number(),
  peakMegabytes: z.number(),
  /** Null when it left no submission. */
  mark: markSchema.nullable(),
});
export type PeerResult = z.infer<typeof resultSchema>;

const versions = createHash("sha256").update(readFileSync(REQUIREMENTS)).digest("hex").slice(0, 12);
const machine = `${availableParallelism()} × ${cpus()[0]?.model}`;

function kept(): PeerResult[] {
  return (existsSync(RESULTS) ? readLines(RESULTS, resultSchema) : []).filter((result) => result.versions === versions);
}

export function peerPython(): string {
  const folder = join(cacheFolder(), `peers-${versions}`);
  const [python, stamp] = [join(folder, "bin", "python"), join(folder, "installed")];
  if (existsSync(stamp)) return python;
  console.error(`Installing the peers into ${folder} (several GB, once)...`);
  const run = (command: string, ...args: string[]) => execFileSync(command, args, { stdio: ["ignore", 2, 2] });
  run("python3", "-m", "venv", "--clear", folder);
  run(python, "-m", "pip", "install", "--quiet", "uv");
  // Compiling now keeps it out of the first timed run.
  run(python, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode", "-r", REQUIREMENTS);
  writeFileSync(stamp, "");
  return python;
}

/** A peer's result on this machine: the kept one, or else a new run, which is then kept. */
async function peerResult(suite: Suite, entry: Entry, peer: string, seconds: number): Promise<PeerResult> {
  const data = (await digestOf(join(suite.folderOf(entry), "train.csv"), "sha256")).toString("hex", 0, 6);
  const run = { competition: entry.name, peer, limit: peer === "lightgbm" ? null : seconds, machine, versions, data };
  const known = kept().find((result) =>
    Object.entries(run).every(([name, value]) => result[name as keyof typeof run] === value),
  );
  if (known) return known;

  const scratch = mkdtempSync(join(tmpdir(), "foldwise-peer-"));
  const submission = join(scratch, "submission.csv");
  const args = [join(suite.tools, "run_peer.py"), suite.root, entry.name, peer, String(seconds), submission];
  const measured = await measure(peerPython(), args);
  if (measured.status !== 0) console.error(`${peer} failed on ${entry.name}:\n${measured.errors.slice(-1000)}`);
  const result: PeerResult = {
    ...run,
    seconds: Number(measured.seconds.toFixed(1)),
    peakMegabytes: Math.round(measured.peakMegabytes),
    mark: measured.status === 0 ? suite.mark(entry, submission) : null,
  };
  rmSync(scratch, { recursive: true });
  writeFileSync(RESULTS, [...kept(), result].map((each) => `${JSON.stringify(each)}\n`).join(""));
  return result;
}

/** Whichever of a rival's presets scored better on the hidden labels. */
export async function bestOf(
  suite: Suite,
  entry: Entry,
  rival: Rival,
  seconds: number,
): Promise<PeerResult | undefined> {
  const results: PeerResult[] = [];
  for (const peer of PRESETS[rival]) results.push(await peerResult(suite, entry, peer, seconds));
  return sortBy(results, ({ mark }) => (mark ? errorOf(entry, mark.score) : Number.MAX_VALUE))[0];
}
