import { PRIORITY } from "../execution/job-queue.js";
import { type FeatureSet, modelOn } from "./feature-sets.js";
import type { Workbench } from "./workbench.js";

export const FIRST_LOOK = "first_look";
/** Below this many rows times outputs, the baseline itself takes a moment. */
const FEWEST_ROWS = 15_000;
/** A wider table counts as so many more rows. */
const USUAL_COLUMNS = 25;
/** Above this, writing one more submission costs more than it saves. */
const MOST_ROWS = 100_000;
const CRUDE = { rounds: 20, learningRate: 0.3, leaves: 12, maxRows: 4000, maxBins: 63 };
/** Binning takes most of so short a fit, so a wide table gets fewer rows and bins. */
const WIDE = { columns: 500, cells: 600_000, leastRows: 200, maxBins: 15 };
const LONGEST_WAIT_SECONDS = 1.5;

function crudeParams(columns: number): Record<string, number> {
  if (columns < WIDE.columns) return CRUDE;
  return { ...CRUDE, maxRows: Math.max(WIDE.leastRows, Math.round(WIDE.cells / columns)), maxBins: WIDE.maxBins };
}

/** Where the baseline would take seconds, a crude model puts a submission on disk first. Settles once it is there. */
export async function firstLook(
  { shape, scheduler, ledger, clock }: Workbench,
  features: FeatureSet,
  params: Record<string, unknown>,
): Promise<void> {
  const isDue =
    shape.rows * shape.outputs * Math.max(1, shape.columns / USUAL_COLUMNS) >= FEWEST_ROWS && shape.rows <= MOST_ROWS;
  if (!isDue || ledger.current("model_started").length > 0) return;
  const written = ledger.next("submission_written");
  const outcome = await scheduler.evaluate({
    graph: modelOn(features, ledger.freeId(FIRST_LOOK), "model.lightgbm", { ...params, ...crudeParams(shape.columns) }),
    stage: "load",
    priority: PRIORITY.stage,
    deadline: clock.end,
  });
  // The baseline's folds would take every worker from the jobs that write it.
  if (outcome.status === "scored") await clock.by(clock.now() + LONGEST_WAIT_SECONDS, written);
}
