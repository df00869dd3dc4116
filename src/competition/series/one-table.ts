import { uniq } from "es-toolkit/array";
import { FoldwiseError } from "../../core/errors.js";
import { count } from "../../core/format.js";
import { at, listed, sortBy } from "../../core/lists.js";
import { isTyped, type TypedColumn } from "../columns.js";
import { requireColumn } from "../detection/roles.js";
import { filledSql, isBulk } from "../reading/blanks.js";
import type { FileReader } from "../reading/file-reader.js";
import { findColumn } from "../reading/names.js";
import { isNumber } from "../reading/numbers.js";
import { typedSql } from "../reading/spellings.js";
import { cellOf, withColumns } from "../reading/text-table.js";
import type { TaskSettings } from "../task-settings.js";
import { typeColumns } from "../typing/column-types.js";
import { positionSql } from "./frequency.js";
import { buildFuture, isAheadSql, type Placed, placedTime, rowsWhere, stepSql } from "./future-rows.js";
import { type Expression, findSeries, fixedColumns, type Layout, seriesSql } from "./layout.js";

/** One table's history, and the later rows that are to be predicted from it. */
export interface LaterRows {
  train: FileReader;
  test: FileReader;
  time: string;
  /** Undefined where the rows form no series. */
  layout: Layout | undefined;
  /** Whether the later rows were made here, rather than given. */
  isBuilt: boolean;
}

const YEARS = { first: 1700, last: 2200 };
const MOST_TIMES = 5;
const MOST_CANDIDATES = 40;

const unfit = (problem: string, remedy: string) => new FoldwiseError("SERIES_UNFIT", { problem, remedy });

/** A table before anything is known of its rows' roles. */
class Survey {
  readonly isLabelled: string;
  readonly rows: string;

  constructor(
    readonly file: FileReader,
    readonly targets: readonly string[],
    readonly settings: TaskSettings,
  ) {
    const filled = (name: string) =>
      filledSql(cellOf(file.table, name), isBulk(file.sample(name), isNumber) ? "amount" : "level");
    this.isLabelled = `coalesce(${targets.map(filled).join(" OR ")}, false)`;
    this.rows = `(FROM ${file.table.name} WHERE ${this.isLabelled})`;
  }

  async columns(): Promise<TypedColumn[]> {
    const { file, targets, settings } = this;
    const unwanted = [...targets, ...(settings.drop ?? []).flatMap((name) => findColumn(name, file.table) ?? [])];
    const excluded = new Map(unwanted.map((name) => [name, "it is no feature"]));
    // The columns are typed again later, and that is when to warn.
    const request = { train: file, test: undefined, id: undefined, excluded, dateOrder: settings.dateOrder, warn() {} };
    return (await typeColumns(request)).filter(isTyped).filter(({ source }) => source === undefined);
  }

  expression = ({ name, spelling }: TypedColumn): Expression => ({
    name,
    sql: typedSql(cellOf(this.file.table, name), spelling),
  });

  holdsWholes = ({ name, kind }: TypedColumn): boolean =>
    kind === "number" && this.file.sample(name).every((cell) => /^-?\d+([.,]0+)?$/.test(cell));

  /** The columns that may say when a row happened: the one named, or else dates, or else years, or else any count. */
  times(columns: readonly TypedColumn[]): TypedColumn[] {
    const { file, settings } = this;
    const named = /^time:(.+)$/i.exec(settings.validation ?? "")?.[1];
    if (named) {
      const wanted = requireColumn(named, file.table, "--validation");
      return columns.filter(({ name, spelling }) => name === wanted && spelling.as !== "string");
    }
    const varied = columns.filter(({ name }) => uniq(file.sample(name)).length > 2);
    const counts = varied.filter(this.holdsWholes);
    const isYear = (cell: string) =>
      Number.parseInt(cell, 10) >= YEARS.first && Number.parseInt(cell, 10) <= YEARS.last;
    const kinds = [
      varied.filter(({ kind }) => kind === "datetime"),
      counts.filter(({ name }) => file.sample(name).every(isYear)),
      settings.horizon === undefined ? [] : counts,
    ];
    const found = kinds.find((each) => each.length > 0) ?? [];
    return sortBy(found, ({ name }) => -uniq(file.sample(name)).length).slice(0, MOST_TIMES);
  }

