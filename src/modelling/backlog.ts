import { PRIORITY } from "../execution/job-queue.js";
import { sum } from "../run/lists.js";
import type { Modeller } from "./modeller.js";
import { warmUps } from "./portfolio.js";
import { leadingStudies } from "./tuner.js";
import { stageEnd } from "./workbench.js";

/**
 * Gives a worker that would otherwise idle the next useful thing to do: at the tail of a stage, and for as
 * long as an author thinks. What it fits, a stage that plans the same model later finds done.
 */
export async function workThroughBacklog(modeller: Modeller, signal: AbortSignal): Promise<void> {
  const { bench, lab, trainer, tuner, publisher } = modeller;
  const { queue, clock } = bench;

  const priority = PRIORITY.background;
  const ideas = await modeller.firstIdeas;
  if (signal.aborted) return;
  lab.judge(ideas, "built-in", stageEnd(bench, "feature_engineering")).catch(modeller.onError);
  for (;;) {
    await queue.turn(PRIORITY.backgroundTurn);
    if (signal.aborted) return;
    const affordable = trainer.affordable();
    const plan = [...warmUps(bench), ...affordable].find((each) => !trainer.hasBegun(each));
    const claims = sum(affordable.map(({ share }) => share)) || 1;

    if (plan) {
      const coreSeconds = (0.6 * clock.until(trainer.plannedEnd) * queue.slots * plan.share) / claims;
      trainer
        .train(plan, { stage: "train", priority, coreSeconds, deadline: publisher.fitsEnd })
        .catch(modeller.onError);
      continue;
    }
    const trial = tuner.next(leadingStudies(bench), publisher.fitsEnd, publisher.fitsEnd, priority);
    if (trial) trial.catch(modeller.onError);
    // New features would give every plan a reason to run again.
    else await new Promise((resolve) => setTimeout(resolve, 250));
  }
}
