import { groupBy } from "../../core/lists.js";
import { defineStage } from "../stage.js";
import { builtInTune } from "./built-in.js";

import { llmTune } from "./llm.js";

export const tune = defineStage({
  name: "tune",
  authors: [builtInTune, llmTune],
  offer: ({ tuner }) => [tuner.extraTrial() ?? []].flat(),
  async run(studies, { run }) {
    const results = await run.modeller.tuner.tune(studies);
    return [...groupBy(results, ({ leader }) => leader)].map(([leader, trials]) => ({
      leader,
      trials: trials.length,
      pruned: trials.filter(({ outcome }) => outcome.status === "pruned").length,
      // Running into the end of the clock is how tuning usually ends, and no fault.
      failure: trials.flatMap(({ outcome }) =>
        outcome.status === "failed" && outcome.cause !== "timeout" ? [outcome] : [],
      )[0],
    }));
  },
  validate: (studies) =>
    studies.flatMap(({ leader, failure }) =>
      failure ? [{ subject: leader, cause: failure.cause, message: failure.message }] : [],
    ),
});
