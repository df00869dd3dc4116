import { partialFolds } from "../budget/sizing.js";
import type { PhaseName } from "../budget/timetable.js";
import { at, mean, share, sortBy } from "../core/lists.js";
import { type AuthorName, type Measure, type Outcome, REFUSALS } from "../execution/events.js";
import type { Difference } from "../execution/search-step.js";
import { disbelief, reachesOtherRows } from "../guards/leakage.js";
import { type FeatureSet, type FeatureSets, joined } from "../solution/feature-set.js";
import { type Graph, isModel } from "../solution/graph.js";
import type { Baseline } from "../training/baseline.js";
import { type Comparison, compare, differenceText, flattery, hasSeenRows } from "../training/comparison.js";
import type { FitContext } from "../training/context.js";
import { type Checks, crossValidate } from "../training/cross-validation.js";
import { errorOf } from "../training/leaderboard.js";
import type { BaseFeatures } from "./base-features.js";
import { type Idea, withIdeas } from "./idea.js";

export interface Judgement {
  idea: Idea;
  verdict: "kept" | "no gain" | "failed" | "refused" | "not measured";
  gain: number | null;
  /** For a written idea that finished every fold: its paired gain, and that in words. */
  paired?: Difference | undefined;
  figures?: string | undefined;
  failure?: { cause: string; message: string };
}

interface Measured extends Pick<Judgement, "idea" | "gain"> {
  comparison?: Comparison | undefined;
  /** Undefined when there was no time for it. */
  outcome: Outcome | undefined;
}

/** One author's ideas, from the moment at which their turn came. */
interface Round {
  author: AuthorName;
  phase: PhaseName;
  since: number;
  /** How many folds each idea is tried on, when the time cannot cover them all. */
  partial: number | undefined;
}

/** The time in which one model is measured. It begins only if that holds `foldShare` of its folds. */
interface Turn extends Pick<Round, "phase" | "since"> {
  foldShare?: number;
}

const LEAST_PARTIAL_GAIN = 0.002;
/** Beside a gain this many times its own, an idea is not worth the columns that it adds to every later fit. */
const DWARFING = 8;
/** Ideas together may have this many times the error of the best one alone. */
const TOGETHER_TOLERANCE = 1.002;

/** Measures feature ideas with the baseline on the shared folds, and holds the best features so far. */
export class FeatureJudge {
  sets: FeatureSets;
  private lastRound: Promise<unknown>;

  constructor(
    private readonly context: FitContext,
    readonly base: BaseFeatures,
    private readonly baseline: Baseline,
  ) {
    const chosen = context.ledger.current("features_chosen").at(-1);
    this.sets = chosen?.sets ?? { base, best: base, categorical: base, wide: base };
    this.lastRound = baseline.outcome;
  }

  /** Rounds take turns, so that each is measured against all that the last one kept. */
  judge(ideas: readonly Idea[], author: AuthorName): Promise<Judgement[]> {
    const settled = this.context.ledger
      .current("idea_judged")
      .filter(({ verdict }) => verdict === "kept" || verdict === "no gain");
    const open = ideas.filter(
      (idea) => !settled.some(({ nodes }) => nodes.join() === idea.nodes.map(({ id }) => id).join()),
    );
    const round = this.lastRound.then(() => this.judgeNow(open, this.roundOf(open, author)));
    this.lastRound = round;
    return round;
  }

  private roundOf(ideas: readonly Idea[], author: AuthorName): Round {
    const { budget, dataset, shape } = this.context;
    const since = budget.now();
    if (author !== "built-in")
      return { author, phase: author === "llm" ? "lateIdeas" : "own", since, partial: undefined };
    const covered = budget.secondsLeft("ideas") / (ideas.length * (this.baseline.scored?.seconds ?? 0));
    const partial = shape.isSmall ? undefined : partialFolds(covered, dataset.folds.length);
    return { author, phase: "ideas", since, partial };
  }

