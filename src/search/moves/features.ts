import { combinations } from "es-toolkit/array";
import { isKey } from "../../competition/detection/validation.js";
import { at, listed, sortBy } from "../../core/lists.js";
import { sourcesOf } from "../../features/ideas/standard.js";
import { DATA, missingFrom, node } from "../../solution/graph.js";
import { crossName } from "../../solution/operators/fitted-features.js";
import { ARITHMETIC } from "../../solution/operators/row-features.js";
import type { SearchParts } from "../parts.js";
import type { Move, Position } from "../search.js";
import { neighbourMoves } from "./neighbours.js";
import { add, available, freshId, telling } from "./screened.js";

/** New features, each screened against the parent's residuals before any fit is spent on it. */
export async function* featureMoves(parts: SearchParts, position: Position): AsyncGenerator<Move> {
  const { shape, ledger, settings } = parts.context;
  const most = settings.search.moves;
  const columns = available(parts, position);
  const varied = columns.filter(({ kind, distinct }) => kind === "number" && distinct > 2);
  // Made columns outrank the plain ones that they are made of, and would crowd out those that matter only in a pair.
  const spare = varied.filter(({ distinct }) => distinct === Infinity).slice(most.madeNumbers);
  const numbers = varied.filter((column) => !spare.includes(column)).slice(0, most.numbers);
  const keys = columns
    .filter(({ kind, distinct }) => kind === "category" || (kind === "number" && distinct * 3 <= shape.rows))
    .slice(0, most.keys);
  const present = new Set(position.graph.map(({ id }) => id));
  const fresh = (name: string) => freshId(position, name);

  yield* neighbourMoves(parts, position, columns);

  const pairs = combinations(numbers, 2).flatMap((pair) =>
    ARITHMETIC.map((op) => ({ left: at(pair, 0).name, op, right: at(pair, 1).name })),
  );
  const arithmetic = (chosen: readonly (typeof pairs)[number][]) =>
    node(fresh("interactions"), "features.arithmetic", sourcesOf(numbers), { pairs: chosen });
  const goodPairs = await telling(parts, position, pairs, arithmetic, 6);
  if (goodPairs.length > 0) {
    yield {
      hypothesis: `The errors follow ${listed(
        goodPairs.map(({ left, op, right }) => `${left} ${op} ${right}`),
        3,
      )}.`,
      patches: add(arithmetic(goodPairs)),
    };
  }

  const crosses = [1, 2, 3]
    .flatMap((size) => combinations(keys.slice(0, size === 3 ? 8 : most.keys), size))
    .map((key) => key.map(({ name }) => name));
  const cross = (chosen: readonly string[][]) =>
    node(fresh("combinations"), "features.cross", sourcesOf(keys), { keys: chosen });
  const goodCrosses = await telling(parts, position, crosses, cross, 4);
  if (goodCrosses.length > 0) {
    const crossed = cross(goodCrosses);
    const encoded = node(fresh("combination_means"), "features.target_encode", [crossed.id], {
      columns: goodCrosses.map(crossName),
    });
    yield {
      hypothesis: `The errors differ by ${listed(goodCrosses.map(crossName), 3)}.`,
      patches: add(crossed, encoded),
    };
  }

  const several = crosses.filter((key) => key.length > 1);
  const counted = (chosen: readonly string[][]) => {
    const crossed = node(fresh("meetings"), "features.cross", sourcesOf(keys), { keys: chosen });
    return [
      crossed,
      node(fresh("meeting_counts"), "features.frequency", [crossed.id], { columns: chosen.map(crossName) }),
    ];
  };
  const goodCounts = await telling(parts, position, several, counted, 10);
  if (goodCounts.length > 0) {
    yield {
      hypothesis: `The errors follow how many rows share ${listed(goodCounts.map(crossName), 3)}.`,
      patches: add(...counted(goodCounts)),
    };
  }

  const aggregates = keys.flatMap((key) =>
    numbers
      .slice(0, most.keys)
      .filter((value) => value !== key)
      .flatMap((value) => ["mean", "offset", "std"].map((stat) => ({ value: value.name, by: key.name, stat }))),
  );
  const grouped = (chosen: readonly (typeof aggregates)[number][]) =>
    node(fresh("group_context"), "features.group_stats", sourcesOf([...keys, ...numbers]), { aggregates: chosen });
  const goodAggregates = await telling(parts, position, aggregates, grouped, 6);
  if (goodAggregates.length > 0) {
    yield {
      hypothesis: `The errors follow ${listed(
        goodAggregates.map(({ stat, value, by }) => `${stat}(${value} by ${by})`),
        3,
      )}.`,
      patches: add(grouped(goodAggregates)),
    };
  }

  const ids = parts.context.competition.profile.columns.filter(
    (column) => isKey(column) && column.distinct > 50 && column.distinct * 3 <= shape.rows,
  );
  const entities = keys.filter((key) => ids.some(({ name }) => name === key.name)).slice(0, 3);
  const tastes = combinations(entities, 2).map((pair, index) =>
    node(fresh(`tastes${index + 1}`), "features.co_occurrence", [DATA.id], {
      left: at(pair, 0).name,
      right: at(pair, 1).name,
      components: 6,
    }),
  );
  if (tastes.length > 0)
    yield {
      hypothesis: `Which values of ${listed(entities.map(({ name }) => name))} appear together says what each is like.`,
      patches: add(...tastes),
    };

  // An idea that the baseline had no use for, or no time for, may still suit this model.
  const gains = new Map(
    ledger
      .current("idea_judged")
      .map(({ name, gain, verdict }) => [name, verdict === "not measured" ? 0 : (gain ?? -1)]),
  );
  const unused = (await parts.firstIdeas).filter(
    ({ name, nodes }) => (gains.get(name) ?? 0) > -0.002 && !nodes.some(({ id }) => present.has(id)),
  );
  for (const idea of sortBy(unused, ({ name }) => -(gains.get(name) ?? 0))) {
    const needed = missingFrom(position.graph, parts.features.base.nodes).filter(({ id }) =>
      idea.nodes.some(({ inputs }) => inputs.includes(id)),
    );
    yield { hypothesis: idea.hypothesis, patches: add(...needed, ...idea.nodes) };
  }
}
