import { count, figure, percent } from "../../core/format.js";
import { at } from "../../core/lists.js";
import type { Explanation } from "../../execution/estimates.js";
import { estimateOf, explanationOf, type RunRecord } from "../record.js";
import { type Section, section } from "./section.js";

const SHOWN_COLUMNS = 15;

export const importances = (record: RunRecord): Explanation["importance"] =>
  explanationOf(record)?.importance.slice(0, SHOWN_COLUMNS) ?? [];

export function importance(record: RunRecord): Section {
  const rows = explanationOf(record)?.rows;
  return section(
    "What the solution depends on",
    rows !== undefined &&
      `How much the blend's loss rises when one column is shuffled, on ${count(rows)} rows that its models did not learn from. A rise within two standard errors may be luck, columns that say the same thing share their importance, and what comes by way of a group's statistic is credited to its key.`,
    {
      header: ["column", "rise in loss", "standard error"],
      rows: importances(record).map(({ column, rise, error }) => [column, percent(rise, 1), percent(error, 1)]),
    },
  );
}

export interface Effect {
  column: string;
  /** What is predicted. */
  of: string;
  /** A date has its text, and its place in years. */
  points: { label: string; place: number | undefined; mean: number }[];
}

const YEAR_SECONDS = 365.2425 * 86_400;

export function effectsOf(record: RunRecord): Effect[] {
  const { task, columns } = record.competition;
  const { name, kind, classes } = at(task.targets, 0);
  const predicted = (output: number) => {
    if (task.group !== undefined) return "score";
    return kind === "binary" || kind === "multiclass" ? `chance of ${classes[kind === "binary" ? 1 : output]}` : name;
  };
  return (explanationOf(record)?.effects ?? []).map(({ column, output, values, means }) => {
    const isDate = columns.find((each) => each.name === column)?.kind === "datetime";
    const placed = (value: string | number) => {
      if (typeof value === "string") return { label: value.slice(0, 60), place: undefined };
      if (!isDate) return { label: figure(value), place: value };
      return { label: new Date(1000 * value).toISOString().slice(0, 10), place: 1970 + value / YEAR_SECONDS };
    };
    const points = values.map((value, index) => ({ ...placed(value), mean: at(means, index) }));
    return { column, of: predicted(output), points };
  });
}

export const EFFECTS = {
  title: "Effects of the leading columns",
  text: "The mean prediction when every row is given one value of a column. It shows what the model does, not what causes what.",
};

export function effects(record: RunRecord): Section {
  const found = effectsOf(record);
  return section(
    EFFECTS.title,
    found.length > 0 && EFFECTS.text,
    ...found.map(({ column, of, points }) => ({
      header: [column, of],
      rows: points.map(({ label, mean }) => [label, Number(mean.toPrecision(4))]),
    })),
  );
}

export function thresholds(record: RunRecord): Section {
  const found = estimateOf(record)?.errors.thresholds ?? [];
  const { classes } = at(record.competition.task.targets, 0);
  return section(
    "Choosing a threshold",
    found.length > 0 &&
      `Out of fold, when a row is called ${classes[1]} from this probability on. Lift is the precision over that of a random pick. Pass your choice to predict as --threshold.`,
    {
      header: ["threshold", "rows called", "precision", "recall", "lift"],
      rows: found.map(({ threshold, share, precision, recall }) => [
        threshold,
        ...[share, precision, recall].map((each) => percent(each, 1)),
        `${(recall / share).toFixed(1)}×`,
      ]),
    },
  );
}
