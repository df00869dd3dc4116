import { type AnyNode, type BinaryExpression, type CallExpression, parse } from "acorn";
import { messageOf } from "../../core/errors.js";
import {
  BINARY_OPERATORS,
  type FormulaTree,
  GROUP_STATISTICS,
  MAX_FORMULA_DEPTH,
  MAX_FORMULA_LENGTH,
  UNARY_FUNCTIONS,
} from "./tree.js";

export type ColumnKind = "number" | "category" | "text" | "datetime";

export interface Formula {
  tree: FormulaTree;
  /** The columns that it reads, in order of first use. */
  sources: string[];
  kind: "number";
}

/** The message is written for the model that wrote the formula. */
export class FormulaError extends Error {
  override readonly name = "FormulaError";
}

/** Checks a JavaScript expression over `columns` and lowers it to a tree. It is never executed. */
export function parseFormula(expression: string, columns: ReadonlyMap<string, ColumnKind>): Formula {
  const lowering = new Lowering(expression, columns);
  const tree = lowering.number(parseExpression(expression), 1);
  if (lowering.sources.size === 0) throw new FormulaError("The formula reads no column, so it is a constant.");
  return { tree, sources: [...lowering.sources], kind: "number" };
}

function parseExpression(expression: string): AnyNode {
  if (expression.length > MAX_FORMULA_LENGTH) {
    throw new FormulaError(`The formula is longer than ${MAX_FORMULA_LENGTH} characters. Split it into several.`);
  }
  const [statement, ...others] = parseStatements(expression);
  if (statement?.type === "ExpressionStatement" && others.length === 0) return statement.expression;
  throw new FormulaError("A formula is exactly one expression, with no statements or variables.");
}

function parseStatements(source: string): AnyNode[] {
  try {
    return parse(source, { ecmaVersion: 2022 }).body;
  } catch (error) {
    const advice = 'Write && || ! and test ? a : b, and col("name") for a column whose name is not an identifier.';
    throw new FormulaError(`The formula is not valid JavaScript: ${messageOf(error)}. ${advice}`);
  }
}

const FUNCTIONS = [
  ...UNARY_FUNCTIONS,
  "min",
  "max",
  "isMissing",
  "length",
  "contains",
  "groupCount",
  ...GROUP_STATISTICS,
];
const COLUMNS_SHOWN = 40;
const CONSTANTS = new Map<string, FormulaTree>([
  ["true", { op: "number", value: 1 }],
  ["false", { op: "number", value: 0 }],
  ["Math.PI", { op: "number", value: Math.PI }],
  ["null", { op: "missing" }],
  ["NaN", { op: "missing" }],
]);

const isOneOf = <Name extends string>(names: readonly Name[], name: string): name is Name =>
  names.some((each) => each === name);
const stringIn = (node: AnyNode | undefined) =>
  node?.type === "Literal" && typeof node.value === "string" ? node.value : undefined;

/** Builds the tree from the few kinds of syntax that are allowed, and refuses all others. */
class Lowering {
  readonly sources = new Set<string>();
  readonly #expression: string;
  readonly #columns: ReadonlyMap<string, ColumnKind>;

  constructor(expression: string, columns: ReadonlyMap<string, ColumnKind>) {
    this.#expression = expression;
    this.#columns = columns;
  }

