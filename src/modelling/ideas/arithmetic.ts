import { PRIORITY } from "../../execution/job-queue.js";
import { JobFailure } from "../../execution/jobs.js";
import { at, combinations, sortBy } from "../../run/lists.js";
import { DATA, node, upstream } from "../../solution/graph.js";
import { ARITHMETIC } from "../../solution/operators/row-features.js";
import type { BaseColumn } from "../base-features.js";
import type { FeatureSet } from "../feature-sets.js";
import type { Workbench } from "../workbench.js";
import { sourcesOf } from "./standard.js";

export interface Pair {
  left: string;
  op: (typeof ARITHMETIC)[number];
  right: string;
}

export const arithmeticNode = (id: string, numbers: readonly BaseColumn[], pairs: readonly Pair[]) =>
  node(id, "features.arithmetic", sourcesOf(numbers), { pairs });

/** Each pair of `numbers` under its best operation, those that best explain what `model` gets wrong first. */
export async function screenPairs(
  bench: Workbench,
  base: FeatureSet,
  numbers: readonly BaseColumn[],
  model: string,
  deadline: number,
): Promise<Pair[]> {
  const { scheduler, ledger } = bench;
  const pairs = combinations(numbers, 2).flatMap((pair) =>
    ARITHMETIC.map((op) => ({ left: at(pair, 0).name, op, right: at(pair, 1).name })),
  );
  if (pairs.length === 0) return [];
  const fitted = scheduler.check(upstream(ledger.nodes(), model), "predictions");
  const all = scheduler.check(
    upstream([DATA, ...base.nodes, arithmeticNode("screened", numbers, pairs)], "screened"),
    "features",
  );
  try {
    const { gains } = await scheduler.job(
      "screen",
      [...fitted, ...all],
      { model },
      { priority: PRIORITY.stage, deadline },
    );
    const ranked = sortBy([...pairs.entries()], ([index]) => -at(gains, index)).map(([, pair]) => pair);
    return ranked.filter(
      (pair) => ranked.find(({ left, right }) => left === pair.left && right === pair.right) === pair,
    );
  } catch (error) {
    if (error instanceof JobFailure) return [];
    throw error;
  }
}
