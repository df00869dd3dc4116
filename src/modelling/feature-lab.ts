import { isDeepStrictEqual } from "node:util";
import {
  type AuthorName,
  type Measure,
  type Outcome,
  REFUSALS,
  type Scored,
  type StageName,
} from "../execution/events.js";
import { PRIORITY } from "../execution/job-queue.js";
import type { Candidate } from "../execution/scheduler.js";
import { disbelief, reachesOtherRows } from "../guards/leakage.js";
import { awaitedLater } from "../run/errors.js";
import { at, mean, share, sortBy } from "../run/lists.js";
import { type GraphNode, isModel } from "../solution/graph.js";
import { type BaseFeatures, baseFeatures } from "./base-features.js";
import { type FeatureSet, type FeatureSets, joined, modelOn, withIdeas } from "./feature-sets.js";
import { firstLook } from "./first-look.js";
import { yardstick } from "./portfolio.js";
import { errorOf, type Workbench } from "./workbench.js";

export interface Idea extends FeatureSet {
  name: string;
  hypothesis: string;
  /** Its nodes that give categories, for a model that encodes them itself. Used if the idea is kept. */
  categories?: string[];
  /** Its nodes for linear models. Bags of n-grams are used whatever the verdict, since trees cannot judge them. */
  wide?: string[];
  /** Its share of the LLM call that proposed it. */
  tokens?: number;
}

export interface Trial {
  idea: Idea;
  verdict: "kept" | "no gain" | "failed" | "refused" | "not measured";
  gain: number | null;
  failure?: { cause: string; message: string };
}

interface Measured extends Pick<Trial, "idea" | "gain"> {
  /** Undefined when there was no time for it. */
  outcome: Outcome | undefined;
}

/** The baseline may overrun a very short clock: a late submission is worth more than none. */
const BASELINE_SECONDS = 120;

const LEAST_GAIN_AT_GLANCE = 0.002;
const DWARFING = 8;

/** Measures feature ideas with one quick model on the shared folds, and holds the best features so far. */
export class FeatureLab {
  readonly base: BaseFeatures;
  readonly firstLook: Promise<void>;
  readonly baseline: Promise<Outcome>;
  sets: FeatureSets;
  /** The yardstick on `sets.best`. */
  reference: Scored | undefined;
  /** The yardstick's. */
  readonly params: Record<string, unknown>;
  private lastRound: Promise<unknown>;
  private readonly judged = new WeakMap<readonly Idea[], Promise<Trial[]>>();

  constructor(private readonly bench: Workbench) {
    const base = baseFeatures(bench.competition);
    this.base = base;
    const chosen = bench.ledger.current("features_chosen").at(-1);
    this.sets = chosen?.sets ?? { base, best: base, categorical: base, wide: base };
    this.params =
      bench.ledger.graphOf("baseline").at(-1)?.params ?? yardstick(bench.shape, bench.clock.total * bench.queue.slots);
    this.firstLook = firstLook(bench, base, this.params);
    this.baseline = this.firstLook.then(async () => {
      const outcome = await this.measure(base, "baseline", "load", Math.max(bench.clock.end, BASELINE_SECONDS));
      if (outcome.status === "scored") this.reference = chosen?.reference ?? outcome;
      return outcome;
    });
    this.lastRound = this.baseline;
  }

  isYardstick({ type, params }: GraphNode): boolean {
    return type === "model.lightgbm" && isDeepStrictEqual(params, this.params);
  }

  /** The training rows for each one that the yardstick sees. */
  get sampling(): number {
    return Math.max(1, this.bench.shape.rows / Number(this.params.maxRows ?? Infinity));
  }

  /** Rounds times learning rate that the yardstick needed. */
  get distance(): number {
    const rounds = mean(this.reference?.rounds ?? [100]);
    const wasCutOff = rounds > 0.85 * Number(this.params.rounds);
    return Math.max(10, rounds) * Number(this.params.learningRate) * (wasCutOff ? 2 : 1) * Math.sqrt(this.sampling);
  }

