import { combinations } from "es-toolkit/array";
import { range } from "es-toolkit/math";
import type { Samples } from "../../competition/profile.js";
import { at, sortBy } from "../../core/lists.js";

const MOST_COLUMNS = 100;
const MOST_ROWS = 400;
const MOST_PAIRS = 100;
const LEAST_CORRELATION = 0.85;

/** A column's ranks, centred and of length 1, so that the product of two is their rank correlation. A gap gets 0. */
function unitRanks(cells: readonly unknown[]): Float64Array {
  const sorted = Float64Array.from(cells.filter((cell) => typeof cell === "number")).sort();
  const centre = sorted.length - 1;
  const ranks = Float64Array.from(cells, (cell) =>
    typeof cell === "number" ? sorted.indexOf(cell) + sorted.lastIndexOf(cell) - centre : 0,
  );
  const length = Math.hypot(...ranks) || 1;
  return ranks.map((rank) => rank / length);
}

/**
 * The pairs of numbers that move together most. Trees take such columns for one, however much their gap says, as with
 * an amount billed and an amount paid.
 */
export function alikeNumbers(samples: Samples, names: readonly string[]): [string, string][] {
  const columns = names
    .filter((name) => samples.has(name))
    .slice(0, MOST_COLUMNS)
    .map((name) => {
      const cells = samples.get(name) ?? [];
      const rows = range(0, cells.length, Math.ceil(cells.length / MOST_ROWS) || 1);
      return { name, ranks: unitRanks(rows.map((row) => cells[row])) };
    });
  const pairs = combinations(columns, 2).map((pair) => {
    const [left, right] = [at(pair, 0), at(pair, 1)];
    const correlation = left.ranks.reduce((total, rank, row) => total + rank * (right.ranks[row] ?? 0), 0);
    return { names: [left.name, right.name] as [string, string], correlation };
  });
  const alike = pairs.filter(({ correlation }) => correlation >= LEAST_CORRELATION);
  return sortBy(alike, ({ correlation }) => -correlation)
    .slice(0, MOST_PAIRS)
    .map((pair) => pair.names);
}
