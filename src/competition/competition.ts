import { type Column, isTyped } from "./columns.js";
import { asEntity, byRowDate, withEntity, withGap } from "./detection/dated-table.js";
import { describedWeight } from "./detection/described-weight.js";
import { type Finding, known } from "./detection/finding.js";
import { findRankingGroup } from "./detection/ranking-group.js";
import { filledInTest, findId, findTargets, requireColumn } from "./detection/roles.js";
import { findRowCounters } from "./detection/row-counters.js";
import { findRowDate } from "./detection/row-date.js";
import { detectTask } from "./detection/task-detection.js";
import { findTwins, type Twins } from "./detection/twins.js";
import { chooseValidation, randomSplit, type Validation } from "./detection/validation.js";
import { neighboursOf } from "./dump.js";
import { findFiles } from "./files.js";
import type { Join } from "./joins/join.js";
import { joinSideTables } from "./joins/side-tables.js";
import { type LabelReading, labelSql } from "./label-reading.js";
import { type MainTables, readMainTables } from "./main-tables.js";
import { mediaIn } from "./media.js";
import { asExternal } from "./metrics.js";
import { addOutsideRows } from "./outside-rows.js";
import { poolColumn, requireOneLabelEach } from "./pooling.js";
import type { Profile, Samples } from "./profile.js";
import type { Database } from "./reading/database.js";
import { findColumn, hasName, matchName } from "./reading/names.js";
import type { TextTable } from "./reading/text-table.js";
import { scanInput } from "./scan-tables.js";
import { forecastValidation, keepLatest, withoutSeries } from "./series/forecast.js";
import { forecastFields, forecastFormat } from "./series/forecast-file.js";
import { findSubmissionFormat, type SubmissionFormat } from "./submission-format.js";
import { requireFeatures, survey } from "./survey.js";
import { isClass, type Task } from "./task.js";
import type { TaskSettings } from "./task-settings.js";
import { findOutcomes, writeTypedTables } from "./typed-tables.js";
import { typeColumns } from "./typing/column-types.js";

/** What the user said, which wins over anything that the files suggest. */
export interface Overrides extends TaskSettings {
  /** Why `metric` is what it is, when no flag or file gave it. */
  metricReason?: string | undefined;
  /** For a resumed run that an earlier release began on random folds, or whose dates only describe its rows. */
  ignoresDates?: boolean;
  /** The paths that a resumed run began with. It joins no others, though a later release might. */
  inputs?: readonly string[] | undefined;
  /** From before the tables were read. */
  warnings?: readonly string[];
}

export interface Competition {
  folder: string;
  description: string;
  task: Task;
  labels: LabelReading[];
  id: string;
  validation: Validation;
  findings: Record<"targets" | "id" | "metric" | "validation", Finding<unknown>> & {
    group?: Finding<unknown> | undefined;
  };
  /** `train` counts any outside rows, which come last. */
  rows: { train: number; test: number; outside: number };
  columns: Column[];
  joins: Join[];
  /** Columns besides the targets that only train has. */
  trainOnly: string[];
  /** Those of them that are numbers, and may serve as history or as further labels. */
  outcomes: string[];
  weight: string | undefined;
  twins: Twins | undefined;
  trainText: TextTable;
  testText: TextTable;
  profile: Profile;
  samples: Samples;
  labelSamples: Samples;
  submission: SubmissionFormat;
  /** Of forecast.csv. */
  forecastFormat: SubmissionFormat | undefined;
  warnings: string[];
}

/** A column that differs in every row may be both the id and the time. */
const isValidatedBy = (column: string | undefined, { validation = "" }: Overrides): boolean =>
  column !== undefined && matchName(validation.replace(/^time:/i, ""), [column]) !== undefined;

interface Taken {
  id: string | undefined;
  dropped: readonly string[];
  weight: string | undefined;
  fold: string | undefined;
  targets: readonly string[];
}

/** The columns of train that are no features, each with the reason. */
async function whyExcluded(
  { train, test, hasTest, later }: MainTables,
  overrides: Overrides,
  taken: Taken,
): Promise<Map<string, string>> {
  const counters = await findRowCounters(train, hasTest ? test : undefined);
  const reasons: [readonly (string | undefined)[], string][] = [
    [later ? train.table.header.filter((name) => !hasName(name, test.table.header)) : [], "only its past is known"],
    [counters.filter((name) => name !== taken.id && !isValidatedBy(name, overrides)), "it only counts the rows"],
    [(overrides.outcomes ?? []).map((name) => findColumn(name, train.table)), "it is an outcome"],
    [taken.dropped, "dropped by --drop"],
    [[taken.weight], overrides.weight ? "it is the weight" : "the description names it as the weight"],
    [[taken.fold], "it numbers the folds"],
    [taken.targets, "it is the target"],
  ];
  return new Map(
    reasons.flatMap(([names, reason]) => names.filter((name) => name !== undefined).map((name) => [name, reason])),
  );
}

