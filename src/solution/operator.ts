import type { z } from "zod";

export type EdgeType = "table" | "features" | "predictions" | "submission";
/** "sparse" is a whole bag of n-grams under one name. */
export type FeatureKind = "number" | "category" | "text" | "datetime" | "sparse";
/** What a row's result depends on: that row, other rows too, or labels. Only the last is computed per fold. */
export type Scope = "row-local" | "label-free" | "label-reading";

export interface NewColumn {
  name: string;
  kind: FeatureKind;
  /** The input columns that it is made from. */
  from: string[];
}

export interface Inputs {
  kinds: ReadonlyMap<string, FeatureKind>;
  targets: readonly string[];
  /** Columns that test lacks. `use` refuses each with the reason. */
  forbidden: readonly string[];
  /** The forbidden columns that may serve as history, or as further labels. */
  outcomes: readonly string[];
  /** When time matters: its column, and how far test reaches past train. */
  time: { column: string; span: number } | undefined;
  /** The width of the task's predictions. */
  outputs: number;
  /** Returns `column`, or throws a GraphError when it is missing or of another kind. */
  use(column: string, ...kinds: FeatureKind[]): string;
}

export interface Operator<Params = never> {
  type: string;
  description: string;
  accepts: readonly EdgeType[];
  arity: readonly [fewest: number, most: number];
  output: EdgeType;
  scope: Scope;
  params: z.ZodObject;
  /** For an operator whose params say whether it reads the label. */
  scopeOf?(params: Params): Scope;
  /** Whether a row's value depends on which other rows there are, so that the runtime has an `apply_new` for it. */
  countsRows?(params: Params): boolean;
  /** The columns that it gives, in the order that the runtime returns them. */
  columns?(params: Params, inputs: Inputs): NewColumn[];
  /** What the runtime gets in place of the params, when they need translating. */
  lower?(params: Params, inputs: Inputs): Record<string, unknown>;
}

/** Every operator by its type. It is handed in, since the model families own theirs. */
export type Catalogue = ReadonlyMap<string, Operator>;

/** A graph that cannot run. The message is worded so that its author can mend it. */
export class GraphError extends Error {
  override readonly name = "GraphError";
}

/** A use of the label, or of a column that test lacks, in the row that it would help to predict. */
export class LeakError extends GraphError {}

export type Declaration<Schema extends z.ZodObject> = Operator<z.output<Schema>> & { params: Schema };

export const defineOperator = <Schema extends z.ZodObject>(operator: Declaration<Schema>): Operator => operator;

export function defineFeatures<Schema extends z.ZodObject>(
  operator: Omit<Declaration<Schema>, "accepts" | "arity" | "output">,
): Operator {
  return { accepts: ["table", "features"], arity: [1, Infinity], output: "features", ...operator };
}
