import type { Competition } from "../competition/competition.js";
import { shuffled } from "../competition/folds.js";
import { type Cell, type Database, identifier } from "../competition/reading/database.js";
import { cellOf, matchName } from "../competition/reading/text-table.js";
import { isClass } from "../competition/task.js";
import { percent } from "../reporting/format.js";
import { at, mean, range, sortBy, sum, tally } from "../run/lists.js";

/** Dependences, on the scale below. A key with few values may rightly fix a numeric target's level, as a store does its sales. */
const GIVEAWAY = { usual: 0.85, fewValues: 0.97 };
const FEWEST_ROWS = 50;
const ID_ROWS = 8000;
const NOTABLE_DUPLICATES = 0.02;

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
  const levels = new Map(
    cells.map((cell, row) => [
      cell,
      typeof cell === "number" ? cell : cell === null ? -Number.MAX_VALUE : Math.sin(row),
    ]),
  );
  return sortBy(shuffled(range(cells.length), 0), (row) => levels.get(cells[row] ?? null) ?? 0).map((row) =>
    Number(labels[row]),
  );
}

function giveaways({ task, profile, samples, labelSamples, rows }: Competition): string[] {
  const suspects = profile.columns.filter(({ association, kind }) => association > 0.5 && kind !== "id");
  return task.targets.slice(0, 4).flatMap((target) =>
    suspects.flatMap(({ name, distinct }) => {
      const found = dependence(
        inOrderOf(samples.get(name) ?? [], labelSamples.get(target.name) ?? []),
        isClass(target),
      );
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
  if (!column || validation.kind === "time" || validation.kind === "group" || task.group) return [];
  const cell = cellOf(trainText, column);
  const labels = await db.column<number>(
    `SELECT target0 FROM labels JOIN ${trainText.name} AS text ON source = text.rowid WHERE hash(source) % ${Math.ceil(rows.train / ID_ROWS)} = 0 ORDER BY try_cast(${cell} AS DOUBLE), ${cell}`,
  );
  const found = dependence(labels, isClass(at(task.targets, 0)));
  if (found < Math.max(0.1, 5 / Math.sqrt(labels.length))) return [];
  return [
    `The id "${column}" predicts the target: rows with neighbouring ids have alike labels. That may be a leak, or a hidden order in time. The models do not use its order.`,
  ];
}

async function duplicates(db: Database, { profile, rows, validation }: Competition): Promise<string[]> {
  const features = profile.columns.filter(({ kind }) => kind !== "id");
  // With few possible rows, many coincide by chance.
  const variety = sum(
    features.map(({ distinct, commonest, spread }) =>
      Math.log(Math.min(distinct, 1 / (commonest?.[0]?.share || spread?.zeroShare || 1 / distinct)) || 1),
    ),
  );
  const notable = NOTABLE_DUPLICATES + (3 * rows.train) / Math.exp(variety);
  if (notable >= 1) return [];
  const key = `hash(${features.map(({ name }) => identifier(name)).join(", ")})`;
  const [inTrain = 0, inTest = 0] = await db.numbers(
    `WITH seen AS MATERIALIZED (SELECT ${key} AS key, count(*) AS copies FROM train GROUP BY 1)
     SELECT (SELECT coalesce(sum(copies) FILTER (copies > 1), 0) / sum(copies) FROM seen), (SELECT coalesce(avg((${key} IN (SELECT key FROM seen))::INT), 0) FROM test)`,
  );
  const crossesFolds = inTrain > notable && validation.kind !== "group" && validation.kind !== "time";
  const effect =
    inTest < inTrain / 2
      ? "Test has fewer such twins, so the cross-validated score flatters the models."
      : "Test has such twins too, so the score should hold there, but not on truly new rows.";
  return [
    crossesFolds &&
      `${percent(inTrain)} of the training rows are duplicates of another, which mostly lies in another fold. ${effect}`,
    inTest > notable && `${percent(inTest)} of the test rows are duplicates of a training row.`,
  ].filter((warning) => warning !== false);
}

/** Warnings about whatever could make a score better than it deserves. None of them changes the data. */
export async function findSuspects(db: Database, competition: Competition): Promise<string[]> {
  if (competition.rows.train < FEWEST_ROWS) return [];
  return [...giveaways(competition), ...(await tellingId(db, competition)), ...(await duplicates(db, competition))];
}
