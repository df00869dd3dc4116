import { mean, sortBy } from "../core/lists.js";
import { featuresOf } from "../solution/feature-set.js";
import type { Graph } from "../solution/graph.js";
import { modelOf } from "../solution/patches.js";
import type { SearchParts } from "./parts.js";

export interface Contribution {
  node: string;
  /** How much the baseline's loss rises without it, as a share. Negative for a node that does harm. */
  share: number;
}

/** Of the time left. */
const MOST_SHARE = 0.2;

/** What each of a model's inputs contributes, the most telling first. Graphs of one topology share the answer. */
export class Ablation {
  private readonly known = new Map<string, Promise<Contribution[]>>();

  constructor(private readonly parts: SearchParts) {}

  of(graph: Graph): Promise<Contribution[]> {
    const topology = modelOf(graph).inputs.toSorted().join("\n");
    const found = this.known.get(topology) ?? this.measure(graph, topology);
    this.known.set(topology, found);
    return found;
  }

  private async measure(graph: Graph, topology: string): Promise<Contribution[]> {
    const { context, baseline } = this.parts;
    const { scheduler, ledger, dataset, budget } = context;
    const recorded = ledger.current("ablation_measured").find((event) => event.topology === topology);
    if (recorded) return recorded.contributions;
    const features = featuresOf(graph, modelOf(graph));
    const folds = dataset.folds.map((_, fold) => String(fold)).slice(-context.settings.search.ablationFolds);
    const cost = ((baseline.scored?.seconds ?? 0) * folds.length * features.outputs.length) / dataset.folds.length;
    if (features.outputs.length < 2 || cost > MOST_SHARE * budget.secondsLeft("search")) return [];

    const lossWithout = async (left: string | undefined) => {
      const kept = { ...features, outputs: features.outputs.filter((id) => id !== left) };
      const nodes = scheduler.check(baseline.graphOn(kept, "ablated"), "predictions");
      const fits = await Promise.all(
        folds.map((fold) => scheduler.fit(nodes, { fold, part: fold }, budget.during("search"))),
      );
      return mean(fits.map(({ loss }) => loss ?? 0));
    };
    // A node without which nothing can be fitted, or that there was no time for, is simply not ranked.
    const [whole, ...losses] = await Promise.allSettled([undefined, ...features.outputs].map(lossWithout));
    const measured = features.outputs.flatMap((node, index) => {
      const loss = losses[index];
      return whole?.status === "fulfilled" && loss?.status === "fulfilled"
        ? [{ node, share: loss.value / (whole.value || 1) - 1 }]
        : [];
    });
    const contributions = sortBy(measured, ({ share }) => -Math.abs(share));
    if (!scheduler.isStopped) ledger.record({ type: "ablation_measured", topology, contributions });
    return contributions;
  }
}
