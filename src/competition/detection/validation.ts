import { uniq } from "es-toolkit/array";
import { FoldwiseError } from "../../core/errors.js";
import { at, risingShare, share, sortBy } from "../../core/lists.js";
import { instantName } from "../columns.js";
import { POOL } from "../pooling.js";
import { type ColumnProfile, numbersIn, type Samples } from "../profile.js";
import { type Database, identifier } from "../reading/database.js";
import { matchName } from "../reading/names.js";
import type { Forecast } from "../series/forecast.js";
import { type Finding, known } from "./finding.js";
import { labelsFollow, numbersGroups } from "./rising-ids.js";
import type { Twins } from "./twins.js";

export const VALIDATION_KINDS = ["stratified", "kfold", "group", "time"] as const;

/** `group` and `time` are SQL over the typed tables. */
export interface Validation {
  kind: (typeof VALIDATION_KINDS)[number];
  group?: string;
  time?: string;
  /** With time: the share of rows that one validation period holds. */
  horizon?: number;
  /** With time: the column that `time` reads. */
  timeColumn?: string;
  /** With one cut for all rows: how far test reaches past train, in the time column's units. */
  span?: number;
  /** With time: each of the latest dates is a period of its own. */
  isByDate?: boolean;
  /** With time: how long before a period its training rows end, in the time column's units. */
  gap?: number;
  /** With time and no test set: the column that names whom or what a row is about. */
  entity?: string;
  /** With one cut for all rows: the columns that tell series apart, where each has one row at a time. */
  series?: string[];
  /** Where test is the next steps of series of amounts. The folds are then backtests. */
  forecast?: Forecast | undefined;
  /** A column of train in which the user has numbered the folds. */
  foldColumn?: string;
  /** With random folds: SQL that copies of a row share, which keeps them in one fold. */
  twins?: string;
}

export interface Evidence {
  db: Database;
  columns: readonly ColumnProfile[];
  samples: { train: Samples; test: Samples };
  rows: { train: number; test: number };
  hasClasses: boolean;
}

const percent = (value: number): string => `${Math.round(100 * value)}%`;

export const isKey = (column: ColumnProfile): boolean =>
  column.kind === "category" || (column.kind === "number" && column.spread?.isWhole === true);
const horizonOf = ({ rows }: Evidence): number => rows.test / rows.train || 0.2;

export interface Constraints {
  /** The user's `--validation`. */
  wanted: string | undefined;
  /** A column of train that numbers the folds. */
  fold: string | undefined;
  pooledBy: string | undefined;
  twins: Twins | undefined;
  /** With no test set: the split that the rows' dates call for. */
  dated?: Finding<Validation> | undefined;
}

/** Folds should differ from each other the way that test differs from train. */
export async function chooseValidation(
  evidence: Evidence,
  { wanted, fold, pooledBy, twins, dated }: Constraints,
): Promise<Finding<Validation>> {
  if (fold) return known({ kind: "kfold", foldColumn: fold }, `the folds are those in "${fold}"`);
  if (pooledBy && !/^(time|group):/i.test(wanted ?? ""))
    return known(
      { kind: "group", group: POOL },
      `the rows of each "${pooledBy}" have one answer, so folds keep them together and their predictions are pooled`,
    );
  if (
    dated &&
    (!wanted || matchName(wanted.replace(/^time:?/i, "") || `${dated.value.timeColumn}`, [`${dated.value.timeColumn}`]))
  )
    return wanted ? known(dated.value, "given by --validation") : dated;
  const found = wanted
    ? await requested(evidence, wanted)
    : evidence.rows.test > 0 &&
      ((await laterPeriod(evidence, true)) ?? (await laterPerGroup(evidence)) ?? (await unseenGroups(evidence)));
  const chosen = found || randomSplit(evidence);
  const { value, reason } = chosen;
  if (value.kind === "time") return { ...chosen, value: await withSpan(evidence, value) };
  if (value.kind === "group" || !twins?.inTrain || twins.areUsual) return chosen;
  return known({ ...value, twins: twins.key }, `${reason}; copies of a row share a fold`);
}

export function randomSplit({ rows, hasClasses }: Evidence): Finding<Validation> {
  const reason =
    rows.test > 0
      ? "test looks like a random draw: it is not later than train and shares its groups"
      : "there is no test set to show how new rows will differ";
  return known({ kind: hasClasses ? "stratified" : "kfold" }, reason);
}

