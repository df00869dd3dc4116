import type { Work } from "../budget/agenda.js";
import { attemptPath } from "../core/run-folder.js";
import { type AuthorName, type Problem, REFUSALS, type StageName } from "../execution/events.js";
import type { Idea } from "../features/idea.js";
import type { Modeller } from "./modeller.js";
import type { Run } from "./run.js";

/** One author's attempt at a stage. */
export interface Brief {
  run: Run;
  stage: Stage["name"];
  author: AuthorName;
  attempt: number;
  /** Why the last attempt did not pass. */
  feedback: readonly Problem[];
  /** The moment on the run's clock by which the stage should be over. */
  deadline: number;
  /** Keeps a file in this attempt's folder. */
  save(name: string, content: string | object): void;
}

/** Proposes; never measures. */
export interface Author<Plan> {
  name: AuthorName;
  isAvailable(run: Run): boolean;
  /** Undefined when it has nothing more to try. Throws a Rejection when it could not form a plan. */
  propose(brief: Brief): Promise<Plan | undefined> | Plan | undefined;
}

export function builtIn<Plan>(propose: Author<Plan>["propose"]): Author<Plan> {
  return { name: "built-in", isAvailable: () => true, propose };
}

/** Sends an attempt back to its author before there is anything to validate. */
export class Rejection extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export interface StageDefinition<Plan, Outcome> {
  name: Exclude<StageName, "load">;
  authors: readonly Author<Plan>[];
  /** The outcome goes into the graph's state, so it must be small and serialisable. */
  run(plan: Plan, brief: Brief): Promise<Outcome>;
  validate(outcome: Outcome, brief: Brief): Promise<Problem[]> | Problem[];
  /** Runs once, after the last attempt, whether that passed or not. */
  conclude?(run: Run): Promise<void>;
  /** Its built-in work that an idle worker may begin before the stage's turn, as while an LLM thinks. */
  offer?(modeller: Modeller, ideas: readonly Idea[]): Work[];
}

export type Feedback = Partial<Record<AuthorName, Problem[]>>;
/** An author with nothing more to try is absent. */
export type Attempts = Partial<Record<AuthorName, { outcome?: unknown; rejection?: Problem }>>;

/** A stage as the pipeline sees it: an agent and its validator. */
export interface Stage extends Pick<StageDefinition<never, never>, "name" | "offer"> {
  agent(run: Run, attempt: number, feedback: Feedback): Promise<Attempts>;
  validator(run: Run, attempt: number, feedback: Feedback, attempts: Attempts): Promise<Feedback>;
  conclude(run: Run): Promise<void>;
}

export function defineStage<Plan, Outcome>(definition: StageDefinition<Plan, Outcome>): Stage {
  const { name, authors } = definition;
  const briefFor = (run: Run, author: AuthorName, attempt: number, feedback: Feedback): Brief => ({
    run,
    author,
    attempt,
    feedback: feedback[author] ?? [],
    stage: name,
    deadline: run.modeller.context.budget.stageEnd(name),
    save(file, content) {
      const path = attemptPath(name, attempt, author, file);
      if (typeof content === "string") run.folder.write(path, content);
      else run.folder.writeJson(path, content);
    },
  });

  return {
    name,
    offer: definition.offer,
    // The authors work side by side, so that a slow one never holds up the other's fits.
    async agent(run, attempt, feedback) {
      const attempts: Attempts = {};
      const due = authors.filter(
        (author) => author.isAvailable(run) && (attempt === 1 || feedback[author.name]?.length),
      );
      await Promise.all(
        due.map(async (author) => {
          const brief = briefFor(run, author.name, attempt, feedback);
          try {
            const plan = await author.propose(brief);
            if (plan === undefined) return;
            brief.save("plan.json", { plan });
            attempts[author.name] = { outcome: await definition.run(plan, brief) };
            brief.save("output.json", attempts[author.name] ?? {});
          } catch (error) {
            if (!(error instanceof Rejection)) throw error;
            attempts[author.name] = { rejection: error.problem };
          }
        }),
      );
      return attempts;
    },

    async validator(run, attempt, feedback, attempts) {
      const verdicts: Feedback = {};
      for (const { name: author } of authors) {
        const made = attempts[author];
        if (!made) continue;
        const brief = briefFor(run, author, attempt, feedback);
        const problems = made.rejection ? [made.rejection] : await definition.validate(made.outcome as Outcome, brief);
        brief.save("verdict.json", { passed: problems.length === 0, problems });
        for (const { subject, message } of problems.filter(({ cause }) => REFUSALS.includes(cause))) {
          run.ledger.record({ type: "proposal_refused", stage: name, subject, message });
        }
        verdicts[author] = problems;
      }
      return verdicts;
    },

    conclude: async (run) => definition.conclude?.(run),
  };
}
