import { sortBy } from "../core/lists.js";
import type { Ensemble } from "../ensemble/blending.js";
import type { ColumnRead } from "../execution/jobs.js";
import { isModel } from "../solution/graph.js";
import type { FitContext } from "../training/context.js";

const TEXT_SHARE = 0.05;

/** Each of the table's own columns' share of the trees' gains, traced back through the features. */
export function importanceBySource({ ledger, scheduler }: FitContext, { members }: Ensemble): Map<string, number> {
  const [model] = sortBy(
    ledger.scoredModels().filter(({ importance }) => Object.keys(importance).length > 0),
    ({ id, loss }) => (id in members ? -1 : loss),
  );
  const shares = new Map<string, number>();
  if (!model) return shares;
  const columns = scheduler.check(ledger.graphOf(model.id), "predictions").flatMap((node) => node.columns);
  const sourcesOf = new Map(columns.map(({ name, sources }) => [name, sources]));
  for (const [name, share] of Object.entries(model.importance)) {
    const sources = sourcesOf.get(name) ?? [];
    for (const source of sources) shares.set(source, (shares.get(source) ?? 0) + share / sources.length);
  }
  return shares;
}

/** The table's own columns that reach an ensemble's models, those that seem to matter most first. */
export function columnsRead(context: FitContext, ensemble: Ensemble): ColumnRead[] {
  const nodes = context.scheduler.check(ensemble.graph, "submission");
  const given = new Set(nodes.filter(isModel).flatMap(({ inputs }) => inputs));
  const read = new Set(
    nodes.flatMap(({ id, columns }) => (given.has(id) ? columns.flatMap(({ sources }) => sources) : [])),
  );
  const shares = importanceBySource(context, ensemble);
  // Trees make no use of text, nor of a column beside its twin.
  const associations = new Map(context.competition.profile.columns.map(({ name, association }) => [name, association]));
  return sortBy(
    context.dataset.source.columns.filter(({ name }) => read.has(name)),
    ({ name, kind }) =>
      -(shares.get(name) ?? 0) - (associations.get(name) ?? 0) ** 2 - (kind === "text" ? TEXT_SHARE : 0),
  );
}
