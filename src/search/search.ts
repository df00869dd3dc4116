import type { AuthorName } from "../execution/events.js";
import { bestOfEachFamily } from "../modelling/blending.js";
import type { Modeller } from "../modelling/modeller.js";
import { leadingStudies } from "../modelling/tuner.js";
import { contenders } from "../modelling/workbench.js";
import { clamp, range, sortBy, unique } from "../run/lists.js";
import type { Graph } from "../solution/graph.js";
import { modelOf, type Patch } from "../solution/patches.js";
import { Ablation, type Contribution } from "./ablation.js";
import { type Candidate, tryCandidate } from "./iteration.js";
import type { MoveClass, Step } from "./step.js";
import { Tree } from "./tree.js";

/** Where an author is asked to move from. */
export interface Position {
  /** Counts this author's iterations from 1, across resumes. */
  number: number;
  parent: Step;
  graph: Graph;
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
}

export interface Explorer {
  author: AuthorName;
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

  constructor(readonly modeller: Modeller) {
    const { bench } = modeller;
    this.ablation = new Ablation(modeller);
    this.began = bench.clock.now();
    this.plantStarts();
    this.tried = new Set(this.steps.flatMap(({ key }) => key ?? []));
    // More time is a reason to look again, so convergence counts from the last extension.
    const extended = bench.ledger.current("intervention").findLast(({ kind }) => kind === "extension")?.at ?? 0;
    this.firstStep = bench.ledger.current("search_step").filter(({ at }) => at < extended).length;
  }

  get steps(): Step[] {
    return this.modeller.bench.ledger.current("search_step").map(({ step }) => step);
  }

  get tree(): Tree {
    return new Tree(
      this.steps,
      this.modeller.bench.settings.search,
      this.inFlight.map(({ parent }) => parent),
    );
  }

  graphOf({ id }: Pick<Step, "id">): Graph {
    return this.modeller.bench.ledger.graphOf(id);
  }

  private plantStarts(): void {
    const { bench } = this.modeller;
    const ranked = sortBy(
      contenders(bench).filter(({ stage }) => stage !== "improve"),
      ({ loss }) => loss,
    );
    const given = ranked.filter(({ id }) => id.startsWith("from_"));
    const scout = ranked.filter(({ key }) => key === this.modeller.lab.reference?.key);
    for (const { id, key, score } of unique([
      ...given,
      ...scout,
      ...bestOfEachFamily(ranked).slice(0, bench.settings.search.starts),
    ])) {
      if (this.steps.some((step) => step.id === id)) continue;
      const hypothesis = given.some((model) => model.id === id)
        ? "The user's starting point."
        : scout.some((model) => model.id === id)
          ? "The quick model, on which a feature is cheap to try."
          : "The best of its family before the search.";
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
      bench.ledger.record({ type: "search_step", step });
    }
  }

  /** Keeps several branches in flight until the clock, the author's iterations or convergence end it. */
  async explore(explorer: Explorer, iterations: number): Promise<void> {
    const { bench } = this.modeller;
    const isLlm = explorer.author === "llm";
    const own = () =>
      this.steps.slice(this.firstStep).filter((step) => step.author === explorer.author && step.action !== "start");
    const done = new Set(
      bench.ledger
        .current("search_step")
        .flatMap(({ step, number }) => (step.author === explorer.author && number ? [number] : [])),
    );
    const exhausted = new Set<string>();
    let [begun, number, isOver] = [own().length, 0, false];

    const branch = async (): Promise<void> => {
      while (!isOver && begun < iterations && !bench.scheduler.isStopped) {
        if (!isLlm && this.tree.hasConverged(this.firstStep)) return;
        if (!isLlm && (await this.handBack())) continue;
        const parent = this.select(exhausted);
        if (!parent) return;
        begun++;
        do number++;
        while (done.has(number));
        const outcome = await this.iterate(explorer, parent, number);
        if (outcome === "stop") isOver = true;
        if (outcome !== "no move") continue;
        exhausted.add(parent.id);
        begun--;
      }
    };
    // One candidate's folds can fill the workers, so the built-in author needs no more branches than there are of those.
    const { parallelism } = bench.settings;
    await Promise.all(range(isLlm ? parallelism : Math.min(parallelism, bench.queue.slots)).map(branch));
  }

  /** Runs one tuning trial if one is owed, and says whether it did. */
  private async handBack(): Promise<boolean> {
    const { bench, tuner, publisher } = this.modeller;
    const owed = this.tree.tuningOwed(this.firstStep);
    if (owed === 0) this.handedBack = 0;
    const began = bench.clock.now();
    const trial = this.handedBack < owed && tuner.next(leadingStudies(bench), publisher.fitsEnd);
    if (!trial) return false;
    await trial;
    this.handedBack += bench.clock.now() - began;
    return true;
  }

  private secondsOf({ id }: Step): number {
    return this.modeller.bench.ledger.scoredModels().find((model) => model.id === id)?.seconds ?? Infinity;
  }

  private coreSecondsLeft(): number {
    const { bench, publisher } = this.modeller;
    return bench.clock.until(publisher.fitsEnd) * bench.queue.slots;
  }

  private get progress(): number {
    const { bench, publisher } = this.modeller;
    return clamp((bench.clock.now() - this.began) / (publisher.fitsEnd - this.began), 0, 1);
  }

  private select(exhausted: ReadonlySet<string>): Step | undefined {
    const { exploration, lastExploration, scouting } = this.modeller.bench.settings.search;
    const among = (fits: number) =>
      this.tree.select(
        (step) => !exhausted.has(step.id) && fits * this.secondsOf(step) < this.coreSecondsLeft(),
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
      Math.floor(aimed.filter((target) => target === node).length / this.modeller.bench.settings.search.variants);
    return sortBy(evidence.map(({ node }) => node).toSpliced(1, 0, model), rounds)[0] ?? model;
  }

  private async iterate(explorer: Explorer, parent: Step, number: number): Promise<"stop" | "no move" | "tried"> {
    const flight = { parent: parent.id, target: "" };
    this.inFlight.push(flight);
    try {
      const { bench, publisher } = this.modeller;
      const [graph, deadline] = [this.graphOf(parent), publisher.fitsEnd];
      const evidence = await this.ablation.of(graph, deadline);
      flight.target = this.targetIn(graph, evidence);
      const { tree } = this;
      const candidate: Candidate = { search: this, explorer, began: bench.clock.now() };
      const seconds = { parent: this.secondsOf(parent), most: this.coreSecondsLeft() / (1 + this.inFlight.length) };
      return await tryCandidate(candidate, {
        number,
        parent,
        graph,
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
