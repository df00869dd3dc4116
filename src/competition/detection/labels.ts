import { sum } from "es-toolkit/math";
import { FoldwiseError } from "../../core/errors.js";
import { at, groupBy, listed, sortBy } from "../../core/lists.js";
import type { ClassReading } from "../label-reading.js";
import { isBlank, isBlankLevel, isBulkOf, isOddWord, isPlaceholder } from "../reading/blanks.js";
import { together } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import { isCaseMeant, levelKey } from "../reading/levels.js";
import { isNumber, type NumberSpelling, numberSql } from "../reading/numbers.js";
import { cellOf, type TextTable, unpacked } from "../reading/text-table.js";
import { truthOf } from "../reading/truth.js";
import { settleAmount } from "../typing/amounts.js";

export const MOST_CLASSES = 1000;

interface Seen {
  name: string;
  rows: number;
  value: number | null;
}

export interface LabelClass extends Seen {
  /** `name` is the commonest of these. */
  spellings: string[];
}

/** What a target column holds, before the metric says how to read it. */
export interface Labels {
  column: string;
  /** Undefined when there are more than MOST_CLASSES values. */
  classes: LabelClass[] | undefined;
  /** Defined when the bulk of the labels are numbers. */
  numbers: { spelling: NumberSpelling; lowest: number; lowestNonZero: number } | undefined;
  /** A label that is no number, for messages. */
  word: string | undefined;
  /** What to say of the labels, if they are read as numbers and if as classes. */
  warnings: { numbers: string[]; classes: string[] };
}

const countsOf = (seen: readonly Seen[]) => seen.map(({ name, rows }) => [name, rows] as const);
const rowsOf = (seen: readonly Seen[]): number => sum(seen.map(({ rows }) => rows));

