import type { Problem } from "../../execution/events.js";
import { findFamily } from "../../families/index.js";
import { type ModelPlan, portfolio } from "../../training/plans.js";
import { builtIn } from "../stage.js";

const FEWEST_ROWS = 500;

/** A cheaper or plainer form of a model that did not finish, or undefined when it is better dropped. */
export function revised(plan: ModelPlan, problem: Problem, attempt: number, rows: number): ModelPlan | undefined {
  const features = typeof plan.features === "string" ? "base" : plan.features;
  if (problem.cause === "timeout" || problem.cause === "memory") {
    const maxRows = Math.round(rows / 3 ** (attempt - 1));
    if (!plan.isRequired || maxRows < FEWEST_ROWS) return undefined;
    return { ...plan, features, params: { ...plan.params, maxRows } };
  }
  if (attempt > 2) return undefined;
  const plainer = findFamily(plan.type)?.plainParams;
  return { ...plan, features, params: { ...plan.params, ...plainer, logTarget: false, seed: attempt } };
}

export const builtInTrain = builtIn<ModelPlan[]>(({ run, attempt, feedback }) => {
  const { shape } = run.modeller.context;
  const plans = portfolio(run.modeller.context);
  if (attempt === 1) return plans;
  const retries = feedback.flatMap((problem) => {
    const plan = plans.find(({ name }) => name === problem.subject);
    return (plan && revised(plan, problem, attempt, shape.rows)) ?? [];
  });
  return retries.length > 0 ? retries : undefined;
});
