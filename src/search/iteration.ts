import { percent } from "../core/format.js";
import { mean } from "../core/lists.js";
import { type Measure, REFUSALS } from "../execution/events.js";
import { JobFailure } from "../execution/jobs.js";
import type { MoveClass, Step } from "../execution/search-step.js";
import { disbelief, reachesOtherRows } from "../guards/leakage.js";
import { shareable } from "../guards/privacy.js";
import { familyName, type Graph, type GraphNode, isModel } from "../solution/graph.js";
import { GraphError, LeakError } from "../solution/operator.js";
import { applyPatches, diffOf, endOf, isScript, modelOf, type Patch } from "../solution/patches.js";
import { compare, doubtOfSeenRows, hasSeenRows } from "../training/comparison.js";
import type { Context } from "../training/context.js";
import { crossValidate } from "../training/cross-validation.js";
import { errorOf } from "../training/leaderboard.js";
import { asideRuling, firstRuling, retest } from "./gate.js";
import type { Explorer, Move, Position, Search } from "./search.js";

export interface Iteration {
  search: Search;
  explorer: Explorer;
  began: number;
}

type Finding = Pick<Step, "verdict" | "reason"> & Partial<Step>;
type Breakage = { cause: string; message: string };

/** The most of the time left that one retest may take. */
const RETEST_SHARE = 1 / 3;

function classOf(patches: readonly Patch[], graph: Graph): MoveClass {
  if (patches.some(({ op }) => op === "bag_node")) return "ensembling";
  if (patches.some(({ op }) => op === "write_script")) return isScript(graph) ? "parameters" : "model swap";
  if (patches.some((patch) => patch.op === "add_node" && isModel(patch.node))) return "model swap";
  if (patches.some(({ op }) => op === "add_node" || op === "register_feature")) return "features";
  const narrows = (patch: Patch) =>
    patch.op !== "replace_params" || graph.some(({ id, type }) => id === patch.id && type === "features.columns");
  return patches.some(narrows) ? "pruning" : "parameters";
}

function actionOf(moveClass: MoveClass, repairs: number): Step["action"] {
  if (repairs > 0) return "debug";
  return moveClass === "model swap" ? "draft" : "improve";
}

/** An id in the ledger means one node for good, so each node that differs, and all that it feeds, gets a new one. */
function withOwnIds({ ledger }: Context, graph: Graph): Graph {
  const recorded = new Map(
    ledger.nodes().map((each) => [each.id, JSON.stringify([each.type, each.params, each.inputs])]),
  );
  const ids = new Map<string, string>();
  return graph.map((each): GraphNode => {
    const inputs = each.inputs.map((id) => ids.get(id) ?? id);
    const isSame = recorded.get(each.id) === JSON.stringify([each.type, each.params, inputs]);
    const wanted = each.type.startsWith("features.")
      ? each.id.replace(/_\d+$/, "")
      : `${familyName(modelOf(graph))}_${isModel(each) ? "search" : "bag"}`;
    const id = isSame ? each.id : ledger.freeId(wanted);
    ids.set(each.id, id);
    return { ...each, id, inputs };
  });
}

const keyOf = ({ scheduler }: Context, graph: Graph): string => scheduler.check(graph, "predictions").at(-1)?.key ?? "";

function isNew({ parts, tried }: Search, graph: Graph, patches: readonly Patch[]): boolean {
  try {
    const key = keyOf(parts.context, applyPatches(graph, patches));
    return !tried.has(key) && key !== keyOf(parts.context, graph);
  } catch (error) {
    if (error instanceof GraphError) return false;
    throw error;
  }
}

async function judge(
  { search, explorer }: Iteration,
  position: Position,
  graph: Graph,
  seconds: number,
  { patches, moveClass }: { patches: readonly Patch[]; moveClass: MoveClass },
): Promise<Finding> {
  const { context, publisher } = search.parts;
  const comparison = await compare(
    context,
    graph,
    position.graph,
    publisher.current?.ensemble.graph.slice(0, -1) ?? position.graph,
  );
  const { own, blend } = comparison;
  if (patches.every(({ op }) => op === "bag_node"))
    return { own, blend, verdict: "bagged", reason: "More seeds only lower the variance." };
  const isBlendOnly = moveClass === "model swap" && !position.rules.isRival;
  const isInformed = explorer.author === "llm" && hasSeenRows(context);
  const first = firstRuling(comparison, context.settings.search, isBlendOnly);
  let ruling = (isInformed && first?.isAccepted !== false && asideRuling(comparison)) || first;
  // A first script seldom wins at once, but it can be improved on, and the blend weighs it out of fold.
  if (isScript(graph) && moveClass === "model swap" && !ruling?.isAccepted)
    return { own, blend, verdict: "drafted", reason: ruling?.reason ?? "Its gain is within the noise." };
  const cost = context.settings.search.retestSeeds * (seconds + position.seconds.parent);
  if (!ruling && cost < RETEST_SHARE * context.budget.secondsLeft("search"))
    ruling = await retest(context, graph, position.graph);
  if (!ruling) {
    const reason = "Its gain is not clear of the noise, and a retest would take too much of the time left.";
    // An LLM makes too few moves for the blend to find one that gains by luck.
    return { own, blend, verdict: explorer.author === "llm" ? "drafted" : "rejected", reason };
  }
  return { own, blend, verdict: ruling.isAccepted ? "accepted" : "rejected", reason: ruling.reason };
}

/** The wall time that an LLM's candidate may take. */
export const patienceWith = ({ settings: { search } }: Context, { seconds }: Position): number =>
  Math.max(search.leastSeconds, search.slowdown * seconds.parent);

