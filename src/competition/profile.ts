import { range, sum } from "es-toolkit/math";
import { at, deviation, groupBy, mean, share, tally } from "../core/lists.js";
import type { TypedColumn } from "./columns.js";
import type { Cell, Database } from "./reading/database.js";
import { isClass, type Target } from "./task.js";

const SAMPLE_ROWS = 8000;
const SAMPLE_CELLS = 400_000;

export interface ColumnCounts extends Record<string, number> {
  filled: number;
  distinct: number;
}

export interface Spread {
  min: number;
  median: number;
  max: number;
  mean: number;
  std: number;
  skew: number;
  isWhole: boolean;
  zeroShare: number;
  /** Beyond three interquartile ranges from the quartiles. */
  outlierShare: number;
}

/** Counts are exact; the rest comes from a sample of train. */
export interface ColumnProfile {
  name: string;
  kind: TypedColumn["kind"];
  missingShare: number;
  distinct: number;
  /** From 0 to 1: the correlation ratio of the target on this column's bins, less what chance gives. */
  association: number;
  spread?: Spread;
  commonest?: { value: string; share: number }[];
}

export interface TargetProfile {
  name: string;
  spread?: Spread;
  balance?: { value: string; share: number }[];
}

export interface Profile {
  columns: ColumnProfile[];
  targets: TargetProfile[];
}

/** Each typed column's values in the same sampled rows. */
export type Samples = ReadonlyMap<string, Cell[]>;

export function sampleRows(
  db: Database,
  table: string,
  cells: readonly string[],
  rows: number,
  width: number,
): Promise<Cell[][]> {
  const step = Math.ceil(rows / Math.max(300, Math.min(SAMPLE_ROWS, SAMPLE_CELLS / width)));
  return db.columns(`SELECT ${cells.join(", ")} FROM ${table} WHERE hash(rowid) % ${step} = 0`);
}

export const numbersIn = (values: readonly Cell[]): number[] => values.filter((value) => typeof value === "number");
const sorted = (values: readonly number[]): Float64Array => new Float64Array(values).sort();
const quantile = (ordered: Float64Array, q: number): number => at(ordered, Math.round(q * (ordered.length - 1)));

function spreadOf(values: readonly number[]): Spread | undefined {
  if (values.length === 0) return undefined;
  const ordered = sorted(values);
  const [centre, std] = [mean(values), deviation(values)];
  const [low, high] = [quantile(ordered, 0.25), quantile(ordered, 0.75)];
  const reach = 3 * (high - low);
  return {
    min: quantile(ordered, 0),
    median: quantile(ordered, 0.5),
    max: quantile(ordered, 1),
    mean: centre,
    std,
    skew: std > 0 ? mean(values.map((value) => ((value - centre) / std) ** 3)) : 0,
    isWhole: values.every(Number.isInteger),
    zeroShare: share(values, (value) => value === 0),
    outlierShare: reach > 0 ? share(values, (value) => value < low - reach || value > high + reach) : 0,
  };
}

function binsOf(values: readonly Cell[]): number[][] {
  const ordered = sorted(numbersIn(values));
  const edges = ordered.length > 0 ? range(15).map((index) => quantile(ordered, (index + 1) / 16)) : [];
  const binOf = (value: Cell) => (typeof value === "number" ? edges.findLastIndex((edge) => edge < value) : value);
  return [...groupBy(range(values.length), (row) => binOf(values[row] ?? null)).values()];
}

function association(values: readonly Cell[], responses: readonly number[][]): number {
  const bins = binsOf(values);
  const freedom = values.length - bins.length;
  if (freedom < values.length / 10) return 0;
  const explained = responses.map((response) => {
    const between =
      sum(bins.map((rows) => sum(rows.map((row) => at(response, row))) ** 2 / rows.length)) / values.length;
    return 1 - ((1 - between) * (values.length - 1)) / freedom;
  });
  return Math.sqrt(Math.max(0, ...explained));
}

/** Standardised, so that an association is a share of variance. A class target gives one per common class. */
function responsesOf(target: Target, labels: readonly (number | null)[]): number[][] {
  const codes = tally(numbersIn(labels)).slice(0, target.kind === "binary" ? 1 : 4);
  const raw = isClass(target)
    ? codes.map(([code]) => labels.map((label) => (label === null ? null : Number(label === code))))
    : [labels];
  return raw.map((values) => {
    const [centre, std] = [mean(numbersIn(values)), deviation(numbersIn(values)) || 1];
    return values.map((value) => ((value ?? centre) - centre) / std);
  });
}

export interface ProfileRequest {
  columns: readonly (TypedColumn & { counts: ColumnCounts })[];
  samples: Samples;
  targets: readonly Target[];
  /** Null where a row lacks one of several targets. */
  labels: readonly (number | null)[][];
  rows: number;
}

export function profileOf({ columns, samples, targets, labels, rows }: ProfileRequest): Profile {
  const responses = targets.slice(0, 4).flatMap((target, index) => responsesOf(target, at(labels, index)));
  const shares = (values: readonly Cell[], most: number) =>
    tally(values.filter((value) => value !== null))
      .slice(0, most)
      .map(([value, count]) => ({ value: String(value), share: count / values.length }));
  return {
    columns: columns.map(({ name, kind, counts, spelling }) => {
      const values = samples.get(name) ?? [];
      return {
        name,
        kind,
        missingShare: 1 - counts.filled / rows,
        distinct: counts.distinct,
        association: association(values, responses),
        ...(spelling.as === "string" ? { commonest: shares(values, 5) } : { spread: spreadOf(numbersIn(values)) }),
      };
    }),
    targets: targets.map((target, index) => {
      const values = numbersIn(at(labels, index));
      if (!isClass(target)) return { name: target.name, spread: spreadOf(values) };
      return {
        name: target.name,
        balance: shares(
          values.map((code) => at(target.classes, code)),
          20,
        ),
      };
    }),
  };
}
