import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { oneLine } from "../core/format.js";
import { FILES } from "../core/run-folder.js";
import { addToKnowledge, openKnowledge, readRecipes, saveNote } from "../knowledge/index.js";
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
  await (await open(settings, warn))?.close();
  answer(flags, { formatVersion: 1, added, unchanged, warnings: [...warnings] }, () =>
    [...added.map((path) => `Added ${path}`), ...unchanged.map((path) => `Already there: ${path}`)].join("\n"),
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
