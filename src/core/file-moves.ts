import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, readdir, rename, stat } from "node:fs/promises";
import { dirname, join, relative } from "node:path";

export async function digestOf(file: string, algorithm: "md5" | "sha256"): Promise<Buffer> {
  const hash = createHash(algorithm);
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest();
}

export async function sizeOf(file: string): Promise<number | undefined> {
  return (await stat(file).catch(() => undefined))?.size;
}

/** Every file below `folder`, relative to it. */
export async function filesIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile());
  return files.map((entry) => relative(folder, join(entry.parentPath, entry.name))).sort();
}

/** The first of `names` that would replace something different if it were moved across. */
export async function firstClash(names: readonly string[], from: string, to: string): Promise<string | undefined> {
  for (const name of names) {
    const existing = await stat(join(to, name)).catch(() => undefined);
    if (!existing) continue;
    if (!existing.isFile()) return name;
    if (!(await digestOf(join(from, name), "sha256")).equals(await digestOf(join(to, name), "sha256"))) return name;
  }
  return undefined;
}

export async function moveFiles(names: readonly string[], from: string, to: string): Promise<void> {
  for (const name of names) {
    await mkdir(dirname(join(to, name)), { recursive: true });
    await rename(join(from, name), join(to, name));
  }
}
