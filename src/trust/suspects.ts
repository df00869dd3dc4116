import { uniqBy } from "es-toolkit/array";
import { range, sum } from "es-toolkit/math";
import type { Competition } from "../competition/competition.js";
import { shuffled } from "../competition/folds.js";
import { sampleRows } from "../competition/profile.js";
import { type Cell, type Database, identifier } from "../competition/reading/database.js";
import { matchName } from "../competition/reading/names.js";
import { cellOf } from "../competition/reading/text-table.js";
import { onlyPlaces } from "../competition/series/forecast.js";
import { isClass } from "../competition/task.js";
import { percent } from "../core/format.js";
import { at, listed, mean, sortBy, tally } from "../core/lists.js";

/** Dependences, on the scale below. A key with few values may rightly fix a numeric target's level, as a store does its sales. */
const GIVEAWAY = { usual: 0.85, fewValues: 0.97 };
const FEWEST_ROWS = 50;
const ID_ROWS = 8000;
const FEW_GROUPS = 50;
const NOTABLE_NEW_SERIES = 0.02;

/**
 * Chatterjee's coefficient: how alike the labels of neighbouring rows are, from 0 for chance to 1. It finds any
 * shape of dependence, on a number or a category alike.
 */
export function dependence(labelsInOrder: readonly number[], areClasses: boolean): number {
  const count = labelsInOrder.length;
  const steps = (distance: (a: number, b: number) => number) =>
    mean(range(count - 1).map((row) => distance(at(labelsInOrder, row), at(labelsInOrder, row + 1))));
  if (areClasses) {
    const byChance = 1 - sum(tally(labelsInOrder).map(([, rows]) => (rows / count) ** 2));
    return byChance > 0 ? 1 - steps((a, b) => Number(a !== b)) / byChance : 0;
  }
  const ranks = new Map(labelsInOrder.toSorted((a, b) => a - b).map((label, rank) => [label, rank]));
  const ranked = labelsInOrder.map((label) => ranks.get(label) ?? 0).sort((a, b) => a - b);
  const byChance = (2 * sum(ranked.map((rank, place) => (2 * place + 1 - count) * rank))) / count ** 2;
  return byChance > 0 ? 1 - steps((a, b) => Math.abs((ranks.get(a) ?? 0) - (ranks.get(b) ?? 0))) / byChance : 0;
}

/** Ties are shuffled, or a file sorted by its target would make every column look like a leak. */
function inOrderOf(cells: readonly Cell[], labels: readonly Cell[]): number[] {
  const placeOf = (cell: Cell, row: number): number => {
    if (cell === null) return -Number.MAX_VALUE;
    return typeof cell === "number" ? cell : Math.sin(row);
  };
  const levels = new Map(cells.map((cell, row) => [cell, placeOf(cell, row)]));
  return sortBy(shuffled(range(cells.length), 0), (row) => levels.get(cells[row] ?? null) ?? 0).map((row) =>
    Number(labels[row]),
  );
}

/** The sampled rows, but only one of each group: whatever is constant within a group would seem to give its label away. */
async function independentRows(
  db: Database,
  { validation, profile, rows, labelSamples }: Competition,
): Promise<number[]> {
  const all = range([...labelSamples.values()][0]?.length ?? 0);
  const group = validation.kind === "group" ? validation.group : validation.twins;
  if (group === undefined) return all;
  const [groups = []] = await sampleRows(db, "train", [`(${group})::VARCHAR`], rows.train, profile.columns.length);
  return uniqBy(all, (row) => groups[row] ?? row);
}

