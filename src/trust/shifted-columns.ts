import { identifier } from "../competition/reading/database.js";
import { onlyPlaces } from "../competition/series/forecast.js";
import { percent } from "../core/format.js";
import { sortBy } from "../core/lists.js";
import type { Ensemble } from "../ensemble/blending.js";
import type { JobResult } from "../execution/jobs.js";
import { DATA } from "../solution/graph.js";
import type { FitContext } from "../training/context.js";
import { importanceBySource } from "./columns-read.js";

export type Shift = JobResult<"shift">["shifts"][number];

const FEWEST_TEST_ROWS = 10;
const LEAST_IMPORTANCE = 0.02;
const LEAST_ASSOCIATION = 0.2;
const MOST_COLUMNS = 30;

/** The columns that a solution depends on, the most important first. */
function leanedOn(context: FitContext, ensemble: Ensemble): string[] {
  const shares = importanceBySource(context, ensemble);
  const { profile, validation } = context.competition;
  // That test is later, or of other groups, is built into the folds.
  const comparable = profile.columns.filter(
    ({ name, kind }) =>
      kind !== "id" &&
      name !== validation.timeColumn &&
      identifier(name) !== validation.group &&
      !onlyPlaces(context.competition, name),
  );
  // A column that a tree found no use for beside its twin may still carry a linear model.
  const leaning = comparable.filter(
    ({ name, association }) => (shares.get(name) ?? 0) >= LEAST_IMPORTANCE || association >= LEAST_ASSOCIATION,
  );
  return sortBy(leaning, ({ name }) => -(shares.get(name) ?? 0)).map(({ name }) => name);
}

/** The columns that a solution leans on and that test has in another form than validation ever did. */
export async function findShifts(context: FitContext, ensemble: Ensemble): Promise<Shift[]> {
  const { scheduler, budget, competition } = context;
  if (competition.rows.test < FEWEST_TEST_ROWS) return [];
  const columns = leanedOn(context, ensemble).slice(0, MOST_COLUMNS);
  return (await scheduler.job("shift", scheduler.check([DATA], "table"), { columns }, budget.urgently("trust"))).shifts;
}

export function shiftText({ column, kind, size }: Shift): string {
  const times = (ratio: number) => Number(ratio.toPrecision(2));
  const found = {
    missing: `is missing in ${percent(size)} of the test rows`,
    unseen: `has a value that train lacks in ${percent(size)} of the test rows`,
    outside: `lies outside its range in train in ${percent(size)} of the test rows`,
    scale: `is on another scale in test, about ${size > 1 ? `${times(size)} times larger` : `${times(1 / size)} times smaller`}`,
  }[kind];
  return `The model leans on "${column}", which ${found}. Those predictions are not to be trusted, and the expected score does not cover them. Check its spelling and units, or pass --drop.`;
}
