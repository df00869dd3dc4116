import { type Measure, type Outcome, REFUSALS } from "../execution/events.js";
import { PRIORITY } from "../execution/job-queue.js";
import { JobFailure } from "../execution/jobs.js";
import { disbelief, reachesOtherRows } from "../guards/leakage.js";
import { shareable } from "../guards/privacy.js";
import { errorOf, type Workbench } from "../modelling/workbench.js";
import { mean } from "../run/lists.js";
import { familyOf, type Graph, type GraphNode, isModel } from "../solution/graph.js";
import { GraphError, LeakError } from "../solution/operator.js";
import { applyPatches, diffOf, endOf, modelOf, type Patch } from "../solution/patches.js";
import { compare, firstRuling, retest } from "./gate.js";
import type { Explorer, Move, Position, Search } from "./search.js";
import type { MoveClass, Step } from "./step.js";

export interface Candidate {
  search: Search;
  explorer: Explorer;
  began: number;
}

type Finding = Pick<Step, "verdict" | "reason"> & Partial<Step>;
type Breakage = { cause: string; message: string };

function classOf(patches: readonly Patch[], graph: Graph): MoveClass {
  if (patches.some(({ op }) => op === "bag_node")) return "ensembling";
  if (patches.some((patch) => patch.op === "add_node" && isModel(patch.node))) return "model swap";
  if (patches.some(({ op }) => op === "add_node" || op === "register_feature")) return "features";
  const narrows = (patch: Patch) =>
    patch.op !== "replace_params" || graph.some(({ id, type }) => id === patch.id && type === "features.columns");
  return patches.some(narrows) ? "pruning" : "parameters";
}

/** An id in the ledger means one node for good, so each node that differs, and all that it feeds, gets a new one. */
function withOwnIds({ ledger }: Workbench, graph: Graph): Graph {
  const recorded = new Map(
    ledger.nodes().map((each) => [each.id, JSON.stringify([each.type, each.params, each.inputs])]),
  );
  const ids = new Map<string, string>();
  return graph.map((each): GraphNode => {
    const inputs = each.inputs.map((id) => ids.get(id) ?? id);
    const isSame = recorded.get(each.id) === JSON.stringify([each.type, each.params, inputs]);
    const wanted = each.type.startsWith("features.")
      ? each.id.replace(/_\d+$/, "")
      : `${familyOf(modelOf(graph))}_${isModel(each) ? "search" : "bag"}`;
    const id = isSame ? each.id : ledger.freeId(wanted);
    ids.set(each.id, id);
    return { ...each, id, inputs };
  });
}

const keyOf = ({ scheduler }: Workbench, graph: Graph): string =>
  scheduler.check(graph, "predictions").at(-1)?.key ?? "";

function isNew({ modeller, tried }: Search, graph: Graph, patches: readonly Patch[]): boolean {
  try {
    const key = keyOf(modeller.bench, applyPatches(graph, patches));
    return !tried.has(key) && key !== keyOf(modeller.bench, graph);
  } catch (error) {
    if (error instanceof GraphError) return false;
    throw error;
  }
}

async function judge(
  { search }: Candidate,
  position: Position,
  graph: Graph,
  seconds: number,
  { patches, moveClass }: { patches: readonly Patch[]; moveClass: MoveClass },
): Promise<Finding> {
  const { bench, lab, publisher } = search.modeller;
  const comparison = await compare(
    bench,
    graph,
    position.graph,
    publisher.current?.ensemble.graph.slice(0, -1) ?? position.graph,
  );
  const { own, blend } = comparison;
  if (patches.every(({ op }) => op === "bag_node"))
    return { own, blend, verdict: "bagged", reason: "More seeds only lower the variance." };
  // Most models beat the quick one, so doing that says nothing of a draft.
  const isUnmatched = lab.isYardstick(modelOf(position.graph)) && moveClass === "model swap";
  let ruling = firstRuling(comparison, bench.settings.search, isUnmatched);
  const cost = bench.settings.search.retestSeeds * (seconds + position.seconds.parent);
  if (!ruling && cost < (bench.clock.until(publisher.fitsEnd) * bench.queue.slots) / 3)
    ruling = await retest(bench, graph, position.graph, publisher.fitsEnd);
  ruling ??= {
    isAccepted: false,
    reason: "Its gain was too small to accept at once, and a retest would take too much of the time left.",
  };
  return { own, blend, verdict: ruling.isAccepted ? "accepted" : "rejected", reason: ruling.reason };
}