  private measure(
    features: FeatureSet,
    name: string,
    stage: StageName,
    deadline: number,
    checks: Pick<Candidate, "isHopeless" | "doubt"> = {},
  ): Promise<Outcome> {
    const { ledger, scheduler } = this.bench;
    // A resumed run takes up the same model under the name that it had.
    const begun = ledger
      .nodes()
      .find((node) => node.id.startsWith(name) && isModel(node) && node.inputs.join() === features.outputs.join());
    const graph = modelOn(features, begun?.id ?? ledger.freeId(name), "model.lightgbm", this.params);
    return scheduler.evaluate({ graph, stage, priority: PRIORITY.stage, deadline, ...checks });
  }

  /** Rounds take turns, so that each is measured against all that the last one kept. A list is judged once. */
  judge(ideas: readonly Idea[], author: AuthorName, deadline: number): Promise<Trial[]> {
    const known = this.judged.get(ideas);
    if (known) return known;
    // An author's ideas may come late, and have been paid for: they get time of their own.
    const { clock, ledger } = this.bench;
    const end = () =>
      author === "llm" ? Math.min(clock.at(0.8), Math.max(deadline, clock.now() + clock.span / 6)) : deadline;
    const settled = ledger.current("idea_judged").filter(({ verdict }) => verdict === "kept" || verdict === "no gain");
    const open = ideas.filter(
      (idea) => !settled.some(({ nodes }) => nodes.join() === idea.nodes.map(({ id }) => id).join()),
    );
    const round = this.lastRound.then(() => this.judgeNow(open, author, end()));
    this.judged.set(ideas, round);
    this.lastRound = round;
    return round;
  }

  /** How many folds each idea is tried on when the time cannot cover them all; undefined when it can. */
  private foldsForEach(ideas: number, deadline: number): number | undefined {
    const { clock, queue, dataset } = this.bench;
    const covered = (clock.until(deadline) * queue.slots) / (ideas * (this.reference?.seconds ?? 0));
    // Racing drops about a third of the fits.
    if (!(covered < 0.7) || dataset.folds.length < 3 || this.bench.shape.isSmall) return undefined;
    return covered * dataset.folds.length < 2.5 ? 1 : 2;
  }

  /** The share of the reference's error that an outcome saves. One that was cut short at a glance has only its losses. */
  private gainOf(outcome: Outcome | undefined, glance: number | undefined): number | null {
    const { bench, reference } = this;
    const saved = (error: number, before: number) => 1 - error / (before || Number.MIN_VALUE);
    if (outcome?.status === "scored")
      return reference ? Math.max(-1e6, saved(errorOf(bench, outcome), errorOf(bench, reference))) : 0;
    return glance && reference && outcome?.status === "pruned"
      ? saved(mean(outcome.foldLosses), mean(reference.foldLosses.slice(0, glance)))
      : null;
  }

  private wins(losses: readonly number[]): boolean[] {
    return losses.map((loss, fold) => loss < (this.reference?.foldLosses[fold] ?? Infinity));
  }

  /** Each idea beside the best features so far, on `glance` folds or else on all. */
  private async measureEach(
    ideas: readonly Idea[],
    author: AuthorName,
    deadline: number,
    glance: number | undefined,
  ): Promise<Measured[]> {
    const { bench, reference } = this;
    // Where folds are large, two lost in a row settle it.
    const isHopeless = (losses: readonly number[]) =>
      glance ? losses.length >= glance : !bench.shape.isSmall && losses.length > 1 && !this.wins(losses).includes(true);

    const pending: Promise<Measured>[] = [];
    for (const idea of ideas) {
      await bench.queue.turn(PRIORITY.stage);
      const hasTime = bench.clock.until(deadline) * bench.queue.slots > (reference?.seconds ?? 0);
      const isSuspect = author === "llm" && reference && reachesOtherRows(idea.nodes);
      const doubt = (measure: Measure) =>
        isSuspect ? disbelief(errorOf(bench, measure), errorOf(bench, reference)) : undefined;

      const found = hasTime
        ? this.measure(joined(this.sets.best, idea), `with_${idea.name}`, "feature_engineering", deadline, {
            isHopeless,
            doubt,
          })
        : undefined;
      pending.push(
        awaitedLater(Promise.resolve(found).then((outcome) => ({ idea, outcome, gain: this.gainOf(outcome, glance) }))),
      );
    }
    return Promise.all(pending);
  }

