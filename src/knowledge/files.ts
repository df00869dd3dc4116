import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { messageOf } from "../core/errors.js";

export interface KnowledgeFile {
  path: string;
  /** The name that prompts and reports show: the folder's own name, then the path inside it. */
  source: string;
}

export type Warn = (message: string) => void;

const LARGEST_FILE = 50 * 2 ** 20;
const NOT_NOTES = /^(\..*|__pycache__|node_modules|site-packages)$/;

export const isKnowledgeFile = (name: string): boolean => /\.(ipynb|md|py)$/i.test(name);

/** The notes under `folders`, each once, in a stable order. A folder that does not exist is an empty one. */
export function listKnowledge(folders: readonly string[], warn: Warn): KnowledgeFile[] {
  const files: KnowledgeFile[] = [];
  const visited = new Set<string>();
  const visit = (path: string, source: string): void => {
    try {
      const found = statSync(path, { throwIfNoEntry: false });
      if (!found?.isDirectory() && !(found?.isFile() && isKnowledgeFile(path))) return;
      // Links are followed, so one may lead back to where we have been.
      const real = realpathSync.native(path);
      if (visited.has(real)) return;
      visited.add(real);
      if (found.isDirectory()) {
        const names = readdirSync(path).filter((name) => !NOT_NOTES.test(name));
        for (const name of names.sort()) visit(join(path, name), `${source}/${name}`);
      } else if (found.size > LARGEST_FILE) warn(skipped(source, "it is larger than 50 MiB"));
      else files.push({ path, source });
    } catch (error) {
      warn(skipped(source, messageOf(error)));
    }
  };
  for (const folder of folders) visit(resolve(folder), basename(resolve(folder)));
  return files;
}

/** Synchronous, which for a thousand small files is several times faster. */
export function readKnowledgeFile({ path, source }: KnowledgeFile, warn: Warn): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    warn(skipped(source, messageOf(error)));
    return undefined;
  }
}

export const skipped = (source: string, cause: string): string => `Skipped ${source}: ${cause}.`;