async function withSpan({ db }: Evidence, validation: Validation): Promise<Validation> {
  const { time, group } = validation;
  if (!time || group) return validation;
  const [span = 0] = await db.numbers(
    `SELECT coalesce((SELECT max(${time}) FROM test) - max(${time}), (max(${time}) - min(${time})) / 5) FROM train`,
  );
  return { ...validation, span: Math.max(0, span) };
}

/** Whether test takes a count up where train left it. An amount in a smaller unit is larger too, but leaves a gap. */
function goesOn(train: readonly number[], test: readonly number[]): boolean {
  const [first, last] = [Math.min(...train), Math.max(...train)];
  const gap = Math.min(...test) - last;
  const step = (last - first) / (uniq(train).length - 1);
  const isInOrder = risingShare(train) > 0.95;
  // Days or weeks fill their range evenly, where amounts thin out toward its ends.
  const isEven = [first, last].every(
    (end) => share(train, (value) => Math.abs(value - end) <= (last - first) / 5) > 0.12,
  );
  if (isEven && [...train, ...test].every(Number.isInteger) && gap <= 2 * (last - first)) return true;
  // The last allows for codes such as 202312, followed by 202401.
  return isInOrder || gap <= Math.max((last - first) / 4, 2 * step, Math.abs(last) / 100);
}

async function laterPeriod(evidence: Evidence, mayBeGroups: boolean): Promise<Finding<Validation> | undefined> {
  let groups: Finding<Validation> | undefined;
  const { db, columns, samples } = evidence;
  const ordered = columns.filter(({ name, kind, spread, distinct }) => {
    // Across time zones it is the instant that orders the rows.
    if (kind === "id" || (kind === "datetime" && columns.some((other) => other.name === instantName(name))))
      return false;
    const later = numbersIn(samples.test.get(name) ?? []);
    const isLater =
      spread && distinct >= 3 && later.length > 0 && share(later, (value) => value > spread.median) > 0.95;
    return isLater && (kind === "datetime" || goesOn(numbersIn(samples.train.get(name) ?? []), later));
  });
  for (const { name, kind } of sortBy(
    ordered,
    (column) => (column.kind === "datetime" ? 0 : 1) - column.distinct / 1e12,
  )) {
    const time = identifier(name);
    // A few misdated rows should not hide the cut. A plain number has to be beyond doubt.
    const end = kind === "datetime" ? `quantile_disc(${time}, 0.99)` : `max(${time})`;
    const [after = 0, strictly = 0, count = 0] = await db.numbers(
      `SELECT avg((${time} >= edge)::INT), avg((${time} > edge)::INT), count(${time}) FROM test, (SELECT ${end} AS edge FROM train)`,
    );
    if (after < (kind === "datetime" ? 0.97 : 1) || strictly < 0.5 || (count < 5 && kind !== "datetime")) continue;
    if (kind === "number" && mayBeGroups && strictly === 1 && (await numbersGroups(evidence, name))) {
      const reason = `"${name}" goes on rising in test, but nothing carries over from one value to the next, so folds keep those groups whole`;
      groups ??= known({ kind: "group", group: time }, reason);
      continue;
    }
    return known(
      { kind: "time", time, timeColumn: name, horizon: horizonOf(evidence) },
      `test comes after train in "${name}", so each fold predicts a later period`,
    );
  }
  return groups;
}

async function laterPerGroup(evidence: Evidence): Promise<Finding<Validation> | undefined> {
  const keys = evidence.columns.filter(
    (column) => isKey(column) && column.distinct >= 5 && column.distinct * 3 <= evidence.rows.train,
  );
  for (const date of evidence.columns.filter(({ kind }) => kind === "datetime").slice(0, 3)) {
    for (const key of sortBy(keys, (column) => -column.distinct).slice(0, 8)) {
      const [time, group] = [identifier(date.name), identifier(key.name)];
      const [later = 0, matched = 0] = await evidence.db.numbers(
        `SELECT avg((test.${time} >= seen.latest AND test.${time} > seen.earliest)::INT), count(*) FROM test
         JOIN (SELECT ${group} AS key, min(${time}) AS earliest, max(${time}) AS latest FROM train GROUP BY 1) seen ON test.${group} = seen.key`,
      );
      if (later < 0.97 || matched < Math.max(20, evidence.rows.test / 2)) continue;
      const reason = `within each "${key.name}", test comes after train in "${date.name}", so folds hold out each one's latest rows`;
      return known({ kind: "time", time, timeColumn: date.name, group, horizon: horizonOf(evidence) }, reason);
    }
  }
  return undefined;
}

