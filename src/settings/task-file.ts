import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { FoldwiseError, messageOf } from "../core/errors.js";
import { readConfig, resolveSettings, type Settings, type SettingsSource } from "./settings.js";

const NAMES = ["task.ts", "config.yaml"];
const DOWNLOAD_RECORD = ".foldwise-kaggle.json";

/** Whether a file is one of those that Kaggle sent. A record that cannot be read clears nothing. */
export function arrivedInDownload(file: string): boolean {
  const record = join(dirname(file), DOWNLOAD_RECORD);
  if (!existsSync(record)) return false;
  try {
    return Object.keys(JSON.parse(readFileSync(record, "utf8")).files).some(
      (name) => name.toLowerCase() === basename(file).toLowerCase(),
    );
  } catch {
    return true;
  }
}

async function importTask(file: string): Promise<object> {
  try {
    const { tsImport } = await import("tsx/esm/api");
    const { default: exported } = await tsImport(pathToFileURL(file).href, {
      parentURL: import.meta.url,
      tsconfig: false,
    });
    // Outside an ES package the file is compiled as CommonJS, which wraps its default export once more.
    const task: unknown = exported?.__esModule ? exported.default : exported;
    if (typeof task === "object" && task !== null) return task;
    throw new Error("it has no default export that is an object");
  } catch (error) {
    throw new FoldwiseError("CONFIG_UNREADABLE", {
      problem: `The task file ${file} could not be loaded: ${messageOf(error).split("\n").slice(0, 2).join(" ")}.`,
      remedy: 'It should end like: export default { metric: "auc" };',
    });
  }
}

/** The settings for one competition: the user's, over those of the task file in its folder. */
export async function settingsFor(
  folder: string,
  source: SettingsSource,
): Promise<{ settings: Settings; warnings: string[] }> {
  const settings = resolveSettings(source);
  const present = NAMES.map((name) => join(folder, name)).filter(existsSync);
  const withheld = settings.task ? [] : present.filter(arrivedInDownload);
  const warnings = withheld.map(
    (path) =>
      `${basename(path)} arrived in a download and can run programs, so it is not loaded. Read it, then pass --task ${path}.`,
  );
  const file = settings.task ? resolve(settings.task) : present.find((path) => !withheld.includes(path));
  if (file === undefined) return { settings, warnings };

  const values: { extraTrain?: unknown } = /\.[cm]?[jt]s$/.test(file) ? await importTask(file) : readConfig(file);
  const placed =
    typeof values.extraTrain === "string" ? { ...values, extraTrain: resolve(folder, values.extraTrain) } : values;
  return { settings: resolveSettings(source, { file, values: placed }), warnings };
}
