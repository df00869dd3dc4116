import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm, rmdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { FoldwiseError } from "../core/errors.js";
import { filesIn, firstClash, moveFiles, sizeOf } from "../core/file-moves.js";
import { isArchive, unpackArchive } from "../core/unpack.js";
import type { Competition, KaggleClient } from "./client.js";
import { describeCompetition } from "./description.js";
import { type DownloadOptions, downloadArchive } from "./download.js";
import { exclusively, readRecord, writeRecord } from "./records.js";
import { PassingFault } from "./retry.js";

const RECORD = ".foldwise-kaggle.json";
const WORK_FOLDER = ".foldwise-download";
const DESCRIPTION = "description.md";
const SHIPPED_DESCRIPTION = "description.original.md";
const MOST_FILES_COMPARED = 1000;

const factsSchema = z.object({
  slug: z.string(),
  title: z.string(),
  evaluationMetric: z.string(),
  deadline: z.string(),
  codeOnly: z.boolean(),
  submissionsDisabled: z.boolean(),
});
const recordSchema = z.object({
  formatVersion: z.literal(1),
  facts: factsSchema,
  /** A digest of Kaggle's list of files, which changes when the host updates the data. */
  listing: z.string(),
  files: z.record(z.string(), z.number()),
});
type FolderRecord = z.infer<typeof recordSchema>;

export interface FetchedCompetition extends z.infer<typeof factsSchema> {
  /** The deadline has passed. Kaggle still scores late submissions unless `submissionsDisabled`. */
  closed: boolean;
  /** False when the folder was already whole. */
  downloaded: boolean;
}

/** Makes `folder` hold the competition's files and a description.md, downloading only when it must. */
export function fetchCompetition(
  client: KaggleClient,
  slug: string,
  folder: string,
  options: DownloadOptions = {},
): Promise<FetchedCompetition> {
  return refresh(client, slug, folder, options).catch(async (error) => {
    // An empty folder left behind would pass for a local competition. rmdir takes only empty ones.
    for (const path of [join(folder, WORK_FOLDER), folder]) await rmdir(path).catch(() => {});
    if (!["ENOSPC", "EACCES", "EROFS", "ENOTDIR", "EEXIST"].includes(error.code)) throw error;
    throw new FoldwiseError("KAGGLE_CANNOT_WRITE", {
      problem: `The data of "${slug}" cannot be saved in ${folder}: ${error.message}.`,
      remedy: "Make room there or mend its permissions, then run the command again.",
      exitCode: 1,
    });
  });
}

async function refresh(
  client: KaggleClient,
  slug: string,
  folder: string,
  options: DownloadOptions,
): Promise<FetchedCompetition> {
  const { signal } = options;
  const recordFile = join(folder, RECORD);
  const savedRecord = async () => {
    const record = await readRecord(recordFile, recordSchema);
    return record?.facts.slug === slug ? record : undefined;
  };
  const finish = ({ facts, files }: FolderRecord, downloaded: boolean): FetchedCompetition => {
    const packed = Object.keys(files).filter(isArchive);
    if (packed.length > 0) {
      client.connection.warn(
        `Foldwise unpacks zip, tar and tar.gz, three levels deep. Unpack these yourself in ${folder}: ${packed.slice(0, 10).join(", ")}`,
      );
    }
    return { ...facts, closed: Date.parse(facts.deadline) < Date.now(), downloaded };
  };

  let competition: Competition;
  let listing: string;
  try {
    competition = await client.getCompetition(slug, signal);
    listing = await listingDigest(client, slug, signal);
  } catch (error) {
    const saved = await savedRecord();
    if (!(error instanceof PassingFault && saved && (await isWhole(saved, folder)))) throw error;
    client.connection.warn(`${error.problem} Using the copy in ${folder}.`);
    return finish(saved, false);
  }

  const facts = {
    slug,
    title: competition.title || slug,
    evaluationMetric: competition.evaluationMetric,
    deadline: competition.deadline,
    codeOnly: competition.isKernelsSubmissionsOnly,
    submissionsDisabled: competition.submissionsDisabled,
  };
  return exclusively(recordFile, signal, async () => {
    const saved = await savedRecord();
    const current = saved?.listing === listing && (await isWhole(saved, folder)) ? saved : undefined;
    const files = current?.files ?? (await replaceFiles(client, slug, folder, saved, options));
    const record: FolderRecord = { formatVersion: 1, facts, listing, files };
    await writeRecord(recordFile, record);
    // One that is already there may hold the user's own additions.
    if (!existsSync(join(folder, DESCRIPTION))) {
      const pages = await client.listPages(slug, signal).catch((error) => {
        if (!(error instanceof FoldwiseError) || error instanceof PassingFault) throw error;
        client.connection.warn(`${DESCRIPTION} lacks the competition's pages. ${error.problem}`);
        return [];
      });
      const shipped = SHIPPED_DESCRIPTION in files ? await readFile(join(folder, SHIPPED_DESCRIPTION), "utf8") : "";
      const text = describeCompetition({ ...competition, title: facts.title }, pages, shipped);
      await writeFile(join(folder, DESCRIPTION), text);
    }
    return finish(record, !current);
  });
}

