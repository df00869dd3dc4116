import type { Competition } from "../../competition/competition.js";
import { sortBy } from "../../core/lists.js";
import { DATA, node } from "../../solution/graph.js";
import type { NeighbourMeasure } from "../../solution/operators/fitted-features.js";
import type { Idea } from "../idea.js";
import type { Screen } from "./screening.js";
import { idea, type Material } from "./standard.js";

const FEWEST_MOMENTS = 200;
const LEADING_NUMBERS = 12;
const KEPT_MEANS = 5;

/** The dates that are fine enough to put the rows in an order, the finest first. */
export function timelinesOf({ profile, task, rows }: Competition): string[] {
  // A ranking has `features.temporal`. With no test set the model is for later rows, whose neighbours it never sees.
  if (task.group || rows.test === 0) return [];
  const dates = profile.columns.filter(({ kind, distinct }) => kind === "datetime" && distinct >= FEWEST_MOMENTS);
  return sortBy(dates, ({ distinct }) => -distinct)
    .slice(0, 2)
    .map(({ name }) => name);
}

/** Each reach before and after. A forecast only looks back: a later row may hold this one's label as its history. */
export const bothWays = ({ validation }: Competition, reaches: readonly number[]): number[] =>
  reaches.flatMap((reach) => (validation.timeColumn === undefined ? [-reach, reach] : [-reach]));

export const rhythm = (steps: readonly number[]): NeighbourMeasure[] => [
  { stat: "count", steps: 0 },
  ...steps.map((each) => ({ stat: "gap" as const, steps: each })),
];

/** The pace of the rows, and whichever of their neighbours' numbers best explain what the baseline gets wrong. */
export async function neighbourIdeas({ competition, columns }: Material, screen: Screen): Promise<Idea[]> {
  const means = columns
    .filter(({ from, kind, distinct }) => from === DATA.id && kind === "number" && distinct > 2)
    .slice(0, LEADING_NUMBERS)
    .flatMap(({ name }) =>
      bothWays(competition, [1, 3]).map((steps): NeighbourMeasure => ({ stat: "mean", value: name, steps })),
    );
  const by = competition.validation.series ?? [];
  const nodes = timelinesOf(competition).map(async (time, index) => {
    const around = (measures: readonly NeighbourMeasure[]) =>
      node(`neighbours_${index + 1}`, "features.neighbours", [DATA.id], { time, by, measures });
    const best = (await screen(means, around)).slice(0, KEPT_MEANS);
    return around([...rhythm(bothWays(competition, [1, 8])), ...best.map(({ item }) => item)]);
  });
  const hypothesis = "The rows around a row in time say what was going on.";
  return nodes.length > 0 ? [idea("neighbours", hypothesis, await Promise.all(nodes))] : [];
}
