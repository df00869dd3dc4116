import { at, groupBy } from "../../core/lists.js";

const loosely = (name: string): string =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s_.-]+/g, "");

interface Index {
  exact: Map<string, number>;
  loose: Map<string, string[]>;
}

/** A header may be asked for each of its 20,000 names in turn. */
const indexes = new WeakMap<readonly string[], Index>();

function indexOf(names: readonly string[]): Index {
  const index = indexes.get(names) ?? {
    exact: new Map(names.map((name, position) => [name, position] as const).reverse()),
    loose: groupBy(names, loosely),
  };
  indexes.set(names, index);
  return index;
}

export const positionOf = (name: string, names: readonly string[]): number => indexOf(names).exact.get(name) ?? -1;

export const hasName = (name: string, names: readonly string[]): boolean => indexOf(names).exact.has(name);

/** The one name that is `wanted`, or failing that differs from it only in case, spaces or punctuation. */
export function matchName(wanted: string, names: readonly string[]): string | undefined {
  if (hasName(wanted, names)) return wanted;
  const near = indexOf(names).loose.get(loosely(wanted));
  return near?.length === 1 ? near[0] : undefined;
}

const tidyName = (spelled: string): string => spelled.replace(/\s+/g, " ").trim();

/** A name for each of a header's cells, none of which is among `reserved`. */
export function uniqueNames(header: readonly string[], reserved: readonly string[] = []): string[] {
  // Parquet readers, DuckDB among them, ignore case.
  const taken = new Set(reserved.map((name) => name.toLowerCase()));
  return header.map((spelled, position) => {
    const base = tidyName(spelled) || `column_${position + 1}`;
    let name = base;
    for (let copy = 2; taken.has(name.toLowerCase()); copy++) name = `${base}_${copy}`;
    taken.add(name.toLowerCase());
    return name;
  });
}

export interface Header {
  /** Made unique. */
  header: string[];
  /** As the file spells it. */
  spelledHeader: string[];
}

/**
 * The names of `own` columns, with each one that `other` has too under its name there. Those spelled exactly alike
 * pair up first, so that `t` and `T` keep their places in any order.
 */
export function namedLike(own: Header, other: Header): string[] {
  const names = new Map<number, string>();
  const unpaired = new Set(other.header.keys());
  const pairBy = (keyOf: (side: Header, position: number) => string, mayRepeat: boolean) => {
    const theirs = groupBy(unpaired, (position) => keyOf(other, position));
    const waiting = [...own.header.keys()].filter((position) => !names.has(position));
    for (const [key, ours] of groupBy(waiting, (position) => keyOf(own, position))) {
      const twins = theirs.get(key) ?? [];
      if (!mayRepeat && (ours.length > 1 || twins.length > 1)) continue;
      for (const [turn, twin] of twins.slice(0, ours.length).entries()) {
        names.set(at(ours, turn), at(other.header, twin));
        unpaired.delete(twin);
      }
    }
  };
  pairBy(({ spelledHeader }, position) => tidyName(at(spelledHeader, position)), true);
  pairBy(({ header }, position) => loosely(at(header, position)), false);
  // R turns "2nd call (min)" into "X2nd.call..min.".
  pairBy(
    ({ header }, position) =>
      loosely(at(header, position)).replace(/^x(?=\d)|[^\p{L}\p{N}]/gu, "") || at(header, position),
    false,
  );
  const rest = own.header.filter((_, position) => !names.has(position));
  const renamed = uniqueNames(rest, other.header).reverse();
  return own.header.map((name, position) => names.get(position) ?? renamed.pop() ?? name);
}

/** The column that a user's or another file's name stands for. */
export function findColumn(wanted: string, { header, spelledHeader }: Header): string | undefined {
  return header[positionOf(wanted, spelledHeader)] ?? matchName(wanted, header);
}

/** A column's name as its file spells it. An unnamed column keeps the name that it was given. */
export const spelledName = (name: string, { header, spelledHeader }: Header): string =>
  tidyName(spelledHeader[positionOf(name, header)] ?? "") || name;
