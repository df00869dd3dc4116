import { extname } from "node:path";
import { z } from "zod";

export interface Cell {
  kind: "markdown" | "code";
  text: string;
}

/** A file's cells, or why it has none that can be read. */
export type Reading = { cells: Cell[] } | { problem: string };

const notebook = z.object({
  cells: z.array(z.object({ cell_type: z.string(), source: z.union([z.string(), z.array(z.string())]).default("") })),
});

/** A note is one Markdown cell, and a script is code cells between `# %%` lines. Outputs are never read. */
export function readCells(name: string, bytes: Uint8Array): Reading {
  const text = new TextDecoder().decode(bytes);
  if (text.includes("\0")) return { problem: "it is not UTF-8 text. Save it as UTF-8" };
  switch (extname(name).toLowerCase()) {
    case ".md":
      return { cells: [cell("markdown", text)] };
    case ".py":
      return { cells: text.split(/^# ?%%/m).map((code) => cell("code", code)) };
    default:
      return readNotebook(text);
  }
}

function readNotebook(text: string): Reading {
  try {
    const { cells } = notebook.parse(JSON.parse(text));
    return {
      cells: cells.flatMap(({ cell_type: kind, source }) =>
        kind === "markdown" || kind === "code" ? [cell(kind, [source].flat().join(""))] : [],
      ),
    };
  } catch (error) {
    const cause = error instanceof SyntaxError ? "it is not valid JSON" : "it is not a version 4 notebook";
    return { problem: `${cause}. Save it again from Jupyter` };
  }
}

const cell = (kind: Cell["kind"], text: string): Cell => ({ kind, text: text.replace(/\r\n?/g, "\n") });
