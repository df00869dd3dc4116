/** A formula as runtime/foldwise_runtime/formula.py evaluates it. It is plain JSON. */
export type FormulaTree =
  | { op: "number"; value: number }
  | { op: "missing" }
  | { op: "column"; name: string }
  | { op: Operation; args: FormulaTree[] }
  | { op: "length"; column: string }
  | { op: "contains" | "textIs"; column: string; text: string }
  | { op: "sameText"; columns: [string, string] }
  | { op: "groupCount"; keys: FormulaTree[] }
  | { op: GroupStatistic; value: FormulaTree; keys: FormulaTree[] };

export const UNARY_FUNCTIONS = ["log1p", "log", "sqrt", "abs", "exp", "floor", "ceil", "round", "sin", "cos"] as const;
export const GROUP_STATISTICS = ["groupMean", "groupStd", "groupMin", "groupMax", "groupRank"] as const;
export const BINARY_OPERATORS = ["+", "-", "*", "/", "%", "**", "<", "<=", ">", ">=", "&&", "||", "??"] as const;

export type GroupStatistic = (typeof GROUP_STATISTICS)[number];
export type Operation =
  | (typeof UNARY_FUNCTIONS)[number]
  | (typeof BINARY_OPERATORS)[number]
  | "=="
  | "!"
  | "negate"
  | "if"
  | "min"
  | "max"
  | "isMissing";

export const MAX_FORMULA_LENGTH = 1000;
export const MAX_FORMULA_DEPTH = 40;

/** The whole language, for prompts. */
export const FORMULA_REFERENCE = `\
One JavaScript expression that gives a number, of at most ${MAX_FORMULA_LENGTH} characters and ${MAX_FORMULA_DEPTH} levels.
Age or col("any name"): a column; datetimes are epoch seconds
+ - * / % ** < <= > >= == != && || ! ?: as in JavaScript; true is 1; a comparison with a missing value is false
x ?? y: y where x is missing
column == "literal": for a category or text column
${UNARY_FUNCTIONS.join(", ")}(x)
min, max(x, y, ...)
isMissing(x)
length(text): its number of characters
contains(text, "literal"): ignores case
groupCount(key, ...): how many rows share the keys; a key is any column or number
groupMean, groupStd, groupMin, groupMax(value, key, ...): over the rows that share the keys
groupRank(value, key, ...): the value's place among those rows, from 0 to 1`;
