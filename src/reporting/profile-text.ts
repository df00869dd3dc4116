import type { ColumnProfile, Spread, TargetProfile } from "../competition/profile.js";
import { count, figure, percent } from "../core/format.js";

const day = (seconds: number): string => new Date(seconds * 1000).toISOString().slice(0, 10);

function spreadText({ min, median, max, skew, outlierShare }: Spread): string {
  const notes = [
    Math.abs(skew) > 2 && `skew ${skew.toFixed(1)}`,
    outlierShare > 0 && `${percent(outlierShare, 1)} outliers`,
  ];
  return [`${figure(min)} to ${figure(max)}`, `median ${figure(median)}`, ...notes].filter(Boolean).join(", ");
}

const sharesText = (shares: readonly { value: string; share: number }[]): string =>
  shares.map(({ value, share }) => `${JSON.stringify(value.slice(0, 40))} ${percent(share)}`).join(", ");

export function valuesText({ kind, spread, commonest = [] }: ColumnProfile): string {
  if (!spread) return sharesText(commonest.slice(0, kind === "category" ? 4 : 2));
  return kind === "datetime" ? `${day(spread.min)} to ${day(spread.max)}` : spreadText(spread);
}

export const targetText = ({ spread, balance = [] }: TargetProfile): string =>
  spread ? spreadText(spread) : sharesText(balance);

export const PROFILE_HEADER = ["column", "kind", "missing", "distinct", "association", "values"];

export const profileRow = (column: ColumnProfile): string[] => [
  column.name,
  column.kind,
  percent(column.missingShare),
  count(column.distinct),
  column.association.toFixed(2),
  valuesText(column),
];
