import { uniq } from "es-toolkit/array";
import { at, listed } from "../../core/lists.js";
import type { FileReader } from "../reading/file-reader.js";
import { findColumn } from "../reading/names.js";

const FEWEST_FILLED = 10;

export const trainOnly = (train: FileReader, test: FileReader): string[] =>
  train.table.header.filter((name) => test.sample(name).length === 0 && train.sample(name).length > 0);

/** The targets that test carries too, mostly as one filler value, where nothing else could be the target. */
export function carriedTargets(
  train: FileReader,
  test: FileReader,
  sample: FileReader | undefined,
  warn: (message: string) => void,
): string[] {
  const isFiller = (name: string) => uniq(test.sample(name)).length === 1 && uniq(train.sample(name)).length > 1;
  const candidates = trainOnly(train, test);
  const asked = (sample?.table.spelledHeader ?? []).map((name) => findColumn(name, train.table));
  const named = asked.filter((name) => name !== undefined);
  const isAllInTest =
    asked.length > 1 &&
    !asked.slice(1).includes(undefined) &&
    named.every((name) => !candidates.includes(name) && test.sample(name).length > 0);
  if (isAllInTest) {
    // A key may be constant in test too, as its one date is, but then not with the value of the last filler.
    const fillers = named.filter(isFiller);
    const targets = fillers.filter((name) => test.sample(name)[0] === test.sample(fillers.at(-1) ?? name)[0]);
    if (targets.length > 0 && (asked.length === 2 || targets.at(-1) === named.at(-1))) return targets;
    // The target comes last, unless that is the id.
    const [first, last] = [at(named, 0), at(named, named.length - 1)];
    const repeats = (name: string) => uniq(test.sample(name)).length < test.sample(name).length / 2;
    const target = named.length === 2 && repeats(first) && !repeats(last) ? first : last;
    warn(`${test.table.file} holds values of "${target}", which is taken as the target. They are not used.`);
    return [target];
  }
  const fillers =
    candidates.length === 0 && test.table.rows >= FEWEST_FILLED ? train.table.header.filter(isFiller) : [];
  if (fillers.length !== 1) return [];
  warn(
    `${listed(fillers)} is taken as the target, since it has one value all through ${test.table.file}. If not, pass --target.`,
  );
  return fillers;
}