  private async judgeNow(ideas: readonly Idea[], author: AuthorName, deadline: number): Promise<Trial[]> {
    const { bench } = this;
    const glance = author === "built-in" ? this.foldsForEach(ideas.length, deadline) : undefined;
    const measured = await this.measureEach(ideas, author, deadline, glance);

    // Beside a large gain, a small one is not worth the columns that it adds to every later fit. The search returns to it.
    const bar = Math.max(0, ...(author === "built-in" ? measured.map(({ gain }) => (gain ?? 0) / DWARFING) : []));
    const promising = measured.filter(({ gain }) => (gain ?? 0) > bar);
    const kept = await (glance ? this.confirm(promising, deadline) : this.combine(promising, deadline));
    this.sets = withIdeas(this.sets, kept);

    const trials = measured.map(({ idea, outcome, gain }): Trial => {
      if (outcome && outcome.status !== "failed")
        return { idea, gain, verdict: kept.includes(idea) ? "kept" : "no gain" };
      const ranOut = outcome?.cause === "timeout" && !idea.nodes.some(({ type }) => type === "features.code");
      if (!outcome || ranOut || outcome.cause === "cancelled") return { idea, gain, verdict: "not measured" };
      return { idea, gain, verdict: REFUSALS.includes(outcome.cause) ? "refused" : "failed", failure: outcome };
    });
    if (!bench.scheduler.isStopped) this.record(trials, author);
    return trials;
  }

  private record(trials: readonly Trial[], author: AuthorName): void {
    const { ledger } = this.bench;
    for (const { idea, verdict, failure } of trials) {
      const isBag = idea.nodes.some(({ type }) => type === "features.tfidf");
      if (idea.wide && (isBag ? !failure : verdict === "kept"))
        this.sets.wide = joined(this.sets.wide, { nodes: idea.nodes, outputs: idea.wide });
    }
    ledger.record({ type: "features_chosen", sets: { ...this.sets }, reference: this.reference ?? null });
    for (const { idea, verdict, gain } of trials) {
      const { name, hypothesis, nodes, tokens = 0 } = idea;
      ledger.record({
        type: "idea_judged",
        name,
        author,
        hypothesis,
        nodes: nodes.map(({ id }) => id),
        verdict,
        gain,
        tokens,
      });
    }
  }

  private measureWith(ideas: readonly Idea[], deadline: number): Promise<Outcome> {
    const { clock } = this.bench;
    const name = ideas.length > 1 ? "with_ideas" : `with_${at(ideas, 0).name}`;
    // All that the round has learned hangs on this one model, so it may run well past the stage's end.
    const extension = Math.min(clock.end, deadline + 0.3 * clock.span);
    return this.measure(joined(this.sets.best, ...ideas), name, "feature_engineering", extension);
  }

  /** Ideas that each help may overlap, so together they must still match the best one alone. */
  private async combine(promising: readonly Measured[], deadline: number): Promise<Idea[]> {
    const helpful = sortBy(
      promising.flatMap(({ idea, outcome }) =>
        outcome?.status === "scored" && share(this.wins(outcome.foldLosses), Boolean) >= 0.5 ? [{ idea, outcome }] : [],
      ),
      ({ outcome }) => errorOf(this.bench, outcome),
    );
    const [first] = helpful;
    if (!first) return [];
    const ideas = helpful.map(({ idea }) => idea);
    const together = ideas.length > 1 ? await this.measureWith(ideas, deadline) : undefined;
    const holds =
      together?.status === "scored" && errorOf(this.bench, together) <= 1.002 * errorOf(this.bench, first.outcome);
    this.reference = holds ? together : first.outcome;
    return holds ? ideas : [first.idea];
  }

  /** Ideas that looked good on a fold or two are kept only if together they help on all. */
  private async confirm(glanced: readonly Measured[], deadline: number): Promise<Idea[]> {
    const promising = glanced.filter(({ gain }) => (gain ?? 0) > LEAST_GAIN_AT_GLANCE).map(({ idea }) => idea);
    if (promising.length === 0 || !this.reference) return [];
    const together = await this.measureWith(promising, deadline);
    if (together.status !== "scored" || errorOf(this.bench, together) >= errorOf(this.bench, this.reference)) return [];
    this.reference = together;
    return promising;
  }
}
