import { existsSync, readFileSync, statSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join, resolve, sep } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { FoldwiseError, messageOf } from "../core/errors.js";
import { readCells } from "./cells.js";
import { isKnowledgeFile, listKnowledge, readKnowledgeFile, skipped, type Warn } from "./files.js";

export interface Addition {
  /** Paths in the knowledge folder. */
  added: string[];
  unchanged: string[];
  /** One message for each file that was passed over. */
  warnings: string[];
}

/** Copies files, and folders under their own names, into `folder`. Nothing is copied if any name is taken. */
export async function addToKnowledge(paths: readonly string[], folder: string): Promise<Addition> {
  const addition: Addition = { added: [], unchanged: [], warnings: [] };
  const home = resolve(folder);
  const copies = new Map<string, Buffer>();
  for (const path of paths) {
    for (const note of readNotes(path, (message) => addition.warnings.push(message))) {
      const target = note.path.startsWith(`${home}${sep}`) ? note.path : join(home, note.source.replace(/^\.+/, ""));
      const taken = copies.get(target) ?? contentOf(target);
      if (!taken) copies.set(target, note.bytes);
      else if (!taken.equals(note.bytes)) {
        throw new FoldwiseError("KNOWLEDGE_NAME_TAKEN", {
          problem: `Nothing was added: ${note.path} would replace a different ${target}.`,
          remedy: "Rename the new file, or delete the old one first.",
        });
      } else if (!copies.has(target)) addition.unchanged.push(target);
    }
  }
  for (const [target, bytes] of copies) addition.added.push(await save(target, bytes));
  return addition;
}

/** Writes a note as `name`.md, replacing an earlier one of that name, and gives its path. `name` may hold folders. */
export function saveNote(folder: string, name: string, markdown: string): Promise<string> {
  const parts = name.split("/").map((part) => part.replace(/^\.+|[^\p{L}\p{N}._-]+/gu, "-"));
  return save(resolve(folder, `${join(...parts)}.md`), markdown);
}

function readNotes(path: string, warn: Warn): { path: string; source: string; bytes: Buffer }[] {
  const problems: string[] = [];
  const note = (message: string) => problems.push(message);
  const notes = listKnowledge([path], note).flatMap((file) => {
    const bytes = readKnowledgeFile(file, note);
    if (!bytes) return [];
    const reading = readCells(file.path, bytes);
    if ("cells" in reading) return [{ ...file, bytes }];
    note(skipped(file.source, reading.problem));
    return [];
  });
  if (notes.length === 0) {
    const empty = isKnowledgeFile(path) ? "cannot be read" : "is not, and does not hold, a note";
    throw new FoldwiseError("KNOWLEDGE_NOTHING_TO_ADD", {
      problem: [`${path} ${existsSync(path) ? empty : "does not exist"}.`, ...problems.slice(0, 3)].join(" "),
      remedy: "Give .md, .ipynb or .py files, or folders of them.",
    });
  }
  for (const problem of problems) warn(problem);
  return notes;
}

const contentOf = (path: string): Buffer | undefined =>
  existsSync(path) && statSync(path).isFile() ? readFileSync(path) : undefined;

async function save(path: string, content: string | Buffer): Promise<string> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFileAtomic(path, content);
    return path;
  } catch (error) {
    throw new FoldwiseError("KNOWLEDGE_CANNOT_WRITE", {
      problem: `${path} cannot be written: ${messageOf(error)}.`,
      remedy: "Pass --knowledge with a folder that you can write to.",
    });
  }
}