  async series(columns: readonly TypedColumn[], time: TypedColumn) {
    const given = this.settings.series?.map((name) => requireColumn(name, this.file.table, "--series"));
    const others = columns.filter((column) => column !== time);
    const candidates = given
      ? others.filter(({ name }) => given.includes(name))
      : [...others.filter(({ kind }) => kind === "category"), ...others.filter(this.holdsWholes)];
    const found = await findSeries(this.file.db, {
      rows: this.rows,
      time: { ...this.expression(time), isDate: time.kind === "datetime" },
      candidates: candidates.slice(0, MOST_CANDIDATES).map(this.expression),
      areGiven: given !== undefined,
    });
    const keys = columns.filter(({ name }) => found?.keys.includes(name));
    const placed: Placed = { ...this, time, keys: keys.map((key) => this.expression(key).sql) };
    return { time, placed, keys: found && keys.map(({ name }) => name), frequency: found?.frequency };
  }
}

type Found = Awaited<ReturnType<Survey["series"]>>;

/** Series end together where about as many reach the table's last step as have a row at any step of their span. */
async function layoutOf({ rows, file }: Survey, { time, placed, keys, frequency }: Found): Promise<Layout | undefined> {
  if (!keys || !frequency) return undefined;
  const position = positionSql(placedTime(placed), frequency);
  const [reaching = 0, density = 0] = await file.db.numbers(
    `SELECT avg((latest = overall)::INT), least(1, sum(size) / sum(span)) FROM (
       SELECT max(moment) AS latest, max(latest) OVER () AS overall, count(*) AS size, latest - min(moment) + 1 AS span
       FROM (SELECT ${seriesSql(placed.keys)} AS series, ${position} AS moment FROM ${rows}) WHERE moment NOT NULL GROUP BY series)`,
  );
  return { time: time.name, keys, frequency, endTogether: reaching >= density / 2 };
}

/** Whether the rows with a blank target are mostly the latest ones, or at least end most of the series. */
async function endsInBlanks({ file, isLabelled }: Survey, placed: Placed, endTogether: boolean): Promise<boolean> {
  const [ofBlanks = 0, ofSeries = 0, series = 0] = await file.db.numbers(
    `SELECT count(*) FILTER (is_ahead) / count(*) FILTER (is_blank), count(DISTINCT series) FILTER (is_ahead) / count(DISTINCT series), count(DISTINCT series)
     FROM (SELECT ${isAheadSql(placed, endTogether)} AS is_ahead, NOT ${isLabelled} AS is_blank, ${seriesSql(placed.keys)} AS series FROM ${file.table.name})`,
  );
  return ofBlanks >= 0.5 || (ofSeries > 0.5 && series > 2);
}

function whyNoSeries({ table }: FileReader, [first]: readonly Found[]): FoldwiseError {
  if (!first)
    return unfit(
      `--horizon needs a column that says when each row happened, but ${table.file} has none of dates or of whole numbers.`,
      "Write the times in one column, as 2024-03-31 or as numbered steps.",
    );
  if (!first.keys)
    return unfit(
      `${table.file} has several rows at a time in "${first.time.name}", and no three columns part them into series.`,
      "Sum the rows to one for each series and step, or name the series' columns with --series.",
    );
  return unfit(
    `The times in "${first.time.name}" of ${table.file} keep to no step, such as an hour, a day or a month.`,
    "Round them to the step that you want forecast, with one row for each series and step.",
  );
}

