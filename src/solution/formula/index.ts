export { type ColumnKind, type Formula, FormulaError, parseFormula } from "./parse.js";
export { FORMULA_REFERENCE, type FormulaTree, MAX_FORMULA_DEPTH, MAX_FORMULA_LENGTH } from "./tree.js";
