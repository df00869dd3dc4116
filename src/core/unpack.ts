import { createWriteStream } from "node:fs";
import { mkdir, mkdtemp, open, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { crc32 } from "node:zlib";
import { extract } from "tar";
import { openPromise } from "yauzl";
import { FoldwiseError, messageOf } from "./errors.js";
import { filesIn, firstClash, moveFiles } from "./file-moves.js";

export interface UnpackLimits {
  /** Levels of archive, the download itself included. */
  depth: number;
  /** Entries and bytes are counted over all levels together. */
  entries: number;
  bytes: number;
}

export function limitsFor(archiveBytes: number): UnpackLimits {
  return { depth: 3, entries: 200_000, bytes: Math.max(2 ** 30, 200 * archiveBytes) };
}

// A lone .gz stays as it is: tables are read straight from gzip.
const READABLE = /\.(zip|tar|tgz|tar\.gz)$/i;
const UNREADABLE = /\.(7z|rar|bz2|xz|zst)$/i;

/** The files that are still packed, for want of a reader or because they lie too deep. */
export const isArchive = (name: string): boolean => READABLE.test(name) || UNREADABLE.test(name);

/** Unpacks `archive` into the new folder `into`, and the archives inside it beside themselves. */
export async function unpackArchive(
  archive: string,
  into: string,
  options: { name: string; limits?: UnpackLimits; signal?: AbortSignal | undefined },
): Promise<void> {
  const limits = options.limits ?? limitsFor((await stat(archive)).size);
  const spent = { entries: 0, bytes: 0 };

  async function unpack(file: string, folder: string, name: string, level: number): Promise<void> {
    const admit: Admit = (entry) => {
      options.signal?.throwIfAborted();
      if (/^([/\\]|[a-z]:)|(^|[/\\])\.\.([/\\]|$)/i.test(entry.path)) {
        throw unsafe(name, `its entry ${JSON.stringify(entry.path)} leads out of the folder`);
      }
      if (entry.kind === "other") throw unsafe(name, `its entry ${JSON.stringify(entry.path)} is a link or a device`);
      spent.entries++;
      spent.bytes += entry.size;
      if (spent.entries > limits.entries) throw unsafe(name, `it holds more than ${limits.entries} entries`);
      if (spent.bytes > limits.bytes) throw unsafe(name, `it expands to more than ${limits.bytes} bytes`);
      return entry.kind === "file" && !/(^|\/)(__MACOSX\/|\._|\.DS_Store$)/.test(entry.path);
    };
    await mkdir(folder, { recursive: true });
    await ((await isZip(file)) ? unzip : untar)(file, folder, admit, options.signal).catch((error) => {
      options.signal?.throwIfAborted();
      throw error instanceof FoldwiseError || error.code === "ENOSPC" ? error : damaged(name, error);
    });
    if (level === limits.depth) return;

    for (const inner of (await filesIn(folder)).filter((each) => READABLE.test(each))) {
      const [path, contents] = [join(folder, inner), await mkdtemp(`${into}-`)];
      await unpack(path, contents, basename(inner), level + 1);
      await rm(path);
      const names = await filesIn(contents);
      // When two archives hold different files of one name, the later becomes a folder of its own.
      if (await firstClash(names, contents, dirname(path))) await rename(contents, path);
      else await moveFiles(names, contents, dirname(path));
      await rm(contents, { recursive: true, force: true });
    }
  }

  await unpack(archive, into, options.name, 1);
}

/** Whether to write an entry. Throws when the archive must be refused. */
const TAR_KINDS: Record<string, "file" | "folder"> = {
  Directory: "folder",
  File: "file",
  OldFile: "file",
  ContiguousFile: "file",
};

type Admit = (entry: { path: string; size: number; kind: "file" | "folder" | "other" }) => boolean;

async function isZip(file: string): Promise<boolean> {
  const handle = await open(file);
  const { buffer } = await handle.read(Buffer.alloc(2), 0, 2, 0).finally(() => handle.close());
  return buffer.toString("latin1") === "PK";
}

async function unzip(file: string, folder: string, admit: Admit, signal?: AbortSignal): Promise<void> {
  const zip = await openPromise(file);
  // yauzl holds each entry to its declared size, but leaves the checksum to us.
  for await (const entry of zip.eachEntry()) {
    const isLink = ((entry.externalFileAttributes >>> 16) & 0o170000) === 0o120000;
    const kind = entry.fileName.endsWith("/") ? "folder" : "file";
    if (!admit({ path: entry.fileName, size: entry.uncompressedSize, kind: isLink ? "other" : kind })) continue;
    const target = join(folder, entry.fileName);
    await mkdir(dirname(target), { recursive: true });
    let checksum = 0;
    const summing = async function* (chunks: AsyncIterable<Buffer>) {
      for await (const chunk of chunks) {
        checksum = crc32(chunk, checksum);
        yield chunk;
      }
    };
    await pipeline(await zip.openReadStreamPromise(entry), summing, createWriteStream(target), { signal });
    if (checksum !== entry.crc32) throw new Error(`${entry.fileName} fails its checksum`);
  }
}

async function untar(file: string, folder: string, admit: Admit): Promise<void> {
  let refusal: unknown;
  await extract({
    file,
    cwd: folder,
    strict: true,
    preserveOwner: false,
    // An exception here would escape the promise, so it is kept for afterwards.
    filter(path, entry) {
      const type = "type" in entry ? entry.type : "";
      const kind = TAR_KINDS[type] ?? "other";
      try {
        return refusal === undefined && admit({ path, size: entry.size, kind });
      } catch (error) {
        refusal = error;
        return false;
      }
    },
  });
  if (refusal !== undefined) throw refusal;
}

const BY_HAND = "Unpack the data yourself, then pass its folder.";

function unsafe(name: string, cause: string): FoldwiseError {
  return new FoldwiseError("ARCHIVE_UNSAFE", {
    problem: `Foldwise will not unpack ${name}: ${cause}.`,
    remedy: BY_HAND,
  });
}

function damaged(name: string, error: unknown): FoldwiseError {
  const cause = messageOf(error);
  // yauzl refuses such names before `admit` sees them.
  if (/^(invalid relative|absolute) path/.test(cause))
    return unsafe(name, `an entry leads out of the folder (${cause})`);
  return new FoldwiseError("ARCHIVE_BROKEN", {
    problem: `Foldwise cannot read ${name} as zip, tar or tar.gz: ${cause}.`,
    remedy: `Fetch it anew; for a Kaggle name, running the command again does that. Or: ${BY_HAND}`,
  });
}
