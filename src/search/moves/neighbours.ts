import { listed } from "../../core/lists.js";
import { bothWays, rhythm, timelinesOf } from "../../features/ideas/neighbours.js";
import { sourcesOf } from "../../features/ideas/standard.js";
import { DATA, node } from "../../solution/graph.js";
import { type NeighbourMeasure, neighbourName } from "../../solution/operators/fitted-features.js";
import type { SearchParts } from "../parts.js";
import type { Move, Position } from "../search.js";
import { type Available, add, freshId, telling } from "./screened.js";

/** What the rows around a row in time say, among all rows and then among those that share a leading key with it. */
export async function* neighbourMoves(
  parts: SearchParts,
  position: Position,
  columns: readonly Available[],
): AsyncGenerator<Move> {
  const { competition, settings } = parts.context;
  const [time] = timelinesOf(competition);
  if (time === undefined) return;
  const limits = settings.search.neighbours;
  const values = columns.filter(({ from, kind, distinct }) => from === DATA.id && kind === "number" && distinct > 1);
  const keys = columns.filter(({ kind }) => kind === "category").slice(0, limits.keys);
  const steps = bothWays(competition, limits.reaches);
  const measures: NeighbourMeasure[] = [
    ...rhythm(steps),
    ...values
      .slice(0, limits.values)
      .flatMap(({ name: value }) =>
        steps.flatMap((each) => (["mean", "offset"] as const).map((stat) => ({ stat, value, steps: each }))),
      ),
  ];

  const made = [];
  for (const [index, key] of [[], ...keys.map((each) => [each])].entries()) {
    const by = key.length > 0 ? key.map(({ name }) => name) : (competition.validation.series ?? []);
    const make = (chosen: readonly NeighbourMeasure[]) =>
      node(
        freshId(position, `surroundings${index + 1}`),
        "features.neighbours",
        sourcesOf([{ from: DATA.id }, ...key]),
        {
          time,
          by,
          measures: chosen,
        },
      );
    const good = await telling(parts, position, measures, make, key.length > 0 ? 3 : 6);
    if (good.length > 0) made.push({ node: make(good), names: good.map((each) => neighbourName(each, time, by)) });
  }
  if (made.length === 0) return;
  yield {
    hypothesis: `The errors follow ${listed(
      made.flatMap(({ names }) => names),
      3,
    )}.`,
    patches: add(...made.map((each) => each.node)),
  };
}
