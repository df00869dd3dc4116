import { mkdir, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { lock } from "proper-lockfile";
import writeFileAtomic from "write-file-atomic";
import type { z } from "zod";

/** Undefined when the record is absent, damaged or of another version: Kaggle can tell us all of it again. */
export function readRecord<T>(file: string, schema: z.ZodType<T>): Promise<T | undefined> {
  return readFile(file, "utf8")
    .then((text) => schema.parse(JSON.parse(text)))
    .catch(() => undefined);
}

export function writeRecord<T extends { formatVersion: number }>(file: string, record: T): Promise<void> {
  return writeFileAtomic(file, `${JSON.stringify(record, null, 2)}\n`);
}

/** Waits for any other process that holds `file`, then does the work. */
export async function exclusively<T>(
  file: string,
  signal: AbortSignal | undefined,
  work: () => Promise<T>,
): Promise<T> {
  await mkdir(dirname(file), { recursive: true });
  for (;;) {
    const release = await lock(file, { realpath: false, stale: 15_000 }).catch((error) => {
      if (error.code !== "ELOCKED") throw error;
    });
    if (release) return work().finally(release);
    await sleep(200, undefined, { signal });
  }
}
