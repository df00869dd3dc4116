import type { Shape } from "../competition/shape.js";
import type { Accounts } from "./timetable.js";

/** What a core saves and checks in a second: training rows, and the predictions that the checks and the files go over. */
const PER_SECOND = { rows: 500_000, predictions: 1_500_000 };
/** Stored predictions call for a second round of blends, and a second submission. */
const STORED = { seconds: 1, saves: 6 };
const FIRST_GUESS_SECONDS = 0.1;

/** The cost of the steps after the last model. The first submission measures all but the last of them. */
export function closingCosts({ rows, testRows, outputs }: Shape, hasStored = false): Accounts["closing"] {
  const save = rows / PER_SECOND.rows + ((rows + testRows) * outputs) / PER_SECOND.predictions;
  return {
    blend: FIRST_GUESS_SECONDS,
    refit: 0,
    write: FIRST_GUESS_SECONDS,
    save: hasStored ? STORED.seconds + STORED.saves * save : save,
  };
}