function groupKeys({ columns, samples }: Evidence): { sql: string; title: string; amount?: string }[] {
  return columns.flatMap((column) => {
    const { name, kind } = column;
    const sql = identifier(name);
    if (kind === "datetime") return [{ sql: `floor(${sql} / 86400)`, title: `the day of "${name}"` }];
    if (kind === "id" && !column.spread)
      return [{ sql: `nullif(regexp_extract(${sql}, '^(.+)[-_/:.]', 1), '')`, title: `the first part of "${name}"` }];
    if (!isKey(column)) return [];
    const seen = new Set(samples.train.get(name));
    const inTest = samples.test.get(name)?.filter((value) => value !== null) ?? [];
    return share(inTest, (value) => seen.has(value)) < 0.1
      ? [{ sql, title: `"${name}"`, ...(kind === "number" && { amount: name }) }]
      : [];
  });
}

async function unseenGroups(evidence: Evidence): Promise<Finding<Validation> | undefined> {
  const found = [];
  for (const { sql, title, amount } of groupKeys(evidence)) {
    // After a random draw, a test row's group is in train about as often as a train row has company there.
    const [expected = 0, groups = 0, filled = 0, seen = 1] = await evidence.db.numbers(
      `WITH sizes AS (SELECT ${sql} AS key, count(*) AS size FROM train WHERE ${sql} NOT NULL GROUP BY 1)
       SELECT coalesce(sum(size) FILTER (size > 1) / sum(size), 0), count(*), coalesce(sum(size), 0)::DOUBLE,
         (SELECT coalesce(avg((key IN (SELECT key FROM sizes))::INT), 1) FROM (SELECT ${sql} AS key FROM test) WHERE key NOT NULL)
       FROM sizes`,
    );
    const isTelling = expected >= 0.2 && expected * evidence.rows.test >= 10 && filled >= evidence.rows.train / 2;
    if (!isTelling || seen > expected / 10 || groups < 3) continue;
    // A number that the labels follow is an amount, perhaps in another unit in test, which the last checks will say.
    if (amount !== undefined && groups >= 12 && (await labelsFollow(evidence, amount))) continue;
    const reason = `${title} of a test row is in train ${percent(seen)} of the time, against ${percent(expected)} for a random draw, so folds keep those groups whole`;
    found.push({ groups, finding: known<Validation>({ kind: "group", group: sql }, reason) });
  }
  return sortBy(found, ({ groups }) => groups)[0]?.finding;
}

async function requested(evidence: Evidence, wanted: string): Promise<Finding<Validation>> {
  const [word = "", ...rest] = wanted.split(":");
  const kind = VALIDATION_KINDS.find((each) => each === word.toLowerCase());
  const refuse = (problem: string) =>
    new FoldwiseError("VALIDATION_UNFIT", {
      problem,
      remedy: "Pass --validation with stratified, kfold, group:COLUMN, time:COLUMN or folds:COLUMN.",
    });
  const given = (validation: Validation) => known(validation, "given by --validation");
  if (!kind) throw refuse(`"${wanted}" is not a way to validate.`);
  if (kind === "kfold" || kind === "stratified") return given({ kind });

  const names = evidence.columns.map(({ name }) => name);
  const dates = evidence.columns.filter((column) => column.kind === "datetime");
  if (rest.length === 0) {
    const found =
      kind === "group"
        ? await unseenGroups(evidence)
        : ((await laterPeriod(evidence, false)) ?? (await laterPerGroup(evidence)));
    if (found) return given(found.value);
    if (kind === "group" || dates.length !== 1)
      throw refuse(`Which column holds the ${kind}? The files do not show it.`);
  }
  const name = rest.length === 0 ? at(dates, 0).name : matchName(rest.join(":"), names);
  const column = evidence.columns.find((each) => each.name === name);
  if (!column) throw refuse(`"${rest.join(":")}" is not a feature column of both train and test.`);
  if (kind === "group") return given({ kind, group: identifier(column.name) });
  if (!column.spread) throw refuse(`"${column.name}" holds neither dates nor numbers, so it gives no order in time.`);
  return given({ kind, time: identifier(column.name), timeColumn: column.name, horizon: horizonOf(evidence) });
}
