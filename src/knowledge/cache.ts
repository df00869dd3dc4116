import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { z } from "zod";
import { messageOf } from "../core/errors.js";
import { cacheFolder } from "../core/paths.js";
import type { Warn } from "./files.js";
import type { Embedder } from "./vectors.js";

/** Raise it when the layout of an entry or the way files are split and embedded changes. */
const FORMAT_VERSION = 1;
const SEAL_LENGTH = 64;

export const sha256 = (data: string | Uint8Array): string => createHash("sha256").update(data).digest("hex");

/**
 * What one embedder made of one set of folders. An entry is a single file, replaced atomically: a SHA-256 of the
 * rest, a line of JSON, then raw bytes. One that is damaged or gone reads as absent and is made again, so processes
 * need no lock between them.
 */
export class IndexCache {
  readonly #folder: string;
  readonly #warn: Warn;
  #writable = true;

  constructor(folders: readonly string[], { name, dimensions }: Embedder, warn: Warn) {
    const key = sha256(JSON.stringify([name, dimensions, folders.map((folder) => resolve(folder))]));
    this.#folder = join(cacheFolder(), "knowledge", `v${FORMAT_VERSION}-${key.slice(0, 24)}`);
    this.#warn = warn;
  }

  async read<T>(name: string, schema: z.ZodType<T>): Promise<{ header: T; bytes: Buffer } | undefined> {
    const file = await readFile(join(this.#folder, name)).catch(() => Buffer.alloc(0));
    const body = file.subarray(SEAL_LENGTH);
    if (file.toString("latin1", 0, SEAL_LENGTH) !== sha256(body)) return undefined;
    const end = body.indexOf("\n");
    const header = schema.safeParse(JSON.parse(body.toString("utf8", 0, end)));
    return header.success ? { header: header.data, bytes: body.subarray(end + 1) } : undefined;
  }

  async write(name: string, header: object, bytes: Uint8Array): Promise<void> {
    if (!this.#writable) return;
    const body = Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), bytes]);
    try {
      await mkdir(this.#folder, { recursive: true });
      // The seal catches a torn write, so there is no need to wait for the disk.
      await writeFileAtomic(join(this.#folder, name), Buffer.concat([Buffer.from(sha256(body)), body]), {
        fsync: false,
      });
    } catch (error) {
      this.#writable = false;
      this.#warn(`The knowledge index cannot be saved, so it will be made again next time: ${messageOf(error)}.`);
    }
  }

  /** Removes the entries with this ending that are not in `wanted`. */
  async prune(ending: string, wanted: ReadonlySet<string>): Promise<void> {
    if (!this.#writable) return;
    for (const name of await readdir(this.#folder)) {
      if (name.endsWith(ending) && !wanted.has(name)) await rm(join(this.#folder, name), { force: true });
    }
  }
}
