import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import type { Facts } from "../competition/facts.js";
import { markdownText } from "../core/format.js";
import { listed } from "../core/lists.js";
import { asset, fill } from "../core/templates.js";
import { pythonLiteral } from "./python-literal.js";
import type { setupOf } from "./setup.js";
import type { stepsCode } from "./steps.js";

/** Kaggle takes a notebook of up to 1 MB. Folds that are longer than this in base64 are made anew instead. */
const LONGEST_FOLDS = 300_000;

const VALIDATIONS: Record<Facts["validation"]["kind"], string> = {
  stratified: "random, with each class in proportion",
  kfold: "random",
  group: "of whole groups",
  time: "each later than the rows that it learns from",
};

export interface NotebookParts {
  facts: Facts;
  headline: string;
  sql: string;
  setup: ReturnType<typeof setupOf>;
  code: ReturnType<typeof stepsCode>;
  modules: ReadonlyMap<string, string>;
  requirements: string;
}

/** The template is cut into cells before it is filled, so that no value can start a cell. */
function cellsOf(values: object): object[] {
  const [, ...parts] = asset("export/notebook.py.hbs").split(/^# %%(.*)\n/m);
  return parts.flatMap((mark, index) => {
    if (index % 2 === 1) return [];
    const source = fill(parts[index + 1] ?? "", values)
      .trimEnd()
      .split(/(?<=\n)/);
    const cell = {
      id: `cell-${index / 2}`,
      source,
      metadata: mark.includes("hidden") ? { jupyter: { source_hidden: true }, "_kg_hide-input": true } : {},
    };
    return mark.includes("markdown")
      ? { cell_type: "markdown", ...cell }
      : { cell_type: "code", ...cell, execution_count: null, outputs: [] };
  });
}

export function notebookOf({ facts, headline, sql, setup, code, modules, requirements }: NotebookParts): string {
  const { stored } = setup.split;
  const split = { ...setup.split, stored: stored.length > LONGEST_FOLDS ? null : stored };
  const cells = cellsOf({
    ...code,
    headline,
    title: markdownText(basename(facts.folder)),
    targets: markdownText(listed(facts.task.targets.map(({ name }) => name))),
    metric: facts.task.metric.title,
    hasJoins: facts.joins.length > 0,
    validation: VALIDATIONS[facts.validation.kind],
    requirements: pythonLiteral(requirements),
    packed: gzipSync(JSON.stringify([sql, { ...setup, split }])).toString("base64"),
    modules: [...modules].map(([path, source]) => ({ path: pythonLiteral(path), source: pythonLiteral(source) })),
  });
  const metadata = { kernelspec: { name: "python3", display_name: "Python 3", language: "python" } };
  return `${JSON.stringify({ nbformat: 4, nbformat_minor: 5, metadata, cells }, null, 1)}\n`;
}
