import { combinations, uniq } from "es-toolkit/array";
import type { Competition } from "../competition/competition.js";
import type { Cell } from "../competition/reading/database.js";
import { at, mean, sortBy, tally } from "../core/lists.js";
import { type FeatureSet, setOf } from "../solution/feature-set.js";
import { DATA, type GraphNode, node } from "../solution/graph.js";
import { findParts, type StringPart, stringsIn } from "./string-parts.js";

/** A column of the base features, with what the planners need to know of it. */
export interface BaseColumn {
  name: string;
  kind: "number" | "category";
  /** The node to take it from. */
  from: string;
  distinct: number;
  isWhole: boolean;
  /** The commonest values of a string's part, which say what it is better than its name can. */
  examples?: string[];
}

export interface BaseFeatures extends FeatureSet {
  columns: BaseColumn[];
}

const DAY = 86_400;
const MOST_STRING_COLUMNS = 30;

export const isProse = (cells: readonly Cell[] | undefined): boolean =>
  mean(stringsIn(cells).map((cell) => cell.length)) > 40;

/** The calendar parts that vary, each with its number of values. */
function varyingParts(cells: readonly Cell[], isForecast: boolean): [part: string, distinct: number][] {
  const seconds = cells.filter((cell) => typeof cell === "number");
  const count = (part: (date: Date) => number) => uniq(seconds.map((each) => part(new Date(each * 1000)))).length;
  const days = count((date) => Math.floor(date.getTime() / 1000 / DAY));
  const hours = count((date) => date.getUTCHours());
  const minutes = count((date) => date.getUTCMinutes());
  const spansYear = (Math.max(...seconds) - Math.min(...seconds)) / DAY > 365;
  // A later period lies outside the range of any part that has not yet come round again.
  const seasonal = !isForecast || spansYear;
  const parts: [string, number][] = [
    ["year", count((date) => date.getUTCFullYear())],
    ["month", seasonal ? count((date) => date.getUTCMonth()) : 0],
    ["week", seasonal && days > 20 ? 52 : 0],
    ["day_of_year", seasonal && days > 20 ? 365 : 0],
    ["day", count((date) => date.getUTCDate())],
    ["weekday", count((date) => date.getUTCDay())],
    ["hour", hours],
    ["minute", minutes],
    ["time_of_day", minutes > 1 ? hours * minutes : 0],
    ["date", hours > 1 && !isForecast ? days : 0],
  ];
  return parts.filter(([, distinct]) => distinct > 1);
}

/** What every model gets: the columns as they came, with dates and structured strings taken apart. */
export function baseFeatures({ profile, samples, validation, columns: all }: Competition): BaseFeatures {
  const proposed = new Set(all.flatMap(({ name, idea }) => (idea ? name : [])));
  const ofKind = (...kinds: string[]) =>
    profile.columns.filter(({ name, kind }) => kinds.includes(kind) && !proposed.has(name));
  const raw = ofKind("number", "category", "datetime");
  const nodes: GraphNode[] = [];
  const add = (id: string, type: string, params: Record<string, unknown>) =>
    nodes.push(node(id, `features.${type}`, [DATA.id], params));
  const columns = ofKind("number", "category").map(
    ({ name, kind, distinct, spread }): BaseColumn => ({
      name,
      kind: kind === "number" ? "number" : "category",
      from: DATA.id,
      distinct,
      isWhole: spread?.isWhole ?? false,
    }),
  );
  if (raw.length > 0) add("raw", "columns", { columns: raw.map(({ name }) => name) });

  const dates = ofKind("datetime")
    .slice(0, 8)
    .map(({ name }) => name);
  for (const [index, column] of dates.entries()) {
    const parts = varyingParts(samples.get(column) ?? [], validation.kind === "time");
    if (parts.length === 0) continue;
    const from = `date_parts_${index + 1}`;
    add(from, "date_parts", { column, parts: parts.map(([part]) => part) });
    for (const [part, distinct] of parts.filter(([name]) => name !== "time_of_day")) {
      columns.push({ name: `${part}(${column})`, kind: "number", from, distinct, isWhole: true });
    }
  }
  const gaps = combinations(dates.slice(0, 5), 2).map((pair) => ({ left: at(pair, 0), op: "-", right: at(pair, 1) }));
  if (gaps.length > 0) add("date_gaps", "arithmetic", { pairs: gaps });

  const strings = sortBy(
    ofKind("category", "text", "id").filter(({ name, spread }) => !spread && name !== validation.entity),
    ({ distinct }) => -distinct,
  ).slice(0, MOST_STRING_COLUMNS);
  const parts: StringPart[] = [];
  for (const { name, kind, distinct } of strings.filter((column) => !isProse(samples.get(column.name)))) {
    for (const part of findParts(name, samples.get(name), kind === "id")) {
      const pattern = new RegExp(part.pattern);
      const values = stringsIn(samples.get(name));
      const found = tally(values.flatMap((value) => pattern.exec(value)?.[1] ?? []));
      const examples = found.slice(0, 3).map(([value]) => value.slice(0, 30));
      parts.push(part);
      columns.push({
        name: part.name,
        kind: part.kind,
        from: "string_parts",
        distinct: Math.min(distinct, found.length),
        examples,
        isWhole: true,
      });
    }
  }
  if (parts.length > 0) add("string_parts", "extract", { parts });
  const texts = ofKind("text").slice(0, MOST_STRING_COLUMNS);
  if (texts.length > 0) add("text_shape", "text_shape", { columns: texts.map(({ name }) => name) });
  return { ...setOf(...nodes), columns };
}
