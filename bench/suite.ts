import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { z } from "zod";
import { PACKAGE_ROOT } from "../src/core/paths.js";

const entrySchema = z.looseObject({
  name: z.string(),
  task: z.string(),
  metric: z.string(),
  higher_is_better: z.boolean(),
  id: z.string(),
  target: z.union([z.string(), z.array(z.string())]),
});
export type Entry = z.infer<typeof entrySchema>;

export const markSchema = z.object({
  score: z.number(),
  /** The score with each block of the test rows left out in turn. */
  jackknife: z.array(z.number()),
});
export type Mark = z.infer<typeof markSchema>;

/** The command-line options that name a suite and some of its competitions. */
export const SUITE_OPTIONS = {
  suite: { type: "string", default: "../shared" },
  tools: { type: "string" },
  only: { type: "string" },
} as const;

const python = (...args: string[]): unknown => JSON.parse(String(execFileSync("python3", ["-B", ...args])));

/** A folder of competitions/ (with index.json) and answers/. `tools` holds score.py and run_peer.py. */
export class Suite {
  readonly root: string;
  readonly tools: string;
  readonly entries: Entry[];

  constructor(folder: string, tools: string = join(folder, "tools")) {
    this.root = resolve(folder);
    this.tools = resolve(tools);
    const index = join(this.root, "competitions", "index.json");
    if (!existsSync(index)) throw new Error(`${index} does not exist. Pass --suite with a folder of competitions.`);
    if (!existsSync(join(this.tools, "score.py")))
      throw new Error(`${this.tools} has no score.py. Pass --tools with the folder that has it.`);
    this.entries = z.array(entrySchema).parse(JSON.parse(readFileSync(index, "utf8")));
  }

  /** The entries whose names start with any of a comma-separated list; all of them without one. */
  chosen(starts: string | undefined): Entry[] {
    return this.entries.filter(({ name }) => starts?.split(",").some((start) => name.startsWith(start)) ?? true);
  }

  folderOf({ name }: Entry): string {
    return join(this.root, "competitions", name);
  }

  /** Only this and `mark` read the hidden labels. Throws when the scorer refuses the file. */
  score({ name }: Entry, submission: string): number {
    return markSchema.pick({ score: true }).parse(python(join(this.tools, "score.py"), this.root, name, submission))
      .score;
  }

  /** The score, and what it takes to tell a lead from luck. */
  mark({ name }: Entry, submission: string): Mark {
    return markSchema.parse(
      python(join(PACKAGE_ROOT, "bench", "jackknife.py"), this.tools, this.root, name, submission),
    );
  }
}
