import { range, sum } from "es-toolkit/math";

// What es-toolkit lacks, or has only for objects or for string keys.

/** 0 for none. */
export const mean = (values: readonly number[]): number => (values.length === 0 ? 0 : sum(values) / values.length);

export function deviation(values: readonly number[]): number {
  const centre = mean(values);
  return Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
}

export function share<T>(values: readonly T[], test: (value: T) => boolean): number {
  return values.length === 0 ? 0 : values.filter(test).length / values.length;
}

/** The share of the steps from one value to the next that do not go down; 1 where there are none. */
export const risingShare = (values: readonly number[]): number =>
  1 - share(range(Math.max(0, values.length - 1)), (index) => at(values, index) > at(values, index + 1));

/** Smallest first; ties keep their order. */
export function sortBy<T>(values: readonly T[], key: (value: T) => number): T[] {
  return values.toSorted((a, b) => key(a) - key(b));
}

export function groupBy<T, Key>(values: Iterable<T>, key: (value: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const value of values) {
    const name = key(value);
    if (!groups.get(name)?.push(value)) groups.set(name, [value]);
  }
  return groups;
}

/** Each distinct value with its count, commonest first. */
export function tally<T>(values: Iterable<T>): [T, number][] {
  const counts = new Map<T, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return sortBy([...counts], ([, count]) => -count);
}

/** For a position that the caller knows to exist. */
export function at<T>(values: ArrayLike<T>, index: number): T {
  const value = values[index];
  if (value === undefined) throw new RangeError(`There is no item ${index} among ${values.length}.`);
  return value;
}

/** Names for a message: quoted, and cut short when there are many. */
export function listed(names: readonly string[], most = 12): string {
  const shown = names.slice(0, most).map((name) => JSON.stringify(name.slice(0, 80)));
  return shown.join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}
