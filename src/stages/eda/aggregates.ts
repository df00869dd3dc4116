import { range } from "es-toolkit/math";
import { z } from "zod";
import type { Competition } from "../../competition/competition.js";
import type { Cell } from "../../competition/reading/database.js";
import { isClass } from "../../competition/task.js";
import { figure } from "../../core/format.js";
import { at, deviation, groupBy, mean, sortBy } from "../../core/lists.js";

export const aggregateSchema = z.object({
  stat: z.enum(["mean_by", "correlation"]),
  value: z.string(),
  by: z.string(),
});
export type Aggregate = z.infer<typeof aggregateSchema>;

/** A mean over fewer rows than this would come close to showing one of them. */
const SMALLEST_GROUP = 10;
const FEWEST_VALUES = 3;
const FIFTHS = 5;
const MOST_LEVELS = 8;

type Pair = { value: number; by: Cell };

function groupLabel(key: Cell, rank: number): string {
  if (key === null) return "missing";
  return typeof key === "number" ? `fifth ${key + 1}` : `level ${rank + 1}`;
}

function meansBy(pairs: readonly Pair[], isCode: boolean): string {
  // The mean of a group in which a number hardly varies is that number. Codes of classes are no cells.
  const hides = (rows: readonly Pair[]) => isCode || new Set(rows.map(({ value }) => value)).size >= FEWEST_VALUES;
  const ordered = Float64Array.from(pairs.flatMap(({ by }) => (typeof by === "number" ? [by] : []))).sort();
  const edges = range(FIFTHS).map((fifth) => ordered[Math.floor((fifth * ordered.length) / FIFTHS)] ?? 0);
  const groups = [
    ...groupBy(pairs, ({ by }) => (typeof by === "number" ? edges.findLastIndex((edge) => edge <= by) : by)),
  ];
  return sortBy(groups, ([key, rows]) => (typeof key === "number" ? key : -rows.length))
    .filter(([, rows]) => rows.length >= SMALLEST_GROUP && hides(rows))
    .slice(0, MOST_LEVELS)
    .map(([key, rows], rank) => {
      const label = groupLabel(key, rank);
      return `${label}: ${Number(mean(rows.map(({ value }) => value)).toPrecision(3))} (${rows.length} rows)`;
    })
    .join(", ");
}

function correlation(pairs: readonly Pair[]): string {
  const known = pairs.filter(({ by }) => typeof by === "number");
  const [values, others] = [known.map(({ value }) => value), known.map(({ by }) => Number(by))];
  const covariance = mean(values.map((value, row) => value * at(others, row))) - mean(values) * mean(others);
  const spread = deviation(values) * deviation(others);
  return known.length < SMALLEST_GROUP || !(spread > 0) ? "" : figure(Number((covariance / spread).toFixed(3)));
}

/** Statistics on a sample of train that hold no cell and name no level. */
export function describeAggregates({ samples, labelSamples, task }: Competition, wanted: readonly Aggregate[]): string {
  const lines = wanted.map(({ stat, value, by }) => {
    const [values = [], keys] = [value, by].map((name) => samples.get(name) ?? labelSamples.get(name));
    const pairs = values.flatMap((each, row) =>
      typeof each === "number" && keys ? [{ value: each, by: keys[row] ?? null }] : [],
    );
    const found =
      stat === "mean_by"
        ? meansBy(
            pairs,
            task.targets.some((target) => target.name === value && isClass(target)),
          )
        : correlation(pairs);
    return `${stat}(${value}, ${by}): ${found || "nothing to show; check the columns' names and kinds"}`;
  });
  return lines.join("\n");
}