/** Among words, None may be a class, and so may NA beside codes like it. */
function isGap({ name, rows }: Seen, words: readonly Seen[]): boolean {
  const isYesNo = words.length > 1 && isBulkOf(countsOf(words), (word) => truthOf(word) !== undefined);
  if (isYesNo) return truthOf(name) === undefined && (isBlank(name) || rows <= Math.max(1, 0.02 * rowsOf(words)));
  if (name === "NA") return !words.some((word) => /^([A-Z]{2}|0\d|EMEA|APAC)$/.test(word.name));
  return isBlankLevel(name) || /^(#[a-z/0]+[!?]|tb[acd])$/i.test(name) || (rows === 1 && isPlaceholder(name));
}

/** Such as "other", or "5+". */
const isClassBesideNumbers = ({ name, rows }: Seen): boolean => !isOddWord(name, rows) || (rows > 1 && /\d/.test(name));

/** Whether labels such as 4.1 and 4.10 are two, rather than one with a zero that a file's habit added. */
function areSections(seen: readonly Seen[]): boolean {
  const fractions = [
    ...groupBy(
      seen.filter(({ value }) => value !== null && !Number.isInteger(value)),
      ({ value }) => value,
    ).values(),
  ];
  const twins = fractions.filter((same) => same.filter(({ rows }) => rows > 1).length > 1);
  const short = fractions.filter((same) => same.some(({ name }) => /[.,]\d$/.test(name)));
  const isTenth = twins.length === 1 && at(twins, 0).some(({ name }) => /[.,]10$/.test(name));
  return isTenth || (twins.length > 0 && twins.length < short.length / 2);
}

/** Labels in groups that each spell one class. */
function spellingsOfEach(seen: readonly Seen[], isNumeric: boolean): Seen[][] {
  if (isNumeric) {
    const isCoded = rowsOf(seen.filter(({ name }) => /^0\d/.test(name))) > 1;
    const keepsZeros = areSections(seen);
    const keyOf = ({ name, value }: Seen) =>
      value === null || isCoded || (keepsZeros && !Number.isInteger(value)) ? name.toLowerCase() : value;
    return [...groupBy(seen, keyOf).values()];
  }
  const keyOf = levelKey(seen.map(({ name }) => name));
  return [...groupBy(seen, ({ name }) => keyOf(name))].flatMap(([key, same]) =>
    isCaseMeant(countsOf(same), key) ? same.map((each) => [each]) : [same],
  );
}

function classDoubts(column: string, classes: readonly LabelClass[]): string[] {
  const [alike] = [
    ...groupBy(classes, ({ name, value }) => value ?? name.toLowerCase().replace(/[.!,;]+$/, "")).values(),
  ].filter((same) => same.length > 1);
  const merged = classes.find(
    ({ value, spellings }) => value !== null && !Number.isInteger(value) && spellings.length > 1,
  );
  const lone = classes.filter(({ rows }) => rows === 1).map(({ name }) => name);
  return [
    alike &&
      `${listed(alike.map(({ name }) => name))} count as different classes of "${column}". Spell them alike if they are one.`,
    merged && `${listed(merged.spellings)} count as one class of "${column}". Rename one if they are not.`,
    classes.some(({ name }) => name === "NA") &&
      `"NA" counts as a class of "${column}". If it stands for "not known", blank it.`,
    lone.length > 0 &&
      `"${column}" has only one row of the ${lone.length > 1 ? "classes" : "class"} ${listed(lone)}, too few to learn from or to validate on.`,
  ].filter((warning) => typeof warning === "string");
}

/** A run of nines far from the other labels most likely stands for "not known". */
function sentinelDoubts(
  column: string,
  { size = 0 }: NumberSpelling,
  [lowest = 0, highest = 0, , nextLowest = 0]: readonly number[],
): string[] {
  return [lowest, highest]
    .filter(
      (value) =>
        /^(-9|9{2})9+$/.test(String(value)) && (value < 0 ? nextLowest >= 0 || -value > 3 * size : value > 10 * size),
    )
    .map(
      (value) =>
        `The target "${column}" reaches ${value}, far from its other values. If that stands for "not known", blank it.`,
    );
}

/** `asked` are the classes that the sample submission names, which are classes whatever they look like. */
export async function readAllLabels(
  train: FileReader,
  columns: readonly string[],
  asked: readonly string[],
): Promise<Labels[]> {
  const table = columns.length > 1 ? await unpacked(train.db, train.table, columns, "target_text") : train.table;
  const read = async (some: readonly string[]) => {
    const found: Labels[] = [];
    for (const column of some) found.push(await readLabels(train, table, column, asked));
    return found;
  };
  const half = Math.ceil(columns.length / 2);
  return (await together(read(columns.slice(0, half)), read(columns.slice(half)))).flat();
}

/** `table` holds the column's cells, as `train`'s own does. */
async function readLabels(
  train: FileReader,
  table: TextTable,
  column: string,
  asked: readonly string[],
): Promise<Labels> {
  const { db } = train;
  const cell = cellOf(table, column);
  const amountDoubts: string[] = [];
  const spelling = settleAmount(column, { train, warn: (message) => amountDoubts.push(message) });
  const sql = numberSql(cell, { ...spelling, readsTruth: false });
  const counted = `SELECT ${cell} AS label, count(*) AS rows, first(${sql}) AS value FROM ${table.name} WHERE ${cell} NOT NULL GROUP BY 1`;
  const [names = [], counts = [], values = []] = await db.columns(
    `${counted} ORDER BY value NOT NULL, rows DESC, label LIMIT ${2 * MOST_CLASSES}`,
  );
  const seen = sortBy(
    names.map(
      (name, index): Seen => ({
        name: String(name),
        rows: Number(counts[index]),
        value: values[index] as number | null,
      }),
    ),
    ({ rows }) => -rows,
  );

  const filled = seen.filter(({ name }) => !isBlank(name));
  const amounts = filled.filter(({ value }) => value !== null);
  const isAsked = ({ name }: Seen) => asked.includes(name);
  const hasTruth =
    filled.some(({ name, value }) => value === null && truthOf(name) !== undefined) && amounts.length <= 2;
  const isCoded = amounts.length < seen.length && rowsOf(amounts.filter(({ name }) => /^0\d/.test(name))) > 1;
  const isNumeric =
    !hasTruth &&
    !isCoded &&
    (amounts.length > 1 || amounts.length === seen.length) &&
    isBulkOf(countsOf(filled), isNumber);
  const isLabel = (each: Seen) =>
    isAsked(each) ||
    (isNumeric
      ? each.value !== null || (!isBlank(each.name) && !isNumber(each.name) && isClassBesideNumbers(each))
      : !isGap(each, filled));
  const labels = seen.filter(isLabel);
  const classes = spellingsOfEach(labels, isNumeric).map(
    (same): LabelClass => ({
      ...at(same, 0),
      ...(!isNumeric && { value: null }),
      spellings: same.map(({ name }) => name),
      rows: rowsOf(same),
    }),
  );
  if (classes.length < 2) {
    const hasBlanks = classes[0] !== undefined && classes[0].rows < table.rows;
    const content = classes[0]
      ? `is ${JSON.stringify(classes[0].name)} in every ${hasBlanks ? "filled " : ""}row of`
      : "is empty in";
    throw new FoldwiseError("TARGET_CONSTANT", {
      problem: `The target "${column}" ${content} ${table.file}, so there is nothing to learn.`,
      remedy: `${hasBlanks ? "If a blank means no, write that in" : "Check the file"}, or pass --target with the column to predict.`,
    });
  }

  const leftOut = (odd: readonly Seen[], what: string) =>
    odd.length > 0
      ? [
          `The target "${column}" is ${listed(
            odd.map(({ name }) => name),
            5,
          )} in ${rowsOf(odd)} of the rows of ${table.file}, which is no ${what}.`,
        ]
      : [];
  const extremes = isNumeric
    ? await db.numbers(
        `SELECT min(${sql}), max(${sql}), min(nullif(${sql}, 0)), min(${sql}) FILTER (NOT regexp_matches(${cell}, '^-9+([.,]0+)?$')) FROM ${table.name}`,
      )
    : [];
  const [lowest = 0, , lowestNonZero = 0] = extremes;
  return {
    column,
    classes: classes.length > MOST_CLASSES ? undefined : classes,
    numbers: isNumeric ? { spelling, lowest, lowestNonZero } : undefined,
    word: isNumeric ? undefined : (filled.find(({ value }) => value === null) ?? classes[0])?.name,
    warnings: {
      numbers: [
        ...leftOut(
          filled.filter(({ value }) => value === null),
          "usable number",
        ),
        ...(seen.some(({ name }) => /^[-–—]$/.test(name))
          ? [`The target "${column}" is a dash in some rows, which are left out. If that means 0, write 0.`]
          : []),
        ...amountDoubts,
        ...sentinelDoubts(column, spelling, extremes),
        ...(spelling.isPercent
          ? [`The target "${column}" is in percent, and so are the predictions: 7 stands for 7%.`]
          : []),
      ],
      classes: [
        ...leftOut(
          seen.filter((each) => !isLabel(each)),
          "class",
        ),
        ...(classes.length > MOST_CLASSES ? [] : classDoubts(column, classes)),
      ],
    },
  };
}

export function classReading(column: string, classes: readonly LabelClass[], codes: readonly number[]): ClassReading {
  const spelled = classes.flatMap(({ spellings }, index) =>
    spellings.map((name): [string, number] => [name, at(codes, index)]),
  );
  return { as: "class", column, codes: spelled };
}
