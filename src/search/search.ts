import { clamp, range } from "es-toolkit/math";
import { asLoss } from "../competition/metrics.js";
import { sortBy } from "../core/lists.js";
import type { AuthorName } from "../execution/events.js";
import { isKept, type MoveClass, type Step } from "../execution/search-step.js";
import { familyOf } from "../families/index.js";
import type { Graph } from "../solution/graph.js";
import { isScript, modelOf, type Patch } from "../solution/patches.js";
import { areTablesBehind, REACH } from "../training/forecasting.js";
import { bestOfEachFamily, contenders } from "../training/leaderboard.js";
import { Ablation, type Contribution } from "./ablation.js";
import { iterate } from "./iteration.js";
import { type ParentRules, rulesFor } from "./parent-rules.js";
import type { SearchParts } from "./parts.js";
import { Tree } from "./tree.js";

/** Where an author is asked to move from. */
export interface Position {
  /** Counts this author's iterations from 1, across resumes. */
  number: number;
  parent: Step;
  graph: Graph;
  rules: ParentRules;
  /** The node that the ablation points to. */
  target: string;
  evidence: Contribution[];
  /** The classes of move, the most owed first. */
  classes: MoveClass[];
  tree: Tree;
  /** The core time of one fit of the parent, and the most that a candidate may take. */
  seconds: { parent: number; most: number };
  deadline: number;
  /** The share of the search's time that is spent. */
  progress: number;
  isNew(patches: readonly Patch[]): boolean;
}

export interface Move {
  hypothesis: string;
  patches: Patch[];
  tokens?: number;
  /** Why the author's answer could not be read as patches. It is then sent back for repair. */
  flaw?: string;
  /** Further moves of the same answer, each of which is judged on its own. */
  others?: Move[];
}

export interface Explorer {
  author: AuthorName;
  /** Whether its move of this number is to be a whole script. */
  writesScript?(number: number): boolean;
  /** Undefined when it has no move from this position; "stop" when it has none from any. */
  propose(position: Position): Promise<Move | "stop" | undefined>;
  repair(
    position: Position,
    broken: Move,
    problem: { cause: string; message: string },
    attempt: number,
  ): Promise<Move | undefined>;
}

const NO_MOVE = {
  parent: null,
  author: "built-in",
  action: "start",
  moveClass: null,
  target: null,
} as const;

/** A Monte Carlo tree search over graphs, which any number of authors explore at once. */
export class Search {
  readonly ablation: Ablation;
  /** The keys of the graphs tried or in flight. A rejected hypothesis is not tried again. */
  readonly tried: Set<string>;
  private readonly inFlight: { parent: string; target: string }[] = [];
  private readonly began: number;
  private readonly firstStep: number;
  /** The time that tuning has had in this dry spell. */
  private handedBack = 0;

  /** `given` holds the ids of the user's own starting points. */
  constructor(
    readonly parts: SearchParts,
    given: readonly string[],
  ) {
    const { context } = parts;
    this.ablation = new Ablation(parts);
    this.began = context.budget.now();
    this.plantStarts(given);
    this.tried = new Set(this.steps.flatMap(({ key }) => key ?? []));
    // More time is a reason to look again, so convergence counts from the last extension.
    const extended = context.ledger.current("intervention").findLast(({ kind }) => kind === "extension")?.at ?? 0;
    this.firstStep = context.ledger.current("search_step").filter(({ at }) => at < extended).length;
  }

  get steps(): Step[] {
    return this.parts.context.ledger.current("search_step").map(({ step }) => step);
  }

  get tree(): Tree {
    return new Tree(
      this.steps,
      this.parts.context.settings.search,
      this.inFlight.map(({ parent }) => parent),
    );
  }

  graphOf({ id }: Pick<Step, "id">): Graph {
    return this.parts.context.ledger.graphOf(id);
  }

  private plantStarts(given: readonly string[]): void {
    const { context, baseline } = this.parts;
    const isSpent = areTablesBehind(context, REACH.ofModels);
    const isInReach = (id: string) => !isSpent || familyOf(modelOf(this.graphOf({ id }))).isForecaster;
    const ranked = sortBy(
      contenders(context).filter(({ id, stage }) => stage !== "improve" && (given.includes(id) || isInReach(id))),
      ({ loss }) => loss,
    );
    const starts = [
      { hypothesis: "The user's starting point.", models: ranked.filter(({ id }) => given.includes(id)) },
      {
        hypothesis: "The baseline, on which a feature is cheap to try.",
        models: ranked.filter(({ key }) => key === baseline.scored?.key),
      },
      {
        hypothesis: "A script from the train stage.",
        models: ranked.filter(({ id }) => isScript(this.graphOf({ id }))),
      },
      {
        hypothesis: "The best of its family before the search.",
        models: bestOfEachFamily(ranked).slice(0, context.settings.search.starts),
      },
    ].flatMap(({ hypothesis, models }) => models.map((model) => ({ ...model, hypothesis })));
    for (const { id, key, score, hypothesis } of starts) {
      if (this.steps.some((step) => step.id === id)) continue;
      const step: Step = {
        ...NO_MOVE,
        patches: [],
        diff: [],
        id,
        key,
        hypothesis,
        verdict: "start",
        reason: "",
        score,
        own: null,
        blend: null,
        repairs: [],
        tokens: 0,
        seconds: 0,
      };
      context.ledger.record({ type: "search_step", step });
    }
  }

