export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const mean = (values: readonly number[]): number => (values.length === 0 ? 0 : sum(values) / values.length);

export function deviation(values: readonly number[]): number {
  const centre = mean(values);
  return Math.sqrt(mean(values.map((value) => (value - centre) ** 2)));
}

export const clamp = (value: number, low: number, high: number): number => Math.min(high, Math.max(low, value));

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

export const unique = <T>(values: Iterable<T>): T[] => [...new Set(values)];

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

export const firstOfEach = <T>(values: Iterable<T>, key: (value: T) => unknown): T[] =>
  [...groupBy(values, key).values()].map((group) => at(group, 0));

/** Each distinct value with its count, commonest first. */
export function tally<T>(values: Iterable<T>): [T, number][] {
  const counts = new Map<T, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return sortBy([...counts], ([, count]) => -count);
}

export function chunks<T>(values: readonly T[], size: number): T[][] {
  return range(Math.ceil(values.length / size)).map((index) => values.slice(index * size, (index + 1) * size));
}

export function combinations<T>(values: readonly T[], size: number): T[][] {
  if (size === 0) return [[]];
  return values.flatMap((first, index) =>
    combinations(values.slice(index + 1), size - 1).map((rest) => [first, ...rest]),
  );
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