  number(node: AnyNode, depth: number): FormulaTree {
    if (depth > MAX_FORMULA_DEPTH) {
      throw new FormulaError(`The formula has more than ${MAX_FORMULA_DEPTH} levels. Split it into several.`);
    }
    const constant = CONSTANTS.get(this.#source(node));
    if (constant) return { ...constant };
    if (this.#textColumn(node) !== undefined) {
      this.#refuse(node, 'holds strings, not numbers. Compare it with == "literal", or use it as a group key.');
    }
    const name = this.#column(node);
    if (name !== undefined) return { op: "column", name };

    const numbers = (...nodes: AnyNode[]) => nodes.map((each) => this.number(each, depth + 1));
    switch (node.type) {
      case "Literal":
        if (typeof node.value === "number" && Number.isFinite(node.value)) return { op: "number", value: node.value };
        return this.#refuse(
          node,
          'is not a finite number. A string may only be compared with a column, or name one in col("...").',
        );
      case "UnaryExpression":
        if (node.operator === "+") return this.number(node.argument, depth + 1);
        if (node.operator === "-") return { op: "negate", args: numbers(node.argument) };
        if (node.operator === "!") return { op: "!", args: numbers(node.argument) };
        return this.#refuse(node, `uses ${node.operator}, which is not allowed.`);
      case "BinaryExpression":
      case "LogicalExpression":
        if (isOneOf(BINARY_OPERATORS, node.operator))
          return { op: node.operator, args: numbers(node.left, node.right) };
        if (node.type === "BinaryExpression" && /^[=!]==?$/.test(node.operator)) {
          const equality = this.#equality(node, depth + 1);
          return node.operator.startsWith("!") ? { op: "!", args: [equality] } : equality;
        }
        return this.#refuse(
          node,
          `uses ${node.operator}, which is not allowed. Write ** for a power, && and || for logic.`,
        );
      case "ConditionalExpression":
        return { op: "if", args: numbers(node.test, node.consequent, node.alternate) };
      case "CallExpression":
        return this.#call(node, depth + 1);
      default:
        return this.#refuse(
          node,
          'is not allowed. Use columns (Age or col("any name")), numbers, operators and functions.',
        );
    }
  }

  #equality({ left, right }: BinaryExpression, depth: number): FormulaTree {
    for (const [one, other] of [
      [left, right],
      [right, left],
    ] as const) {
      if (CONSTANTS.get(this.#source(other))?.op === "missing")
        return { op: "isMissing", args: [this.#key(one, depth)] };
    }
    const [leftText, rightText] = [this.#textColumn(left), this.#textColumn(right)];
    if (leftText !== undefined && rightText !== undefined) return { op: "sameText", columns: [leftText, rightText] };
    const column = leftText ?? rightText;
    if (column === undefined) return { op: "==", args: [this.number(left, depth), this.number(right, depth)] };

    const other = leftText === undefined ? left : right;
    const text = stringIn(other) ?? this.#refuse(other, `must be a quoted string, because "${column}" holds strings.`);
    return { op: "textIs", column, text };
  }

  #call(node: CallExpression, depth: number): FormulaTree {
    const name = this.#source(node.callee).replace(/^Math\./, "");
    const [first, ...rest] = node.arguments;
    const usage = (parameters: string) => this.#refuse(node, `must have the form ${name}(${parameters}).`);
    const numbers = () => node.arguments.map((argument) => this.number(argument, depth));
    const keys = (nodes: AnyNode[]) => nodes.map((key) => this.#key(key, depth));

    if (isOneOf(UNARY_FUNCTIONS, name)) return first && rest.length === 0 ? { op: name, args: numbers() } : usage("x");
    if (isOneOf(GROUP_STATISTICS, name)) {
      if (!first || rest.length === 0) return usage("value, key, ...");
      return { op: name, value: this.number(first, depth), keys: keys(rest) };
    }
    switch (name) {
      case "min":
      case "max":
        return rest.length > 0 ? { op: name, args: numbers() } : usage("x, y, ...");
      case "pow":
        return rest.length === 1 ? { op: "**", args: numbers() } : usage("x, y");
      case "isMissing":
        return first && rest.length === 0 ? { op: name, args: keys([first]) } : usage("x");
      case "groupCount":
        return first ? { op: name, keys: keys(node.arguments) } : usage("key, ...");
      case "length": {
        const column = first && this.#textColumn(first);
        return column !== undefined && rest.length === 0 ? { op: name, column } : usage("a text or category column");
      }
      case "contains": {
        const [column, text] = [first && this.#textColumn(first), stringIn(rest[0])];
        if (column === undefined || !text || rest.length > 1) return usage('a text or category column, "literal"');
        return { op: name, column, text };
      }
      default:
        return this.#refuse(node.callee, `is not a function here. The functions are: ${FUNCTIONS.join(", ")}.`);
    }
  }

  /** Where a column of strings will do as well as a number. */
  #key(node: AnyNode, depth: number): FormulaTree {
    const name = this.#textColumn(node);
    return name === undefined ? this.number(node, depth) : { op: "column", name };
  }

  #textColumn(node: AnyNode): string | undefined {
    const name = this.#column(node);
    const kind = name === undefined ? undefined : this.#columns.get(name);
    return kind === "category" || kind === "text" ? name : undefined;
  }

  /** The column that `node` names, or undefined when it is some other kind of expression. */
  #column(node: AnyNode): string | undefined {
    let name: string;
    if (node.type === "Identifier" && !CONSTANTS.has(node.name)) {
      name = node.name;
    } else if (node.type === "CallExpression" && this.#source(node.callee) === "col") {
      const only = node.arguments.length === 1 ? stringIn(node.arguments[0]) : undefined;
      name = only ?? this.#refuse(node, 'must have the form col("name").');
    } else {
      return undefined;
    }
    if (!this.#columns.has(name))
      throw new FormulaError(`There is no input column "${name}". ${this.#insteadOf(name)}`);
    this.sources.add(name);
    return name;
  }

  #insteadOf(name: string): string {
    const names = [...this.#columns.keys()];
    const letters = (text: string) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
    const alike = names.find((each) => letters(each) === letters(name));
    if (alike !== undefined) return `Write col(${JSON.stringify(alike)}).`;
    const more = names.length > COLUMNS_SHOWN ? ` and ${names.length - COLUMNS_SHOWN} more` : "";
    return `The columns are: ${names.slice(0, COLUMNS_SHOWN).join(", ")}${more}.`;
  }

  #source(node: AnyNode): string {
    return this.#expression.slice(node.start, node.end);
  }

  #refuse(node: AnyNode, why: string): never {
    throw new FormulaError(`\`${this.#source(node)}\` ${why}`);
  }
}