async function giveaways(db: Database, competition: Competition): Promise<string[]> {
  const { task, profile, samples, labelSamples, rows } = competition;
  const suspects = profile.columns.filter(
    ({ name, association, kind }) => association > 0.5 && kind !== "id" && !onlyPlaces(competition, name),
  );
  const independent = suspects.length > 0 ? await independentRows(db, competition) : [];
  return task.targets.slice(0, 4).flatMap((target) =>
    suspects.flatMap(({ name, distinct }) => {
      const labels = labelSamples.get(target.name) ?? [];
      const labelled = independent.filter((row) => labels[row] !== null);
      const pick = (cells: readonly Cell[] = []) => labelled.map((row) => cells[row] ?? null);
      const found = dependence(inOrderOf(pick(samples.get(name)), pick(labels)), isClass(target));
      const bar = !isClass(target) && distinct * 20 < rows.train ? GIVEAWAY.fewValues : GIVEAWAY.usual;
      return found < bar
        ? []
        : `"${name}" alone all but gives "${target.name}" away, which may be a leak. It is used, since test has it too; if it will not be known when you predict, pass --drop.`;
    }),
  );
}

async function tellingId(db: Database, { id, trainText, task, validation, rows }: Competition): Promise<string[]> {
  const column = matchName(id, trainText.header);
  // Ids follow time and groups as a matter of course, and those are dealt with by the folds.
  if (!column || validation.kind === "time" || validation.kind === "group" || validation.twins || task.group) return [];
  const cell = cellOf(trainText, column);
  const labels = await db.column<number>(
    `SELECT target0 FROM labels JOIN ${trainText.name} AS text ON source = text.rowid WHERE target0 NOT NULL AND hash(source) % ${Math.ceil(rows.train / ID_ROWS)} = 0 ORDER BY try_cast(${cell} AS DOUBLE), ${cell}`,
  );
  const found = dependence(labels, isClass(at(task.targets, 0)));
  if (found < Math.max(0.1, 5 / Math.sqrt(labels.length))) return [];
  return [
    `The id "${column}" predicts the target: rows with neighbouring ids have alike labels. That may be a leak, or a hidden order in time. The models do not use its order.`,
  ];
}

function duplicates({ twins, validation }: Competition): string[] {
  if (!twins) return [];
  const isRandom = validation.kind !== "group" && validation.kind !== "time";
  let effect = ", which may lie in another fold and flatter the score.";
  if (twins.areUsual)
    effect =
      ", which mostly lies in another fold. Test has such twins too, so the score should hold there, but not on truly new rows.";
  else if (validation.twins) effect = ". Copies of a row share a fold, so that they do not flatter the score.";
  return [
    isRandom &&
      twins.inTrain > 0 &&
      `${percent(twins.inTrain)} of the training rows are duplicates of another${effect}`,
    twins.inTest > 0 && `${percent(twins.inTest)} of the test rows are duplicates of a training row.`,
  ].filter((warning) => warning !== false);
}

/** A few levels that are all new in test may be new groups, or the old ones under other names. */
function renamedLevels({ validation, profile, findings }: Competition): string[] {
  const column = profile.columns.find(({ name }) => identifier(name) === validation.group);
  const isChosen = validation.kind === "group" && !findings.validation.reason.startsWith("given");
  if (!isChosen || column?.kind !== "category" || column.distinct > FEW_GROUPS) return [];
  return [
    `Hardly any value of "${column.name}" in test is in train, so they are taken as new groups, of which nothing is known. If test only spells them differently, spell them alike.`,
  ];
}

async function newSeries(db: Database, { validation, rows }: Competition): Promise<string[]> {
  const series = validation.forecast?.keys ?? validation.series ?? [];
  if (series.length === 0 || rows.test === 0) return [];
  const key = `hash(${series.map(identifier).join(", ")})`;
  const [share = 0] = await db.numbers(`SELECT avg((${key} NOT IN (SELECT ${key} FROM train))::INT) FROM test`);
  if (share < NOTABLE_NEW_SERIES) return [];
  return [
    `${percent(share)} of the test rows belong to series (by ${listed(series)}) with no history in train. The expected score does not cover them.`,
  ];
}

/** Warnings about whatever could make a score better than it deserves. None of them changes the data. */
export async function findSuspects(db: Database, competition: Competition): Promise<string[]> {
  if (competition.rows.train < FEWEST_ROWS) return [];
  return [
    ...(await giveaways(db, competition)),
    ...(await tellingId(db, competition)),
    ...duplicates(competition),
    ...renamedLevels(competition),
    ...(await newSeries(db, competition)),
  ];
}