/** A constant column is no feature, but new rows still need it if a join reads it, as it does the date of a snapshot. */
function withJoinedOn(columns: readonly Column[], typed: readonly Column[], joins: readonly Join[]): Column[] {
  const read = joins.flatMap(({ keys, asOf }) => [...keys, asOf?.column]);
  return columns.map((column) => {
    const needed = !isTyped(column) && read.includes(column.name) && typed.find(({ name }) => name === column.name);
    return needed ? { ...needed, kind: "id", reason: "it is constant, and only joined on" } : column;
  });
}

/** Reads a folder, and leaves the typed tables `train`, `test` and `labels` in `db`. */
export async function loadCompetition(db: Database, given: string, asked: Overrides): Promise<Competition> {
  const warnings = [...(asked.warnings ?? [])];
  const warn = (message: string) => void (warnings.includes(message) || warnings.push(message));
  const files = await findFiles(given, asked);
  const { description, folder } = files;
  const tables = await readMainTables(db, files, asked, warn);
  const { train, test, later } = tables;
  const overrides = later ? { ...asked, validation: `time:${later.time}` } : asked;
  (await scanInput(tables.hasTest ? [train, test] : [train], description)).forEach(warn);

  const optional = (name: string | undefined, flag: string) =>
    name === undefined ? undefined : requireColumn(name, train.table, flag);
  const givenWeight = optional(overrides.weight, "--weight");
  const fold = optional(/^folds?:(.+)$/i.exec(overrides.validation ?? "")?.[1], "--validation");
  const weight = givenWeight ?? describedWeight(tables, description, overrides.target ?? []);
  const targets = await findTargets(tables, overrides.target ?? [], description, [weight, fold]);
  if (files.train[0] === given) (await neighboursOf(given, train.table.header, targets.value)).forEach(warn);
  const id = await findId(tables, targets.value, overrides.id);
  const wanted =
    overrides.metric === undefined ? undefined : known(overrides.metric, overrides.metricReason ?? "given by --metric");
  const request = {
    targets: targets.value,
    description,
    metric: wanted,
    positive: overrides.positive,
    isGrouped: overrides.group !== undefined,
    isWeighted: weight !== undefined,
    interval: overrides.interval,
    hasSeries: later?.layout !== undefined,
    warn,
  };
  const { task, labels, ...detected } = await detectTask(tables, request);
  let { metric } = detected;
  if (overrides.evaluator) task.metric = asExternal(task.metric, overrides.evaluator.higherIsBetter);
  if (metric.isGuess) warn(`The metric, ${metric.value.title}, is a guess: ${metric.reason}. Pass --metric to set it.`);
  const placing = later?.layout && [...later.layout.keys, later.layout.time];
  const submission = await findSubmissionFormat(tables, task, id.value, placing, warn);

  const { pooledBy } = submission;
  if (pooledBy)
    await requireOneLabelEach(
      train,
      pooledBy,
      labels.map((label) => labelSql(label, train)),
      String(tables.sample?.table.file),
    );

  const others = tables.others.filter((paths) => paths.some((path) => overrides.inputs?.includes(path) ?? true));
  const hasSides = (overrides.joins ?? tables.others).length > 0;
  const dropped = (overrides.drop ?? []).flatMap((name) => findColumn(name, train.table) ?? []);
  const excluded = await whyExcluded(tables, overrides, {
    id: id.value.inTest,
    dropped,
    weight,
    fold,
    targets: targets.value,
  });
  const typing = {
    train,
    test: tables.hasTest ? test : undefined,
    idRepeats: pooledBy !== undefined,
    id:
      isValidatedBy(id.value.inTest, overrides) || placing?.includes(id.value.inTest ?? "")
        ? undefined
        : id.value.inTest,
    excluded,
    dateOrder: overrides.dateOrder,
    keepsId: hasSides,
    warn,
  };
  let own = (await typeColumns(typing)).filter(({ name }) => !targets.value.includes(name));
  if (!own.some(isTyped)) requireFeatures(own, folder);
  const outcomes = await findOutcomes(tables, [...dropped, weight, fold, ...targets.value]);
  const stored = () => [...own.filter(isTyped), ...(pooledBy ? [poolColumn(pooledBy)] : [])];
  const roles = { task, labels, weight, fold, outcomes };
  const rows = await writeTypedTables(tables, stored(), roles, warn);
  const surveyedRows = rows.train;

  // How test differs from train is judged on the competition's own rows and columns, before any are added.
  let surveyed = await survey(db, own, task.targets, rows);
  const evidence = {
    db,
    columns: surveyed.profile.columns,
    samples: surveyed.samples,
    rows,
    hasClasses: task.targets.some((target) => isClass(target) || target.kind === "ordinal"),
  };
  let twins = await findTwins(db, evidence.columns, rows.train);
  const date = hasSides || rows.test === 0 ? await findRowDate(evidence, own.filter(isTyped)) : undefined;
  const dated = rows.test === 0 && !overrides.ignoresDates ? await byRowDate(evidence, date) : undefined;
  const chosen = await chooseValidation(evidence, { wanted: overrides.validation, fold, pooledBy, twins, dated });
  const split = await withEntity(evidence, chosen, date);
  if (split.value.entity !== undefined) {
    own = own.map((column) => (column.name === split.value.entity ? asEntity(column) : column));
    await writeTypedTables(tables, stored(), roles, warn);
    surveyed = await survey(db, own, task.targets, rows);
    Object.assign(evidence, { columns: surveyed.profile.columns, samples: surveyed.samples });
  }
  let validation = await forecastValidation({
    ...evidence,
    split,
    tables,
    task,
    pooledBy,
    past: outcomes,
    keys: overrides.series,
    warn,
  });
  validation = withGap(validation, overrides.gap, own);
  const { forecast } = validation.value;
  if (forecast) rows.train = await keepLatest(db, forecast, rows.train, warn);
  else if (task.metric.family === "mase") {
    metric = withoutSeries(metric, wanted !== undefined, warn);
    task.metric = metric.value;
  }
  const sampleKeys = submission.fields.filter(({ holds }) => holds === "key").map(({ name }) => name);
  const group =
    task.metric.family === "ranking"
      ? findRankingGroup(
          { ...evidence, rows: rows.train, description, validation: validation.value, sampleKeys },
          overrides.group,
        )
      : undefined;

  const outside = tables.extra ? await addOutsideRows(tables.extra, stored(), roles, Boolean(twins?.inTrain), warn) : 0;
  const allRows = { ...rows, train: rows.train + outside };
  const sides = await joinSideTables({
    db,
    files: { ...files, others },
    settings: overrides,
    main: train,
    rows,
    columns: own.filter(isTyped),
    profiles: evidence.columns,
    hidden: [...targets.value, ...outcomes],
    validation: validation.value,
    rowDate: validation.value.timeColumn ?? date?.name,
    isDateSure:
      (validation.value.kind === "time" && !validation.isGuess) ||
      date?.distinct === 1 ||
      date?.entity?.isSnapshot === true,
    profile: async (columns) => (await survey(db, columns, task.targets, allRows)).profile.columns,
    warn,
  });
  if (sides.isDateStart && validation.isGuess && overrides.gap === undefined) validation = randomSplit(evidence);
  if (twins && sides.joins.some(({ keys }) => keys.includes(id.value.inTest ?? ""))) {
    // Rows that are alike but for their id differ in what it brings.
    twins = undefined;
    if (validation.value.twins)
      validation = known({ kind: validation.value.kind }, validation.reason.replace(/;[^;]*$/, ""));
  }
  const names = [...train.table.header, ...sides.columns.map(({ name }) => name)];
  const unwanted = (overrides.drop ?? []).map(
    (name) =>
      sides.formerNames.get(name) ??
      requireColumn(
        name,
        { file: train.table.file, header: names, spelledHeader: train.table.spelledHeader },
        "--drop",
      ),
  );
  const joined = sides.columns.map(
    (column): Column =>
      unwanted.includes(column.name)
        ? { name: column.name, kind: "ignored", reason: "dropped by --drop", from: column.from }
        : column,
  );
  if (sides.joins.length > 0 || allRows.train !== surveyedRows)
    surveyed = await survey(db, [...own, ...joined], task.targets, allRows);
  surveyed.columns = withJoinedOn(surveyed.columns, own, sides.joins);
  requireFeatures(surveyed.columns, folder, surveyed.samples.train);
  const media = mediaIn(folder);
  if (media) warn(`Images and audio (such as ${media}) are not used, only the tables.`);

  return {
    folder: given,
    description,
    task: { ...task, group: group?.value },
    labels,
    id: id.value.name,
    validation: validation.value,
    findings: { targets, id, metric, validation, ...(group && { group }) },
    rows: { ...allRows, outside: allRows.train - rows.train },
    ...surveyed,
    samples: surveyed.samples.train,
    joins: sides.joins,
    trainOnly: train.table.header.filter((name) => !targets.value.includes(name) && !filledInTest(name, tables)),
    outcomes,
    weight,
    twins,
    trainText: train.table,
    testText: test.table,
    submission,
    forecastFormat:
      forecast &&
      (await forecastFormat(db, forecast, forecastFields(forecast, task, train.table), {
        text: test.table,
        typed: "test",
      })),
    warnings,
  };
}
