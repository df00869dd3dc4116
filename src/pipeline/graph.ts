import { END, START, StateGraph } from "@langchain/langgraph";
import { z } from "zod";
import { at } from "../core/lists.js";
import { FILES } from "../core/run-folder.js";
import { NO_GAIN, problemSchema } from "../execution/events.js";
import type { Run } from "../stages/run.js";
import type { Feedback, Stage } from "../stages/stage.js";
import { FileSaver } from "./checkpoints.js";

/** Only the stage in hand. Results are in the ledger, and tables and predictions in files. */
const stateSchema = z.object({
  /** The attempts made so far; 0 between stages. */
  attempt: z.int(),
  startedAt: z.number(),
  feedback: z.record(z.string(), z.array(problemSchema)),
  attempts: z.record(z.string(), z.object({ outcome: z.unknown().optional(), rejection: problemSchema.optional() })),
});
type State = z.infer<typeof stateSchema>;

const BETWEEN_STAGES: State = { attempt: 0, startedAt: 0, feedback: {}, attempts: {} };

function agentNode(stage: Stage, run: Run) {
  return async (state: State): Promise<Partial<State>> => {
    const attempt = state.attempt + 1;
    const startedAt = attempt === 1 ? run.clock.now() : state.startedAt;
    run.ledger.record({ type: "stage_started", stage: stage.name, attempt });
    return { attempt, startedAt, attempts: await stage.agent(run, attempt, state.feedback) };
  };
}

function validatorNode(stage: Stage, run: Run) {
  return async ({ attempt, startedAt, attempts, ...state }: State): Promise<Partial<State>> => {
    const verdicts = await stage.validator(run, attempt, state.feedback, attempts);
    // An author that gave up leaves its last problems standing, but is no reason for another attempt.
    const feedback: Feedback = { ...state.feedback, ...verdicts };
    if (Object.values(verdicts).flat().length > 0 && attempt < run.settings.attempts) return { feedback };
    run.signal.throwIfAborted();
    await stage.conclude(run);
    run.signal.throwIfAborted();
    const problems = Object.values(feedback)
      .flat()
      .filter(({ cause }) => cause !== NO_GAIN);
    run.ledger.record({
      type: "stage_finished",
      stage: stage.name,
      attempts: attempt,
      seconds: run.clock.now() - startedAt,
      problems,
    });
    return BETWEEN_STAGES;
  };
}

/** Goes on from the last checkpoint, if there is one. */
export async function runPipeline(run: Run): Promise<void> {
  const { stages } = run;
  const graph = new StateGraph(stateSchema) as unknown as StateGraph<typeof stateSchema, State, Partial<State>, string>;
  for (const stage of stages) {
    graph.addNode(stage.name, agentNode(stage, run)).addNode(`validate_${stage.name}`, validatorNode(stage, run));
  }
  graph.addEdge(START, at(stages, 0).name);
  for (const [position, stage] of stages.entries()) {
    const next = stages[position + 1]?.name ?? END;
    const route = ({ attempt }: State): string => {
      if (attempt > 0) return stage.name;
      return stage.name === "train" && run.ledger.scoredModels().length === 0 ? "report" : next;
    };
    graph.addEdge(stage.name, `validate_${stage.name}`).addConditionalEdges(`validate_${stage.name}`, route);
  }
  const recursionLimit = 2 * stages.length * run.settings.attempts + 1;
  // An inherited variable would have LangChain send the graph's state, scripts' output and all, to LangSmith.
  for (const name of ["LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"])
    delete process.env[name];
  const checkpointer = await FileSaver.open(
    run.folder.path(FILES.checkpoints),
    run.folder.path(FILES.events),
    run.signal,
  );
  const configurable = { thread_id: `from-${Math.round(1000 * run.clock.origin)}` };
  // The very first checkpoint is written before the input is, so there is nothing yet to go on from.
  const hasBegun = ((await checkpointer.getTuple({ configurable }))?.metadata?.step ?? -1) >= 0;
  await graph
    .compile({ checkpointer })
    .invoke(hasBegun ? null : BETWEEN_STAGES, { recursionLimit, signal: run.signal, configurable, durability: "sync" });
}