  private turnOf({ isPressing }: Idea, { phase, since, partial }: Round): Turn {
    if (!isPressing) return { phase, since };
    return { phase: "lateIdeas", since, foldShare: partial ? partial / this.context.dataset.folds.length : 1 };
  }

  private measure(
    features: FeatureSet,
    wanted: string,
    { phase, since, foldShare = 1 }: Turn,
    checks: Checks = {},
  ): Promise<Outcome | undefined> {
    const { context, baseline } = this;
    const { ledger, budget } = context;
    const name = wanted.replace(/[^\w]+/g, "_");
    return budget.agenda.add({
      phase,
      since,
      leastSeconds: foldShare * (baseline.scored?.seconds ?? 0),
      run(grant) {
        // A resumed run takes up the same model under the name that it had.
        const begun = ledger
          .nodes()
          .find((node) => node.id.startsWith(name) && isModel(node) && node.inputs.join() === features.outputs.join());
        const graph = baseline.graphOn(features, begun?.id ?? ledger.freeId(name));
        return crossValidate(context, { graph, stage: "feature_engineering", ...checks }, grant);
      },
    });
  }

  /** The share of the baseline's error that an outcome saves. A partial CV has only its losses. */
  private gainOf(outcome: Outcome | undefined, { partial }: Round): number | null {
    const before = this.baseline.scored;
    const saved = (error: number, was: number) => 1 - error / (was || Number.MIN_VALUE);
    if (outcome?.status === "scored")
      return before ? Math.max(-1e6, saved(errorOf(this.context, outcome), errorOf(this.context, before))) : 0;
    if (!partial || !before || outcome?.status !== "pruned") return null;
    return saved(mean(outcome.foldLosses), mean(before.foldLosses.slice(0, partial)));
  }

  private wins(losses: readonly number[]): boolean[] {
    return losses.map((loss, fold) => loss < (this.baseline.scored?.foldLosses[fold] ?? Infinity));
  }

  /** An idea beside the best features so far. */
  private async measureAlone(idea: Idea, round: Round): Promise<Measured> {
    const { context } = this;
    const before = this.baseline.scored;
    // Where folds are large, two lost in a row settle it.
    const hasLost = (losses: readonly number[]) =>
      round.author !== "user" && !context.shape.isSmall && losses.length > 1 && !this.wins(losses).includes(true);
    const isHopeless = (losses: readonly number[]) =>
      round.partial ? losses.length >= round.partial : hasLost(losses);
    const isSuspect = round.author === "llm" && before && reachesOtherRows(idea.nodes);
    const reference = context.ledger.scoredModels().find(({ key }) => key === before?.key);
    let comparison: Comparison | undefined;
    const doubt = async (measure: Measure, graph: Graph) => {
      if (round.author === "built-in" || !reference) return undefined;
      comparison = await compare(context, graph, context.ledger.graphOf(reference.id));
      const unbelievable = isSuspect ? disbelief(errorOf(context, measure), errorOf(context, before)) : undefined;
      return (this.isInformed(round) ? flattery(comparison) : undefined) ?? unbelievable;
    };
    const [features, turn] = [joined(this.sets.best, idea), this.turnOf(idea, round)];
    const outcome = await this.measure(features, `with_${idea.name}`, turn, { isHopeless, doubt });
    return { idea, outcome, comparison, gain: this.gainOf(outcome, round) };
  }

  /** Whether the author has seen rows, so that its ideas must gain on the others too. */
  private isInformed({ author }: Round): boolean {
    return author === "llm" && hasSeenRows(this.context);
  }

