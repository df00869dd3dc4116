import { sum } from "es-toolkit/math";
import { sortBy } from "../core/lists.js";
import { isKept, MOVE_CLASSES, type MoveClass, type Step, wasTested } from "../execution/search-step.js";
import type { SearchSettings } from "../settings/search.js";

function rewardOf({ verdict, blend }: Step, { rewards }: SearchSettings): number {
  if (verdict === "reverted") return rewards.broken;
  if (verdict !== "accepted" && verdict !== "bagged") return 0;
  return blend && blend.gain > 0 ? rewards.blend : rewards.kept;
}

/** The search tree, read off its steps, so that a resumed run has it back for free. */
export class Tree {
  constructor(
    readonly steps: readonly Step[],
    private readonly settings: SearchSettings,
    /** The parent of each candidate in flight. It counts as a visit, which spreads parallel work over branches. */
    private readonly inFlight: readonly string[] = [],
  ) {}

  childrenOf(id: string | null): Step[] {
    return this.steps.filter(({ parent }) => parent === id);
  }

  /** From the root down to a step. */
  pathTo(step: Step): Step[] {
    const parent = this.steps.find(({ id }) => id === step.parent);
    return [...(parent ? this.pathTo(parent) : []), step];
  }

  /** Every reward at or below a step, which is what backing up amounts to. */
  private rewards(step: Step): number[] {
    const pending = this.inFlight.filter((id) => id === step.id).map(() => 0);
    return [
      rewardOf(step, this.settings),
      ...pending,
      ...this.childrenOf(step.id).flatMap((child) => this.rewards(child)),
    ];
  }

  /**
   * UCT from the root down. A node is expanded until it has its share of children, unless a kept child has not yet
   * been visited. `isOpen` rules out nodes that are too slow for the time left, or that have no move left.
   */
  select(isOpen: (step: Step) => boolean, exploration: number, from?: Step): Step | undefined {
    const children = this.childrenOf(from?.id ?? null);
    const visits = from ? this.rewards(from).length : this.steps.length;
    const bound = (step: Step) => {
      const rewards = this.rewards(step);
      return rewards.length === 1
        ? Infinity
        : sum(rewards) / rewards.length + exploration * Math.sqrt(Math.log(visits) / rewards.length);
    };
    const ranked = children.filter(isKept).toSorted((a, b) => (bound(a) === bound(b) ? 0 : bound(b) - bound(a)));
    const self = from && isOpen(from) ? from : undefined;
    if (
      self &&
      children.length < this.settings.children &&
      !ranked.some((child) => bound(child) === Infinity && isOpen(child))
    )
      return self;
    for (const child of ranked) {
      const found = this.select(isOpen, exploration, child);
      if (found) return found;
    }
    return self;
  }

  /** The classes of move, the one furthest below its budget first. A class's budget follows how often it has paid. */
  classesByNeed(): MoveClass[] {
    const need = (moveClass: MoveClass) => {
      const tried = this.steps.filter((step) => step.moveClass === moveClass);
      const rate = (1 + tried.filter(({ verdict }) => verdict === "accepted").length) / (3 + tried.length);
      return (tried.length + 1) / (rate * this.settings.budgets[moveClass]);
    };
    return sortBy(MOVE_CLASSES, need);
  }

  /** The built-in author's moves since the last that gained more than epsilon. */
  drySpell(since: number): Step[] {
    const aimed = this.steps.slice(since).filter((step) => step.author === "built-in" && step.action !== "start");
    const lastGain = aimed.findLastIndex(
      ({ verdict, own, blend }) =>
        verdict === "accepted" && Math.max(own?.gain ?? 0, blend?.gain ?? 0) > this.settings.epsilon,
    );
    return aimed.slice(lastGain + 1);
  }

  /** Whether the last `patience` targets have all had their variants, and none gained. */
  hasConverged(since: number): boolean {
    return this.drySpell(since).length >= this.settings.patience * this.settings.variants;
  }

  /** The time that tuning is owed for a dry spell, in which its small, sure gains are the better bet. */
  tuningOwed(since: number): number {
    const { after, times } = this.settings.handBack;
    return (
      times *
      sum(
        this.drySpell(since)
          .slice(after - 1)
          .map(({ seconds }) => seconds),
      )
    );
  }

  /** Children of a step that looked better, though not surely enough, the best first. */
  nearMisses(parent: Step): Step[] {
    const misses = this.childrenOf(parent.id).filter(
      (step) =>
        wasTested(step) &&
        !isKept(step) &&
        step.action !== "draft" &&
        step.own &&
        step.own.gain > this.settings.nearSigmas * step.own.sigma,
    );
    return sortBy(misses, (step) => -(step.own?.gain ?? 0));
  }
}