async function measure(candidate: Candidate, position: Position, move: Move): Promise<Finding | Breakage> {
  const { search, explorer } = candidate;
  const { bench, publisher } = search.modeller;
  if (move.flaw) return { cause: "format", message: move.flaw };
  const patched = applyPatches(position.graph, move.patches);
  const made = { key: keyOf(bench, patched), diff: diffOf(position.graph, patched) };
  if (!position.isNew(move.patches))
    return { cause: "repeat", message: "That graph has been tried already. Propose something else." };
  search.tried.add(made.key);

  const graph = withOwnIds(bench, patched);
  const parent = bench.ledger.scoredModels().find(({ id }) => id === position.parent.id);
  const moveClass = classOf(move.patches, position.graph);
  const isSuspect =
    explorer.author === "llm" &&
    parent &&
    reachesOtherRows(graph.filter(({ id }) => !position.graph.some((old) => old.id === id)));
  const { hopeless, slowdown, leastSeconds } = bench.settings.search;
  // A draft need not match its parent to help the blend.
  const margin = 1 + (moveClass === "model swap" ? hopeless.draft : hopeless.improve);
  // The built-in author knows what its moves cost. One of an LLM's must not take the rest of the search.
  const limit = bench.clock.now() + Math.max(leastSeconds, slowdown * position.seconds.parent);
  const isLimited = explorer.author === "llm" && limit < publisher.fitsEnd;
  const outcome: Outcome = await bench.scheduler.evaluate({
    graph,
    stage: "improve",
    priority: PRIORITY.stage,
    deadline: isLimited ? limit : publisher.fitsEnd,
    isHopeless: (losses) =>
      !bench.shape.isSmall &&
      losses.length > 1 &&
      mean(losses) > margin * mean(parent?.foldLosses.slice(0, losses.length) ?? losses),
    doubt: (found: Measure) => (isSuspect ? disbelief(errorOf(bench, found), errorOf(bench, parent)) : undefined),
  });
  const tried = { ...made, id: endOf(graph).id };
  if (outcome.status === "pruned")
    return { ...tried, verdict: "rejected", reason: "It was far behind its parent after two folds." };
  if (outcome.status === "scored")
    return {
      ...tried,
      score: outcome.score,
      ...(await judge(candidate, position, graph, outcome.seconds, { ...move, moveClass })),
    };
  const ranOut = outcome.cause === "cancelled" || (outcome.cause === "timeout" && !isLimited);
  return ranOut ? { ...tried, verdict: "out of time", reason: outcome.message } : outcome;
}

/** One iteration: a move, up to so many repairs, a verdict, and a step in the ledger. */
export async function tryCandidate(
  candidate: Candidate,
  given: Omit<Position, "isNew">,
): Promise<"stop" | "no move" | "tried"> {
  const { search, explorer, began } = candidate;
  const { ledger, clock, settings, scheduler } = search.modeller.bench;
  const position: Position = { ...given, isNew: (patches) => isNew(search, given.graph, patches) };
  const proposed = await explorer.propose(position);
  if (proposed === undefined || proposed === "stop") return proposed ?? "no move";

  let [move, tokens] = [proposed, proposed.tokens ?? 0];
  const repairs: string[] = [];
  let finding: Finding;
  for (;;) {
    const found = await measure(candidate, position, move).catch((error: unknown): Finding | Breakage => {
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
      repairs.length < settings.search.repairs
        ? await explorer.repair(position, move, found, repairs.length + 1)
        : undefined;
    const problem = shareable(found, settings.private);
    if (!mended) {
      finding = { verdict: "reverted", reason: problem };
      break;
    }
    repairs.push(problem);
    [move, tokens] = [mended, tokens + (mended.tokens ?? 0)];
  }
  if (scheduler.isStopped) return "stop";

  const moveClass = classOf(move.patches, position.graph);
  const step: Step = {
    parent: position.parent.id,
    author: explorer.author,
    action: repairs.length > 0 ? "debug" : moveClass === "model swap" ? "draft" : "improve",
    moveClass,
    target: position.target,
    hypothesis: move.hypothesis,
    patches: move.patches,
    ...{ key: null, diff: [], score: null, own: null, blend: null },
    ...finding,
    id: finding.id ?? ledger.freeId("broken"),
    repairs,
    tokens,
    seconds: clock.now() - began,
  };
  ledger.record({ type: "search_step", step, number: position.number });
  return "tried";
}
