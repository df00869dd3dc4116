import { labelSql } from "../competition/label-reading.js";
import type { FileReader } from "../competition/reading/file-reader.js";
import { typedSql } from "../competition/reading/spellings.js";
import { cellOf } from "../competition/reading/text-table.js";
import type { Reading } from "../competition/reading/typed-rows.js";
import type { SavedSchema } from "../competition/saved-schema.js";
import { buildFuture, isAheadSql, type Placed, rowsWhere, stepSql } from "../competition/series/future-rows.js";
import { labelColumns } from "../competition/task.js";
import { FoldwiseError } from "../core/errors.js";
import { listed } from "../core/lists.js";

export interface Continuation {
  history: FileReader;
  rows: FileReader;
  isBuilt: boolean;
}

/**
 * Parts a file into newer history and the rows to forecast from it: its latest rows with a blank target, or else the
 * next steps. Undefined for a file whose rows are all to be predicted.
 */
export async function continuationOf(
  file: FileReader,
  schema: SavedSchema,
  readings: readonly Reading[],
  horizon: number | undefined,
): Promise<Continuation | undefined> {
  const { forecast, labels = [] } = schema;
  const refuse = (problem: string, remedy: string) => new FoldwiseError("SERIES_UNFIT", { problem, remedy });
  const time = readings.find(({ name }) => name === forecast?.time);
  if (!forecast || !time || labelColumns(schema).every((name) => file.sample(name).length === 0)) {
    if (horizon === undefined) return undefined;
    const cause = forecast
      ? `${file.table.file} has no ${listed(labelColumns(schema))}`
      : "this run is no forecast of series";
    throw refuse(`--horizon goes on from the history of series, but ${cause}.`, "Leave --horizon out.");
  }
  const placed: Placed = {
    file,
    time: { name: time.column, spelling: time.spelling },
    keys: readings
      .filter(({ name }) => forecast.keys.includes(name))
      .map(({ column, spelling }) => typedSql(cellOf(file.table, column), spelling)),
    isLabelled: `coalesce(${labels.map((label) => labelSql(label, file)).join(", ")}) NOT NULL`,
  };
  const isAhead = isAheadSql(placed, forecast.endTogether);
  const within = horizon === undefined ? "" : ` AND ${stepSql(placed, forecast)} <= ${horizon}`;
  const later = await rowsWhere(file, "later_text", isAhead + within);
  if (!later && !forecast.isBuilt && horizon === undefined) return undefined;
  const history = await rowsWhere(file, "earlier_text", placed.isLabelled);
  if (!history)
    throw refuse(`No row of ${file.table.file} has a target that can be read.`, "Write it as the run's own table did.");
  if (later) return { history, rows: later, isBuilt: false };
  if (forecast.known.length > 0)
    throw refuse(
      `The model needs ${listed(forecast.known)} of the steps ahead, but ${file.table.file} has no such rows.`,
      "Add them after the history, with a blank target.",
    );
  const fixed = readings.map(({ column }) => column);
  return { history, rows: await buildFuture(placed, forecast, fixed, horizon ?? forecast.horizon), isBuilt: true };
}
