import { leadingStudies, type StudyPlan } from "../../search/tuner.js";
import { builtIn } from "../stage.js";

/** Tunes the leaders. One whose trials fail gives its place to the next family. */
export const builtInTune = builtIn<StudyPlan[]>(({ run, feedback }) => {
  const { context } = run.modeller;
  const failed = context.ledger.scoredModels().filter(({ id }) => feedback.some(({ subject }) => subject === id));
  const studies = leadingStudies(
    context,
    failed.map(({ family }) => family),
  );
  return studies.length > 0 ? studies : undefined;
});
