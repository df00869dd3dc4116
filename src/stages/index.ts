import { eda } from "./eda/stage.js";
import { featureEngineering } from "./feature-engineering/stage.js";
import { improve } from "./improve/stage.js";
import { report } from "./report/stage.js";
import type { Run } from "./run.js";
import type { Stage } from "./stage.js";
import { submission } from "./submission/stage.js";
import { train } from "./train/stage.js";
import { tune } from "./tune/stage.js";

const STAGES: readonly Stage[] = [eda, featureEngineering, train, tune, improve, submission, report];

/** A run that was given more time has explored its data already. */
export const stagesFor = ({ clock }: Pick<Run, "clock">): readonly Stage[] =>
  clock.origin > 0 ? STAGES.slice(STAGES.indexOf(train)) : STAGES;
