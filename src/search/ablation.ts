import { PRIORITY } from "../execution/job-queue.js";
import { featuresOf, modelOn } from "../modelling/feature-sets.js";
import type { Modeller } from "../modelling/modeller.js";
import { mean, sortBy } from "../run/lists.js";
import type { Graph } from "../solution/graph.js";
import { modelOf } from "../solution/patches.js";

export interface Contribution {
  node: string;
  /** How much the quick model's loss rises without it, as a share. Negative for a node that does harm. */
  share: number;
}

/** What each of a model's inputs contributes, the most telling first. Graphs of one topology share the answer. */
export class Ablation {
  private readonly known = new Map<string, Promise<Contribution[]>>();

  constructor(private readonly modeller: Modeller) {}

  of(graph: Graph, deadline: number): Promise<Contribution[]> {
    const topology = modelOf(graph).inputs.toSorted().join("\n");
    const found = this.known.get(topology) ?? this.measure(graph, topology, deadline);
    this.known.set(topology, found);
    return found;
  }

  private async measure(graph: Graph, topology: string, deadline: number): Promise<Contribution[]> {
    const { bench, lab } = this.modeller;
    const { scheduler, ledger, dataset, clock, queue } = bench;
    const recorded = ledger.current("ablation_measured").find((event) => event.topology === topology);
    if (recorded) return recorded.contributions;
    const features = featuresOf(graph, modelOf(graph));
    const folds = dataset.folds.map((_, fold) => String(fold)).slice(-bench.settings.search.ablationFolds);
    const cost = ((lab.reference?.seconds ?? 0) * folds.length * features.outputs.length) / dataset.folds.length;
    if (features.outputs.length < 2 || cost > (clock.until(deadline) * queue.slots) / 5) return [];

    const lossWithout = async (left: string | undefined) => {
      const kept = { ...features, outputs: features.outputs.filter((id) => id !== left) };
      const nodes = scheduler.check(modelOn(kept, "ablated", "model.lightgbm", lab.params), "predictions");
      const fits = await Promise.all(
        folds.map((fold) => scheduler.fit(nodes, { fold, part: fold }, { priority: PRIORITY.stage, deadline })),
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