async function measure(iteration: Iteration, position: Position, move: Move): Promise<Finding | Breakage> {
  const { search, explorer } = iteration;
  const { context } = search.parts;
  if (move.flaw) return { cause: "format", message: move.flaw };
  const patched = applyPatches(position.graph, move.patches);
  const made = { key: keyOf(context, patched), diff: diffOf(position.graph, patched) };
  if (!position.isNew(move.patches))
    return { cause: "repeat", message: "That graph has been tried already. Propose something else." };
  search.tried.add(made.key);

  const graph = withOwnIds(context, patched);
  const parent = context.ledger.scoredModels().find(({ id }) => id === position.parent.id);
  const moveClass = classOf(move.patches, position.graph);
  const isSuspect =
    explorer.author === "llm" &&
    parent &&
    reachesOtherRows(graph.filter(({ id }) => !position.graph.some((old) => old.id === id)));
  const { hopeless } = context.settings.search;
  // A draft need not match its parent to help the blend.
  const margin = 1 + (moveClass === "model swap" ? hopeless.draft : hopeless.improve);
  // The built-in author knows what its moves cost. One of an LLM's must not take the rest of the search.
  const patience = explorer.author === "llm" ? patienceWith(context, position) : Infinity;
  const isLimited = patience * context.budget.workers < context.budget.secondsLeft("search");
  const behind = (losses: readonly number[]) =>
    mean(losses) / mean(parent?.foldLosses.slice(0, losses.length) ?? losses);
  const isHopeless = (losses: readonly number[]) =>
    !context.shape.isSmall && losses.length > 1 && behind(losses) > margin;
  const doubt = async (found: Measure) =>
    (isSuspect ? disbelief(errorOf(context, found), errorOf(context, parent)) : undefined) ??
    (explorer.author === "llm" ? doubtOfSeenRows(context, graph, parent?.id) : undefined);
  const outcome = await context.budget.agenda.add({
    phase: "search",
    leastSeconds: 0,
    patience,
    run: (grant) => crossValidate(context, { graph, stage: "improve", isHopeless, doubt }, grant),
  });
  const tried = { ...made, id: endOf(graph).id };
  if (!outcome) return { ...tried, verdict: "out of time", reason: "No time was left for it." };
  if (outcome.status === "pruned")
    return {
      ...tried,
      verdict: "rejected",
      reason: `After two folds its loss was ${percent(behind(outcome.foldLosses) - 1, 1)} above its parent's.`,
    };
  if (outcome.status === "scored")
    return {
      ...tried,
      score: outcome.score,
      ...(await judge(iteration, position, graph, outcome.seconds, { ...move, moveClass })),
    };
  const ranOut = outcome.cause === "cancelled" || (outcome.cause === "timeout" && !isLimited);
  return ranOut ? { ...tried, verdict: "out of time", reason: outcome.message } : outcome;
}

/** One iteration: an author's move and any others of the same answer, side by side. */
export async function iterate(
  iteration: Iteration,
  given: Omit<Position, "isNew">,
): Promise<"stop" | "no move" | "tried"> {
  const { search, explorer } = iteration;
  const position: Position = { ...given, isNew: (patches) => isNew(search, given.graph, patches) };
  const proposed = await explorer.propose(position);
  if (proposed === undefined || proposed === "stop") return proposed ?? "no move";
  const { context } = search.parts;
  await Promise.all([
    settle(iteration, position, proposed, context.settings.search.repairs),
    ...(proposed.others ?? []).map((move) => settle(iteration, position, move, 0)),
  ]);
  return context.scheduler.isStopped ? "stop" : "tried";
}

/** A move, up to so many repairs, a verdict, and a step in the ledger. */
async function settle(iteration: Iteration, position: Position, proposed: Move, mostRepairs: number): Promise<void> {
  const { search, explorer, began } = iteration;
  const { ledger, budget, settings, scheduler } = search.parts.context;
  let [move, tokens] = [proposed, proposed.tokens ?? 0];
  const repairs: string[] = [];
  let finding: Finding;
  for (;;) {
    const found = await measure(iteration, position, move).catch((error: unknown): Finding | Breakage => {
      if (error instanceof JobFailure) return { verdict: "out of time", reason: error.message };
      if (error instanceof GraphError)
        return { cause: error instanceof LeakError ? "leak" : "invalid", message: error.message };
      throw error;
    });
    if ("verdict" in found) {
      finding = found;
      break;
    }
    if (REFUSALS.includes(found.cause))
      ledger.record({ type: "proposal_refused", stage: "improve", subject: move.hypothesis, message: found.message });
    const mended =
      repairs.length < mostRepairs ? await explorer.repair(position, move, found, repairs.length + 1) : undefined;
    const problem = shareable(found, settings.private);
    if (!mended) {
      finding = { verdict: "reverted", reason: problem };
      break;
    }
    repairs.push(problem);
    [move, tokens] = [mended, tokens + (mended.tokens ?? 0)];
  }
  if (scheduler.isStopped) return;

  const moveClass = classOf(move.patches, position.graph);
  const step: Step = {
    parent: position.parent.id,
    author: explorer.author,
    action: actionOf(moveClass, repairs.length),
    moveClass,
    target: position.target,
    hypothesis: move.hypothesis,
    patches: move.patches,
    ...{ key: null, diff: [], score: null, own: null, blend: null },
    ...finding,
    id: finding.id ?? ledger.freeId("broken"),
    repairs,
    tokens,
    seconds: budget.now() - began,
  };
  ledger.record({ type: "search_step", step, number: position.number });
}