async function listingDigest(client: KaggleClient, slug: string, signal: AbortSignal | undefined): Promise<string> {
  const hash = createHash("sha256");
  for await (const file of client.listDataFiles(slug, MOST_FILES_COMPARED, signal)) hash.update(JSON.stringify(file));
  return hash.digest("hex");
}

async function isWhole({ files }: FolderRecord, folder: string): Promise<boolean> {
  for (const [name, size] of Object.entries(files)) {
    // The user may delete an archive after unpacking it by hand.
    if (!isArchive(name) && (await sizeOf(join(folder, name))) !== size) return false;
  }
  return true;
}

/** Downloads and unpacks out of sight, so that the folder changes only once everything has passed its checks. */
async function replaceFiles(
  client: KaggleClient,
  slug: string,
  folder: string,
  saved: FolderRecord | undefined,
  options: DownloadOptions,
): Promise<FolderRecord["files"]> {
  const work = join(folder, WORK_FOLDER);
  const [archive, staging] = [join(work, "archive"), join(work, "staging")];
  const unpacked = join(staging, "files");
  const remove = (path: string) => rm(path, { recursive: true, force: true });
  await remove(staging);
  await mkdir(work, { recursive: true });
  await downloadArchive(client.connection, slug, archive, options);
  await unpackArchive(archive, unpacked, { name: `the archive of "${slug}"`, signal: options.signal }).catch(
    async (error) => {
      await remove(error instanceof FoldwiseError ? work : staging);
      throw error;
    },
  );
  if (existsSync(join(unpacked, DESCRIPTION))) {
    await rename(join(unpacked, DESCRIPTION), join(unpacked, SHIPPED_DESCRIPTION));
  }

  const names = (await filesIn(unpacked)).filter((name) => !name.startsWith(".foldwise-"));
  const ours = new Set(Object.keys(saved?.files ?? {}));
  const arrivals = names.filter((name) => !ours.has(name));
  const clash = await firstClash(arrivals, unpacked, folder);
  if (clash) {
    await remove(staging);
    throw new FoldwiseError("KAGGLE_FOLDER_TAKEN", {
      problem: `${join(folder, clash)} was not downloaded by Foldwise, and differs from Kaggle's file of that name.`,
      remedy: "Move it away, or pass the folder instead of the name to use it as it is.",
    });
  }
  for (const name of await filesIn(folder)) if (ours.has(name)) await rm(join(folder, name));
  await moveFiles(names, unpacked, folder);
  await remove(work);
  const sizes = names.map(async (name) => [name, (await sizeOf(join(folder, name))) ?? 0] as const);
  return Object.fromEntries(await Promise.all(sizes));
}
