import { PRIORITY } from "../../execution/job-queue.js";
import { JobFailure } from "../../execution/jobs.js";
import { DATA, type Graph, type GraphNode, upstream } from "../../solution/graph.js";
import { GraphError } from "../../solution/operator.js";
import type { Workbench } from "../workbench.js";

/** For each column of a label-free node, how much of what `model` gets wrong it explains. Empty if that cannot be had. */
export async function screen(
  { scheduler, ledger }: Workbench,
  features: Graph,
  candidate: GraphNode,
  model: string,
  deadline: number,
): Promise<number[]> {
  try {
    const fitted = scheduler.check(ledger.graphOf(model), "predictions");
    const made = scheduler.check(upstream([DATA, ...features, candidate], candidate.id), "features");
    return (await scheduler.job("screen", [...fitted, ...made], { model }, { priority: PRIORITY.stage, deadline }))
      .gains;
  } catch (error) {
    if (error instanceof JobFailure || error instanceof GraphError) return [];
    throw error;
  }
}