  /** Keeps several branches in flight until the clock, the author's iterations or convergence end it. */
  async explore(explorer: Explorer, iterations: number): Promise<void> {
    const { context } = this.parts;
    const isLlm = explorer.author === "llm";
    const own = () =>
      this.steps.slice(this.firstStep).filter((step) => step.author === explorer.author && step.action !== "start");
    const done = new Set(
      context.ledger
        .current("search_step")
        .flatMap(({ step, number }) => (step.author === explorer.author && number ? [number] : [])),
    );
    const exhausted = new Set<string>();
    let [begun, number, isOver] = [own().length, 0, false];

    const branch = async (): Promise<void> => {
      while (!isOver && begun < iterations && !context.scheduler.isStopped) {
        if (!isLlm && this.tree.hasConverged(this.firstStep)) return;
        if (!isLlm && (await this.handBack())) continue;
        do number++;
        while (done.has(number));
        const parent = (explorer.writesScript?.(number) && this.scriptToImprove()) || this.select(exhausted);
        if (!parent) return;
        begun++;
        const outcome = await this.moveFrom(explorer, parent, number);
        if (outcome === "stop") isOver = true;
        if (outcome !== "no move") continue;
        exhausted.add(parent.id);
        begun--;
      }
    };
    // One candidate's folds can fill the workers, so the built-in author needs no more branches than there are of those.
    const { parallelism } = context.settings;
    await Promise.all(range(isLlm ? parallelism : Math.min(parallelism, context.budget.workers)).map(branch));
  }

  /** Runs one tuning trial if one is owed, and says whether it did. */
  private async handBack(): Promise<boolean> {
    const { context, tuner } = this.parts;
    const owed = this.tree.tuningOwed(this.firstStep);
    if (owed === 0) this.handedBack = 0;
    const began = context.budget.now();
    const trial = this.handedBack < owed && tuner.extraTrial();
    if (!trial || !(await context.budget.agenda.add(trial))) return false;
    this.handedBack += context.budget.now() - began;
    return true;
  }

  private secondsOf({ id }: Step): number {
    return this.parts.context.ledger.scoredModels().find((model) => model.id === id)?.seconds ?? Infinity;
  }

  private coreSecondsLeft(): number {
    return this.parts.context.budget.secondsLeft("search");
  }

  private get progress(): number {
    const { budget } = this.parts.context;
    return clamp((budget.now() - this.began) / (budget.endOf("search") - this.began), 0, 1);
  }

  /** The best script, once there are drafts enough. Each is returned to only so often. */
  private scriptToImprove(): Step | undefined {
    const { context } = this.parts;
    const { drafts, children } = context.settings.search;
    const scripts = this.steps.filter((step) => isKept(step) && isScript(this.graphOf(step)));
    if (scripts.filter(({ action }) => action !== "improve").length < drafts) return undefined;
    const visits = ({ id }: Step) =>
      this.tree.childrenOf(id).length + this.inFlight.filter(({ parent }) => parent === id).length;
    const open = scripts.filter((step) => visits(step) < children && 2 * this.secondsOf(step) < this.coreSecondsLeft());
    return sortBy(open, ({ score }) => asLoss(context.competition.task.metric, score ?? 0))[0];
  }

  private select(exhausted: ReadonlySet<string>): Step | undefined {
    const { exploration, lastExploration, scouting } = this.parts.context.settings.search;
    const among = (fits: number) =>
      this.tree.select(
        (step) =>
          !exhausted.has(step.id) &&
          !isScript(this.graphOf(step)) &&
          fits * this.secondsOf(step) < this.coreSecondsLeft(),
        exploration + (lastExploration - exploration) * this.progress,
      );
    // Many cheap trials find more than a few dear ones, and what they find is then carried to the dear models.
    const cheap = this.progress < scouting.share ? among(scouting.fits) : undefined;
    return cheap ?? among(1.5 + this.inFlight.length);
  }

  /** The node that matters most among those that have not had their variants, the model among them. */
  private targetIn(graph: Graph, evidence: readonly Contribution[]): string {
    const model = modelOf(graph).id;
    const aimed = [...this.steps, ...this.inFlight].map(({ target }) => target);
    const rounds = (node: string) =>
      Math.floor(aimed.filter((target) => target === node).length / this.parts.context.settings.search.variants);
    return sortBy(evidence.map(({ node }) => node).toSpliced(1, 0, model), rounds)[0] ?? model;
  }

  private async moveFrom(explorer: Explorer, parent: Step, number: number): Promise<"stop" | "no move" | "tried"> {
    const flight = { parent: parent.id, target: "" };
    this.inFlight.push(flight);
    try {
      const { context, baseline } = this.parts;
      const [graph, deadline] = [this.graphOf(parent), context.budget.endOf("search")];
      const evidence = await this.ablation.of(graph);
      flight.target = this.targetIn(graph, evidence);
      const { tree } = this;
      const iteration = { search: this, explorer, began: context.budget.now() };
      const seconds = { parent: this.secondsOf(parent), most: this.coreSecondsLeft() / (1 + this.inFlight.length) };
      return await iterate(iteration, {
        number,
        parent,
        graph,
        rules: rulesFor(graph, baseline),
        target: flight.target,
        evidence,
        classes: tree.classesByNeed(),
        tree,
        seconds,
        deadline,
        progress: this.progress,
      });
    } finally {
      this.inFlight.splice(this.inFlight.indexOf(flight), 1);
    }
  }
}
