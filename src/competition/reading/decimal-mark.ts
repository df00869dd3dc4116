import { uniq } from "es-toolkit/array";
import { mean, tally } from "../../core/lists.js";
import { fitsMark, isNumber, isPlain, type Mark, type NumberStyle, undecorated } from "./numbers.js";

/** What the rest of a file says about a column such as `1.742`, which either decimal mark fits. */
export interface Habit {
  separator: string | undefined;
  /** The one that its other columns prove. */
  mark: Mark | undefined;
}

export interface StyleFinding {
  style: NumberStyle;
  /** Whether the column or its file proves it. If not, another file's style may be the better guide. */
  isProven: boolean;
  /** A cell that could as well be a thousand times more or less. */
  doubtful?: string;
}

const SURE_LEAD = 10;

const hasMark = (value: string): boolean => /[.,]/.test(value);

/** The decimal mark that some of a column's cells could not be read without. */
function provenMark(cells: readonly string[]): Mark | undefined {
  const votes = { point: 0, comma: 0, either: 0 };
  for (const cell of cells) {
    if (Math.abs(votes.point - votes.comma) >= SURE_LEAD) break;
    const bare = hasMark(cell) ? undecorated(cell) : "";
    const [point, comma] = [fitsMark(bare, "point"), fitsMark(bare, "comma")];
    if (point && comma) votes.either++;
    else if (point || comma) votes[point ? "point" : "comma"]++;
  }
  // One odd cell does not outvote many that are alike.
  if (Math.max(votes.point, votes.comma) <= (votes.either >= 20 ? 1 : 0)) return undefined;
  return votes.comma > votes.point ? "comma" : "point";
}

/** The mark that most of a file's columns prove. */
export function fileHabit(columns: readonly (readonly string[])[], separator: string | undefined): Habit {
  const marks = columns.flatMap((cells) => (cells.slice(0, 5).some(isNumber) ? (provenMark(cells) ?? []) : []));
  return { separator, mark: tally(marks)[0]?.[0] };
}

/** For a column in which every mark is followed by three digits: whether it parts thousands, and whether that is sure. */
function readThreeDigits(written: Mark, bare: readonly string[], habit: Habit): { groups: boolean; isSure: boolean } {
  const wholes = uniq(bare.filter((value) => /^[+-]?[1-9]\d*$/.test(value)));
  const sizes = wholes.map((value) => Math.abs(Number(value)));
  // Under thousands they reach up toward 1,000, which 1, 2 and 5 beside 3.271 do not.
  const hasSmallWholes = sizes.every((size) => size < 1000) && sizes.some((size) => size >= 100);
  // Whoever writes 540 for 540.000 would write 2.52 for 2.520.
  const looksGrouped = hasSmallWholes && wholes.length >= 3 && bare.some((value) => /[.,]\d\d0$/.test(value));
  if (habit.mark) return { groups: habit.mark !== written, isSure: habit.mark !== written || !looksGrouped };
  const { separator = "," } = habit;
  if (separator !== "," && separator !== ";") {
    const groups = looksGrouped || written === "comma";
    return { groups, isSure: written === "comma" ? looksGrouped : !hasSmallWholes };
  }
  const usual: Mark = separator === ";" ? "comma" : "point";
  if (written === usual) return { groups: looksGrouped, isSure: !looksGrouped };
  if (usual === "point") return { groups: true, isSure: true };
  const asDecimals = bare.filter(hasMark).map((value) => Math.abs(Number(value)));
  return { groups: hasSmallWholes, isSure: looksGrouped && mean(sizes) > 3 * mean(asDecimals) };
}

export function findStyle(cells: readonly string[], habit: Habit): StyleFinding {
  const styleOf = (mark: Mark): NumberStyle =>
    mark === "point" && cells.every((cell) => isPlain(cell) || !isNumber(cell)) ? "plain" : mark;
  const proven = provenMark(cells);
  if (proven) return { style: styleOf(proven), isProven: true };
  const example = cells.find((cell) => hasMark(cell) && isNumber(cell));
  const isProven = habit.mark !== undefined;
  if (example === undefined) return { style: styleOf(habit.mark ?? "point"), isProven };
  const [written, other] = undecorated(example).includes(",")
    ? (["comma", "point"] as const)
    : (["point", "comma"] as const);
  const { groups, isSure } = readThreeDigits(written, cells.map(undecorated), habit);
  // With both marks in one column, one of them is read as a decimal, and may not be one.
  const mark = groups ? other : written;
  const decimal = cells.find((cell) => cell.includes(mark === "point" ? "." : ",") && isNumber(cell));
  const hasBoth =
    decimal !== undefined && cells.some((cell) => cell.includes(mark === "point" ? "," : ".") && isNumber(cell));
  const unsure = isSure ? undefined : example;
  const doubtful = hasBoth ? decimal : unsure;
  return { style: styleOf(mark), isProven, ...(doubtful !== undefined && { doubtful }) };
}
