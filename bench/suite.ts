import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { z } from "zod";

const entrySchema = z.looseObject({
  name: z.string(),
  task: z.string(),
  metric: z.string(),
  higher_is_better: z.boolean(),
  id: z.string(),
  target: z.union([z.string(), z.array(z.string())]),
});
export type Entry = z.infer<typeof entrySchema>;

const peerResultSchema = z.object({ score: z.number().nullable(), seconds: z.number() });
const peersSchema = z.object({ results: z.record(z.string(), z.record(z.string(), peerResultSchema)) });

const readJson = (file: string): unknown => JSON.parse(readFileSync(file, "utf8"));

/** A folder of competitions/ (with index.json), answers/, tools/score.py and, if peers were recorded, peers.json. */
export class Suite {
  readonly root: string;
  readonly entries: Entry[];

  constructor(folder: string) {
    this.root = resolve(folder);
    const index = join(this.root, "competitions", "index.json");
    if (!existsSync(index)) throw new Error(`${index} does not exist. Pass --suite with a folder of competitions.`);
    this.entries = z.array(entrySchema).parse(readJson(index));
  }

  folderOf({ name }: Entry): string {
    return join(this.root, "competitions", name);
  }

  /** The only step that reads the hidden labels. Throws when the scorer refuses the file. */
  score({ name }: Entry, submission: string): number {
    const printed = execFileSync("python3", [join(this.root, "tools", "score.py"), this.root, name, submission]);
    return z.object({ score: z.number() }).parse(JSON.parse(String(printed))).score;
  }

  recordedPeers({ name }: Entry): Record<string, z.infer<typeof peerResultSchema>> {
    const file = join(this.root, "peers.json");
    return existsSync(file) ? (peersSchema.parse(readJson(file)).results[name] ?? {}) : {};
  }
}

export const errorOf = (entry: Entry, score: number): number => (entry.higher_is_better ? 1 - score : score);
