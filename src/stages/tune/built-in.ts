import { leadingStudies, type StudyPlan } from "../../modelling/tuner.js";
import { builtIn } from "../stage.js";

/** Tunes the leaders. One whose trials fail gives its place to the next family. */
export const builtInTune = builtIn<StudyPlan[]>(({ run, feedback }) => {
  const { bench } = run.modeller;
  const failed = bench.ledger.scoredModels().filter(({ id }) => feedback.some(({ subject }) => subject === id));
  const studies = leadingStudies(
    bench,
    failed.map(({ family }) => family),
  );
  return studies.length > 0 ? studies : undefined;
});
