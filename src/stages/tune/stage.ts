import { groupBy } from "../../run/lists.js";
import { defineStage } from "../stage.js";
import { builtInTune } from "./built-in.js";

import { llmTune } from "./llm.js";

const TUNING_SHARE = 0.3;

export const tune = defineStage({
  name: "tune",
  authors: [builtInTune, llmTune],
  async run(studies, { run }) {
    const { tuner, publisher } = run.modeller;
    // What is left is shared with the search that follows.
    const began = run.clock.now();
    const end = () =>
      run.settings.iterations === 0 ? publisher.fitsEnd : began + TUNING_SHARE * (publisher.fitsEnd - began);
    const results = await tuner.tune(studies, end, () => publisher.fitsEnd);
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
