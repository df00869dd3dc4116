import { onlyPlaces } from "../competition/series/forecast.js";
import { listed, sortBy } from "../core/lists.js";
import { JobFailure } from "../execution/jobs.js";
import { driftModel } from "../families/roles.js";
import { modelOn, setOf } from "../solution/feature-set.js";
import { DATA, node } from "../solution/graph.js";
import type { FitContext } from "../training/context.js";

const FEWEST_TEST_ROWS = 20;
/** An AUC that is surely above this marks a drift worth a warning. */
const NOTABLE = 0.55;
/** Trees gain something from noise, so a column is named only with this much of the leading column's gain. */
const NAMED_SHARE = 0.3;

/** Adversarial validation: has a model tell test rows from training rows, and says which columns let it. */
export async function measureDrift({ competition, scheduler, ledger, budget }: FitContext): Promise<void> {
  const { profile, rows, validation, task } = competition;
  // That test is later, or of other groups, is known already and built into the folds.
  const isExpected = (name: string) =>
    name === validation.timeColumn ||
    onlyPlaces(competition, name) ||
    (validation.kind === "group" && validation.group?.includes(`"${name}"`));
  const columns = profile.columns
    .filter(({ name, kind }) => kind !== "id" && kind !== "text" && !isExpected(name))
    .map(({ name }) => name);
  if (rows.test < FEWEST_TEST_ROWS || columns.length === 0 || ledger.current("drift_measured").length > 0) return;
  const { family, params } = driftModel();
  const graph = modelOn(
    setOf(node("compared", "features.columns", [DATA.id], { columns })),
    "drift",
    family.type,
    params,
  );
  try {
    const { auc, error, importance } = await scheduler.job(
      "drift",
      scheduler.check(graph, "predictions"),
      { ownRows: rows.train - rows.outside },
      budget.during("baseline"),
    );
    const hasDrifted = auc - 2 * error > NOTABLE;
    const leading = sortBy(Object.entries(importance), ([, share]) => -share)
      .slice(0, 8)
      .map(([name, share]) => ({ name, share }));
    ledger.record({ type: "drift_measured", auc, hasDrifted, columns: hasDrifted ? leading : [] });
    if (!hasDrifted) return;
    const least = NAMED_SHARE * (leading[0]?.share ?? 0);
    const culprits = listed(leading.filter(({ share }) => share >= least).map(({ name }) => name));
    const isAllowedFor = validation.kind === "time" || validation.kind === "group" || task.group !== undefined;
    const effect = isAllowedFor
      ? "The folds are cut as test was, so the expected score allows for much of that."
      : "The expected score does not allow for that.";
    ledger.warn(
      `Test has drifted from train: a model tells their rows apart with an AUC of ${auc.toFixed(2)}, mostly by ${culprits}. ${effect}`,
    );
  } catch (error) {
    if (!(error instanceof JobFailure)) throw error;
  }
}