  private async judgeNow(ideas: readonly Idea[], round: Round): Promise<Judgement[]> {
    const measured = await Promise.all(ideas.map((idea) => this.measureAlone(idea, round)));
    // The search returns to a built-in idea that is dwarfed.
    const bar = Math.max(0, ...(round.author === "built-in" ? measured.map(({ gain }) => (gain ?? 0) / DWARFING) : []));
    const holdsAside = ({ comparison }: Measured) => !this.isInformed(round) || (comparison?.aside.own.gain ?? 1) > 0;
    const promising = measured.filter((each) => (each.gain ?? 0) > bar && holdsAside(each));
    const kept = await (round.partial ? this.confirm(promising) : this.combine(promising, round));
    this.sets = withIdeas(this.sets, kept);

    const judgements = measured.map(({ idea, outcome, gain, comparison }): Judgement => {
      const figures =
        comparison &&
        `Its gain in loss is ${differenceText(comparison.own)}, and ${differenceText(comparison.aside.own)} on the rows kept aside.`;
      if (outcome && outcome.status !== "failed")
        return { idea, gain, paired: comparison?.own, figures, verdict: kept.includes(idea) ? "kept" : "no gain" };
      const ranOut = outcome?.cause === "timeout" && !idea.nodes.some(({ type }) => type === "features.code");
      if (!outcome || ranOut || outcome.cause === "cancelled") return { idea, gain, verdict: "not measured" };
      return { idea, gain, verdict: REFUSALS.includes(outcome.cause) ? "refused" : "failed", failure: outcome };
    });
    if (!this.context.scheduler.isStopped) this.record(judgements, round.author);
    return judgements;
  }

  private record(judgements: readonly Judgement[], author: AuthorName): void {
    const { ledger } = this.context;
    for (const { idea, verdict, failure } of judgements) {
      const isBag = idea.nodes.some(({ type }) => type === "features.tfidf");
      if (idea.wide && (isBag ? !failure : verdict === "kept"))
        this.sets.wide = joined(this.sets.wide, { nodes: idea.nodes, outputs: idea.wide });
    }
    ledger.record({ type: "features_chosen", sets: { ...this.sets }, reference: this.baseline.scored ?? null });
    for (const { idea, verdict, gain, paired } of judgements) {
      const { name, hypothesis, source, tokens = 0 } = idea;
      const nodes = idea.nodes.map(({ id }) => id);
      ledger.record({ type: "idea_judged", name, author, hypothesis, nodes, verdict, gain, paired, source, tokens });
    }
  }

  private measureTogether(ideas: readonly Idea[], phase: PhaseName = "confirmation"): Promise<Outcome | undefined> {
    const name = ideas.length > 1 ? "with_ideas" : `with_${at(ideas, 0).name}`;
    const time = { phase, since: this.context.budget.now() };
    return this.measure(joined(this.sets.best, ...ideas), name, time);
  }

  /** Ideas that each help may overlap, so together they must still match the best one alone. */
  private async combine(promising: readonly Measured[], { phase }: Round): Promise<Idea[]> {
    const { context } = this;
    const helpful = sortBy(
      promising.flatMap(({ idea, outcome }) =>
        outcome?.status === "scored" && share(this.wins(outcome.foldLosses), Boolean) >= 0.5 ? [{ idea, outcome }] : [],
      ),
      ({ outcome }) => errorOf(context, outcome),
    );
    const [first] = helpful;
    if (!first) return [];
    const ideas = helpful.map(({ idea }) => idea);
    const together =
      ideas.length > 1 ? await this.measureTogether(ideas, phase === "own" ? phase : undefined) : undefined;
    const holds =
      together?.status === "scored" &&
      errorOf(context, together) <= TOGETHER_TOLERANCE * errorOf(context, first.outcome);
    this.baseline.scored = holds ? together : first.outcome;
    return holds ? ideas : [first.idea];
  }

  /** Ideas that looked good on a fold or two are kept only if together they help on all. */
  private async confirm(partlyMeasured: readonly Measured[]): Promise<Idea[]> {
    const before = this.baseline.scored;
    const promising = partlyMeasured.filter(({ gain }) => (gain ?? 0) > LEAST_PARTIAL_GAIN).map(({ idea }) => idea);
    if (promising.length === 0 || !before) return [];
    const together = await this.measureTogether(promising);
    if (together?.status !== "scored" || errorOf(this.context, together) >= errorOf(this.context, before)) return [];
    this.baseline.scored = together;
    return promising;
  }
}
