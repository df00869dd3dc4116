import { FoldwiseError } from "../../core/errors.js";
import { listed, sortBy } from "../../core/lists.js";
import { plainWords } from "../metrics.js";
import type { ColumnProfile } from "../profile.js";
import { identifier } from "../reading/database.js";
import { matchName } from "../reading/names.js";
import { type Finding, guessed, known } from "./finding.js";
import { isKey, type Validation } from "./validation.js";

export interface GroupEvidence {
  columns: readonly ColumnProfile[];
  rows: number;
  description: string;
  validation: Validation;
  /** The sample submission's key columns. */
  sampleKeys: readonly string[];
}

/** The column within whose values a ranking is scored. */
export function findRankingGroup(
  { columns, rows, description, validation, sampleKeys }: GroupEvidence,
  wanted: string | undefined,
): Finding<string> {
  const keys = columns.filter((column) => isKey(column) && column.distinct * 2 <= rows).map(({ name }) => name);
  const refuse = (problem: string) =>
    new FoldwiseError("GROUP_NOT_FOUND", { problem, remedy: `Pass --group with one of ${listed(keys)}.` });
  if (wanted) {
    const name = matchName(
      wanted,
      columns.map((column) => column.name),
    );
    if (name) return known(name, "given by --group");
    throw refuse(`"${wanted}" is not a column that varies in both train and test.`);
  }
  const text = plainWords(description);
  const mentions = (name: string) => {
    const word = plainWords(name)
      .replace(/[^\p{L}\p{N} ]/gu, "")
      .trim()
      .replace(/ ?id$/, "");
    return (
      text.match(
        new RegExp(`\\b(per|within( each| a)?|(for|over) (each|every|all)|grouped by) ${word}(s| id)?\\b`, "g"),
      )?.length ?? 0
    );
  };
  const [described] = sortBy(keys.filter(mentions), (name) => -mentions(name));
  if (described) return known(described, "the description scores within it");
  const cut = keys.find((name) => identifier(name) === validation.group);
  if (cut) return guessed(cut, "test was cut from train along it");
  const inSample = sampleKeys.flatMap((name) => matchName(name, keys) ?? [])[0];
  if (inSample) return guessed(inSample, "it is the first key of the sample submission that repeats");
  throw refuse("Within which column are the rows ranked? The files do not show it.");
}
