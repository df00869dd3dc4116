import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { oneLine } from "../core/format.js";
import { at, listed } from "../core/lists.js";
import { FILES } from "../core/run-folder.js";
import { RESULTS } from "../execution/jobs.js";
import { LocalPool } from "../execution/local-pool.js";
import { preparePython } from "../execution/python-environment.js";
import { addToKnowledge, openKnowledge, readNotebooks, readRecipes, saveNote } from "../knowledge/index.js";
import { embeddingService, knowledgeFolders, ownKnowledge } from "../knowledge/library.js";
import { resolveProvider } from "../llm/provider.js";
import { openRun } from "../reporting/record.js";
import { runNote } from "../reporting/run-note.js";
import type { Settings } from "../settings/settings.js";
import { answer, type CommonFlags, progress, settingsFrom } from "./context.js";

function warner(): { warnings: Set<string>; warn: (message: string) => void } {
  const warnings = new Set<string>();
  const warn = (message: string) => {
    if (!warnings.has(message)) progress(`Warning: ${oneLine(message)}`);
    warnings.add(message);
  };
  return { warnings, warn };
}

/** Brings the index up to date, fetching the local model if it is needed. */
const open = (settings: Settings, onWarning: (message: string) => void) =>
  openKnowledge({
    folders: knowledgeFolders(settings),
    service: embeddingService(resolveProvider(process.env)),
    interpreter: settings.python,
    download: true,
    onWarning,
    onProgress: progress,
  });

const LONGEST_READING_SECONDS = 600;

/** For each notebook, the new columns that could be read as features, and those that could not. */
async function countFeatures(paths: readonly string[], settings: Settings) {
  const notebooks = readNotebooks(paths, () => {});
  if (notebooks.length === 0) return [];
  const python = await preparePython({ interpreter: settings.python, extras: [], onProgress: progress });
  const pool = new LocalPool(1, { python, threads: 1, onOutput: () => {} });
  const job = {
    kind: "notebooks",
    seconds: LONGEST_READING_SECONDS,
    notebooks: notebooks.map(({ cells }) => cells),
  } as const;
  const { features } = RESULTS.notebooks.parse(await pool.run(job).finally(() => pool.close()));
  return features.map((found, index) => ({
    source: at(notebooks, index).source,
    read: found.flatMap(({ name, steps }) => (steps ? name : [])),
    unread: found.flatMap(({ name, steps }) => (steps ? [] : name)),
  }));
}

const featuresText = ({ source, read, unread }: Awaited<ReturnType<typeof countFeatures>>[number]): string =>
  oneLine(
    `Found ${read.length} feature${read.length === 1 ? "" : "s"} in ${source}${read.length > 0 ? `: ${listed(read)}` : ""}.${unread.length > 0 ? ` Not read: ${listed(unread)}.` : ""}`,
  );

export async function addCommand(paths: string[], flags: CommonFlags): Promise<void> {
  const settings = settingsFrom(flags);
  const folder = ownKnowledge(settings);
  const { warnings, warn } = warner();
  const isRun = (path: string) => existsSync(join(path, FILES.events));
  const runs = paths.filter(isRun).map(openRun);
  const { added, unchanged, ...addition } = await addToKnowledge(
    paths.filter((path) => !isRun(path)),
    folder,
  );
  addition.warnings.forEach(warn);
  for (const run of runs)
    added.push(
      await saveNote(folder, `runs/${basename(run.competition.folder)}-${basename(run.folder.root)}`, runNote(run)),
    );
  readRecipes(added, warn);
  const features = await countFeatures([...added, ...unchanged], settings);
  await (await open(settings, warn))?.close();
  answer(flags, { formatVersion: 1, added, unchanged, features, warnings: [...warnings] }, () =>
    [
      ...added.map((path) => `Added ${path}`),
      ...unchanged.map((path) => `Already there: ${path}`),
      ...features.map(featuresText),
    ].join("\n"),
  );
}

export async function searchCommand(words: string[], flags: CommonFlags): Promise<void> {
  const { warnings, warn } = warner();
  const base = await open(settingsFrom(flags), warn);
  const results = (await base?.search(words.join(" ")).finally(() => base.close())) ?? [];
  const shown = results.map(({ source, text }) =>
    [source, ...text.split("\n").map((line) => `  ${line}`)].map(oneLine).join("\n"),
  );
  answer(
    flags,
    { formatVersion: 1, results, warnings: [...warnings] },
    () => shown.join("\n\n") || "Nothing was found.",
  );
}
