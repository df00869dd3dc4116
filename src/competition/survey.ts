import { FoldwiseError } from "../core/errors.js";
import { at, groupBy } from "../core/lists.js";
import { type Column, isTyped, type TypedColumn } from "./columns.js";
import { MEDIA_NAME, mediaIn, refuseMedia } from "./media.js";
import { type ColumnCounts, type Profile, profileOf, type Samples, sampleRows } from "./profile.js";
import { type Database, identifier, together } from "./reading/database.js";
import type { Target } from "./task.js";

export interface Survey {
  /** With constant columns set aside. */
  columns: Column[];
  profile: Profile;
  samples: { train: Samples; test: Samples };
  /** The targets in the same sampled rows of train, with classes as codes. */
  labelSamples: Samples;
}

/** Up to here, planning a query for each column costs more than listing their cells. */
const MOST_LISTED_ROWS = 20_000;

async function countValues(db: Database, columns: readonly TypedColumn[], rows: number): Promise<ColumnCounts[]> {
  const isListed = rows <= MOST_LISTED_ROWS;
  const expressions = (cell: string) => ({
    filled: `count(${cell})`,
    distinct: isListed ? `list_unique(list(${cell}))` : `count(DISTINCT ${cell})`,
  });
  const counts = new Map<TypedColumn, ColumnCounts>();
  for (const alike of groupBy(columns, ({ spelling }) => spelling.as === "string").values()) {
    const cells = alike.map(({ name }) => identifier(name));
    const found = await (isListed
      ? db.aggregateList<ColumnCounts>("train", `[${cells.join(", ")}]`, cells.length, expressions)
      : db.aggregate<ColumnCounts>("train", cells, expressions));
    for (const [index, column] of alike.entries()) counts.set(column, at(found, index));
  }
  return columns.flatMap((column) => counts.get(column) ?? []);
}

/** Counts, samples and profiles the typed tables. */
export async function survey(
  db: Database,
  given: readonly Column[],
  targets: readonly Target[],
  rows: { train: number; test: number },
): Promise<Survey> {
  const typed = given.filter(isTyped);
  const counts = await countValues(db, typed, rows.train);
  const varied = typed
    .map((column, index) => ({ ...column, counts: at(counts, index) }))
    .filter(({ counts: { distinct, filled } }) => distinct + Number(filled < rows.train) > 1);
  const names = varied.map(({ name }) => name);
  const kept = new Set(names);
  const columns = given.map(
    (column): Column =>
      isTyped(column) && !kept.has(column.name)
        ? { name: column.name, kind: "ignored", reason: "it is constant", ...(column.from && { from: column.from }) }
        : column,
  );

  const sampleOf = async (
    table: string,
    count: number,
    wanted: readonly string[],
    shownAs = wanted,
  ): Promise<Samples> => {
    const found =
      wanted.length > 0
        ? await sampleRows(db, table, wanted.map(identifier), Math.max(1, count), names.length || 1)
        : [];
    return new Map(found.map((values, index) => [at(shownAs, index), values]));
  };
  const [train, test] = await together(sampleOf("train", rows.train, names), sampleOf("test", rows.test, names));
  const samples = { train, test };
  const labelSamples = await sampleOf(
    "labels",
    rows.train,
    targets.map((_, index) => `target${index}`),
    targets.map(({ name }) => name),
  );
  const labels = [...labelSamples.values()] as (number | null)[][];
  return {
    columns,
    samples,
    labelSamples,
    profile: profileOf({ columns: varied, samples: samples.train, targets, labels, rows: rows.train }),
  };
}

export function requireFeatures(columns: readonly Column[], folder: string, samples?: Samples): void {
  const usable = columns.filter((column) => isTyped(column) && column.kind !== "id");
  const example = (name: string) =>
    samples?.get(name)?.find((cell) => typeof cell === "string" && MEDIA_NAME.test(cell));
  if (usable.some(({ name }) => !example(name))) return;
  refuseMedia(mediaIn(folder) ?? columns.map(({ name }) => example(name)).find((cell) => typeof cell === "string"));
  const reasons = columns.slice(0, 8).map(({ name, reason }) => `"${name}": ${reason}`);
  throw new FoldwiseError("NO_FEATURES", {
    problem: `No column is left to learn from (${reasons.join("; ")}).`,
    remedy: "Check that train and test have the same header.",
  });
}
