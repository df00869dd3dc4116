import { readCells } from "./cells.js";
import { listKnowledge, readKnowledgeFile, type Warn } from "./files.js";

/** A notebook or a script that assigns to something in brackets, as making a column does. */
export interface Notebook {
  source: string;
  /** The code of each cell; null for one that holds none. */
  cells: (string | null)[];
}

const ASSIGNS = /\]\s*=[^=]|\.assign\(/;
const LONGEST_CELL = 100_000;

export function readNotebooks(paths: readonly string[], warn: Warn): Notebook[] {
  return listKnowledge(paths, warn).flatMap((file) => {
    const bytes = /\.md$/i.test(file.path) ? undefined : readKnowledgeFile(file, warn);
    const reading = bytes && readCells(file.path, bytes);
    if (!reading || !("cells" in reading)) return [];
    const cells = reading.cells.map(({ kind, text }) => (kind === "code" && text.length <= LONGEST_CELL ? text : null));
    return cells.some((code) => code && ASSIGNS.test(code)) ? [{ source: file.source, cells }] : [];
  });
}