/** The next `horizon` steps: the table's own blank rows where they bring known columns, and otherwise new ones. */
async function forecastRows(survey: Survey, columns: TypedColumn[], placed: Placed, layout: Layout, horizon: number) {
  const { file, rows } = survey;
  const others = columns.filter(({ name }) => name !== layout.time && !layout.keys.includes(name));
  const fixed = [...layout.keys, ...(await fixedColumns(file.db, rows, placed.keys, others.map(survey.expression)))];
  const step = stepSql(placed, layout);
  const [furthest = 0] = await file.db.numbers(
    `SELECT max(step) FROM (SELECT ${step} AS step FROM ${file.table.name})`,
  );
  const given = furthest > 0 ? await rowsWhere(file, "later_text", `${step} BETWEEN 1 AND ${horizon}`) : undefined;
  const known = others.map(({ name }) => name).filter((name) => !fixed.includes(name) && given?.sample(name).length);
  if (!given || known.length === 0)
    return { test: await buildFuture(placed, layout, fixed, horizon), isBuilt: true, furthest };
  if (furthest >= horizon) return { test: given, isBuilt: false, furthest };
  throw unfit(
    `--horizon is ${count(horizon)}, but the blank rows of ${file.table.file} give ${listed(known)} for only ${count(furthest)} steps.`,
    `Add the later rows, or pass --horizon ${furthest}.`,
  );
}

/** Columns that the later rows leave blank are known only of the past. */
const withoutBlankColumns = (test: FileReader): FileReader =>
  test.seenAs(
    withColumns(
      test.table,
      test.table.header.filter((name) => test.sample(name).length > 0),
    ),
  );

/** Undefined for a table that has no later rows to predict, and that was not asked for any. */
export async function findLaterRows(
  file: FileReader,
  targets: readonly string[],
  settings: TaskSettings,
): Promise<LaterRows | undefined> {
  const { horizon, validation = "time" } = settings;
  const survey = new Survey(file, targets, settings);
  if (!/^time(:|$)/i.test(validation)) {
    if (horizon === undefined) return undefined;
    throw unfit(
      `--horizon is judged by backtests, which --validation ${validation} is not.`,
      "Leave --validation out.",
    );
  }
  const [blanks = 0] = await file.db.numbers(`SELECT count(*) FROM ${file.table.name} WHERE NOT ${survey.isLabelled}`);
  if (blanks === file.table.rows || (blanks === 0 && horizon === undefined)) return undefined;

  const columns = await survey.columns();
  const tried: Found[] = [];
  for (const time of survey.times(columns)) tried.push(await survey.series(columns, time));
  const regular = tried.filter(({ frequency }) => frequency);
  const history = async (placed: Placed, endTogether: boolean) =>
    (await rowsWhere(file, "earlier_text", `NOT ${isAheadSql(placed, endTogether)}`)) ?? file;

  if (horizon === undefined) {
    for (const found of uniq([...regular, ...tried])) {
      const [layout, { placed }] = [await layoutOf(survey, found), found];
      const endTogether = layout?.endTogether ?? true;
      const test =
        (await endsInBlanks(survey, placed, endTogether)) &&
        (await rowsWhere(file, "later_text", isAheadSql(placed, endTogether)));
      if (!test) continue;
      const train = await history(placed, endTogether);
      return { train, test: withoutBlankColumns(test), time: found.time.name, layout, isBuilt: false };
    }
    return undefined;
  }

  if (regular.length > 1 && at(regular, 0).time.kind !== "datetime")
    throw unfit(
      `Which column of ${file.table.file} is the time: ${listed(regular.map(({ time }) => time.name))}?`,
      "Pass --validation time:COLUMN.",
    );
  const [found] = regular;
  const layout = found && (await layoutOf(survey, found));
  if (!found || !layout) throw whyNoSeries(file, tried);
  const { test, isBuilt, furthest } = await forecastRows(survey, columns, found.placed, layout, horizon);
  const train = furthest > 0 ? await history(found.placed, layout.endTogether) : file;
  return { train, test: withoutBlankColumns(test), time: layout.time, layout, isBuilt };
}
