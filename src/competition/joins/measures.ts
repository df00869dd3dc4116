import { range } from "es-toolkit/math";
import { at } from "../../core/lists.js";
import type { Measure } from "./log.js";

/** A column of a log. */
export interface Value {
  /** Such as orders.total. */
  label: string;
  /** "novelty" is 1 at each key's first event with some value of a column, and so adds up to their number. */
  kind: "number" | "category" | "novelty";
  /** Of a category: those that are common enough to have a share. */
  levels: string[];
}

export interface Window {
  length: number;
  text: string;
}

export interface Proposal extends Measure {
  name: string;
  isCategory?: boolean;
  /** The idea that it is judged in. Those with none are given to every model. */
  idea?: string;
  /** What an earlier release called it, by which --drop still knows it. */
  formerName?: string;
}

export const DAY = 86_400;
const SPANS = {
  dates: [
    ...[1, 6].map((hours) => ({ length: 3600 * hours, text: `${hours} hours` })),
    ...[1, 7, 30, 90, 365, 1095, 3650].map((days) => ({ length: DAY * days, text: `${days} days` })),
  ],
  numbers: [1, 3, 10, 30, 100, 1000, 10_000].map((length) => ({ length, text: `${length} steps` })),
};
const MOST = { windows: 4, windowedMeans: 8, latest: 12 };

/** From about the time between a key's events up to most of the log's span. */
export function windowsFor(span: number, eventsAKey: number, isDate: boolean): Window[] {
  const within = (isDate ? SPANS.dates : SPANS.numbers).filter(({ length }) => length <= span / 1.5);
  const telling = within.filter(({ length }) => length >= span / eventsAKey / 4);
  const chosen = telling.length > 1 ? telling : within.slice(-2);
  const count = Math.min(MOST.windows, chosen.length);
  return range(count).map((place) => at(chosen, Math.round((place * (chosen.length - 1)) / Math.max(1, count - 1))));
}

/** All that is worth asking of a log. `windows` is undefined for one with no dates. */
export function propose(
  subject: string,
  values: readonly Value[],
  windows: readonly Window[] | undefined,
  unit: string,
): Proposal[] {
  const placed = values.map((each, value) => ({ ...each, value }));
  const [numbers = [], categories = [], novelties = []] = ["number", "category", "novelty"].map((kind) =>
    placed.filter((each) => each.kind === kind),
  );
  const lengthOf = ({ text }: Window) => text.replace(/^1 (.*)s$/, "$1");
  const lately = (window: Window) => `, last ${lengthOf(window)}`;
  const rates = (window: Window) =>
    [
      { total: `count of ${subject}`, value: undefined },
      ...numbers.map(({ label, value }) => ({ total: `sum of ${label}`, value })),
    ].map(
      ({ total, value }): Proposal => ({
        name: `${total}, per ${lengthOf(window)}`,
        stat: "rate",
        value,
        window: window.length,
      }),
    );
  const shares = (window?: Window) =>
    categories.flatMap(({ label, value, levels }) =>
      levels.map(
        (level): Proposal => ({
          name: `share of ${label} = ${level.slice(0, 40)}${window ? lately(window) : ""}`,
          stat: "share",
          value,
          level,
          window: window?.length,
          idea: `${window ? "recent " : ""}shares in ${subject}`,
        }),
      ),
    );
  // A total grows with the row's date, so later rows have ones that no model has met. Rates and windows do not.
  const totals = windows?.length ? { idea: `totals of ${subject}` } : {};
  const timeless: Proposal[] = [
    { name: `count of ${subject}`, formerName: `rows(${subject})`, stat: "count", ...totals },
    ...numbers.flatMap(({ label, value }): Proposal[] => [
      { name: `sum of ${label}`, formerName: `sum(${label})`, stat: "sum", value, ...totals },
      { name: `mean of ${label}`, formerName: `avg(${label})`, stat: "mean", value },
      { name: `least ${label}`, formerName: `min(${label})`, stat: "min", value, idea: `extremes of ${subject}` },
      { name: `greatest ${label}`, formerName: `max(${label})`, stat: "max", value, idea: `extremes of ${subject}` },
    ]),
    ...novelties.map(
      ({ label, value }): Proposal => ({
        name: `count of different ${label}`,
        formerName: `distinct(${label})`,
        stat: "sum",
        value,
        ...totals,
      }),
    ),
    ...shares(),
  ];
  if (!windows) return timeless;
  const middle = windows[Math.floor((windows.length - 1) / 2)];
  return [
    ...timeless,
    { name: `${unit} since the latest of ${subject}`, stat: "since last" },
    { name: `${unit} since the first of ${subject}`, stat: "since first" },
    ...windows.flatMap((window) => {
      const recent = { window: window.length, idea: `recent ${subject}` };
      const added = window === middle ? { window: window.length } : recent;
      return [
        { name: `count of ${subject}${lately(window)}`, stat: "count", window: window.length } as const,
        ...numbers.map(
          ({ label, value }): Proposal => ({ name: `sum of ${label}${lately(window)}`, stat: "sum", value, ...added }),
        ),
        ...numbers.slice(0, MOST.windowedMeans).map(
          ({ label, value }): Proposal => ({
            name: `mean of ${label}${lately(window)}`,
            stat: "mean",
            value,
            ...recent,
          }),
        ),
      ];
    }),
    ...(middle ? rates(middle) : []),
    ...[...numbers.slice(0, MOST.latest), ...categories].map(
      ({ label, value, kind }): Proposal => ({
        name: `latest ${label}`,
        stat: "latest",
        value,
        isCategory: kind === "category",
        idea: `latest of ${subject}`,
      }),
    ),
    ...(middle ? shares(middle) : []),
  ];
}
