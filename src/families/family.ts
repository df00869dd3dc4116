import { z } from "zod";
import type { Effort, FitSize } from "../budget/sizing.js";
import type { Shape } from "../competition/shape.js";
import type { Space } from "../execution/jobs.js";
import type { Checkpoint } from "../execution/pretrained.js";
import type { Extra } from "../execution/python-environment.js";
import type { FeatureSets } from "../solution/feature-set.js";
import type { Params } from "../solution/graph.js";
import type { Operator } from "../solution/operator.js";
import type { Variant } from "../solution/variants.js";

/** Where a preset stands in the portfolio. */
export interface Place {
  /** Lower is fitted first. The learned presets have 10, 20, 30 and so on. */
  order: number;
  /** The core seconds that it takes on a usual table, and so its claim on the time. */
  share: number;
  /** When time is short, a required preset is cut down; any other is skipped. */
  isRequired?: boolean;
}

/** A configuration for the portfolio. The allocator sets its effort. */
export interface Preset {
  name: string;
  /** For a kind of table that portfolio.json was not learned on. With none, that file places it or leaves it out. */
  place?: Place | undefined;
  /** In place of the family's own. */
  features?: Features;
  params: Params;
}

/**
 * One of the judged feature sets; a forecast's time and keys, without or with its other columns; or a ranking's user and
 * item with so many of the item's attributes.
 */
export type Features = keyof FeatureSets | "series" | "series and known" | { attributes: number };

/** All that TypeScript knows of a kind of model. Its Python is runtime/foldwise_runtime/models/NAME.py. */
export interface FamilyDefinition<Own = Params> {
  name: string;
  description: string;
  /** Python packages beyond the core ones. */
  needs?: Extra;
  /** The pretrained weights that it reads. */
  checkpoints?: Checkpoint[];
  /** Whether it can learn such a task at all. Whether there is time is the allocator's matter. */
  suits?(shape: Shape): boolean;
  /** Seconds of one fit and its predictions, roughly, on one 2.6 GHz core. The machine's own speed is measured. */
  cost(params: Own, size: FitSize): number;
  /** What the allocator may turn down. With none, it can only sample the rows. */
  effort?: Effort;
  /** For a family that expands categories into many columns: the cells that it can take in a short run. */
  mostCells?: number;
  features?: Features;
  /** False when its features are chosen for it, so that what helps other models would not do. */
  sharesFeatures?: boolean;
  /** False when another seed gives the same model, so that a bag of seeds is useless. */
  isRandom?: boolean;
  usesWeights?: boolean;
  /** It takes the table itself, as well as features. */
  readsTable?: boolean;
  /** Its params hold an author's code: its cost is unknown, and a great score is suspect. */
  isGenerated?: boolean;
  /** It forecasts from each series' history, and so takes no sample of the rows. */
  isForecaster?: boolean;
  /** False when it learns nothing that a fit on all rows would improve. */
  isRefitted?: boolean;
  /** Models that are fitted before all others, whatever was asked for, so that the rest can be set against them. */
  yardsticks?(shape: Shape): Preset[];
  presets?(shape: Shape): Preset[];
  /** For a family that can be the baseline: its params, and cruder ones for a first submission. */
  baseline?(shape: Shape): { params: Params; quick: Params };
  /** For a family that can tell test rows from training rows, and say by which columns. */
  driftParams?: Params;
  /** Where a model that an author asks for starts from. */
  startingParams?: Params;
  /** What a fit that failed is tried again with. */
  plainParams?: Params;
  /** For tuning. It leaves the effort out. */
  space?: Space;
  /** The search's parameter moves, the most promising first. */
  variants?(params: Own, shape: Shape): (Variant | false)[];
  /** A draft that is unlikely to lead, but likely to err where the leaders do not. */
  contrast?(shape: Shape): Variant | false;
}

const DEFAULTS = {
  suits: (_: Shape): boolean => true,
  features: "best" as Features,
  sharesFeatures: true,
  isRandom: true,
  usesWeights: true,
  isGenerated: false,
  isForecaster: false,
  isRefitted: true,
};

export type Family = Operator & Omit<FamilyDefinition, keyof typeof DEFAULTS> & typeof DEFAULTS;

// A node's key holds its params with their defaults, so a param that is added later is optional and has none.
const COMMON = {
  seed: z.int().min(0).default(0),
  maxRows: z.int().min(10).nullable().default(null).describe("Fit on a sample of this many rows"),
  outsideRows: z.enum(["flagged", "unused"]).optional().describe("Mark the rows of --extra-train, or leave them out"),
  logTarget: z.boolean().default(false).describe("Fit log1p of a numeric target"),
};

export const COMMON_PARAMS: readonly string[] = Object.keys(COMMON);

type Parsed<Fields extends z.ZodRawShape> = z.output<z.ZodObject<Fields & typeof COMMON>>;

/** `cost` and `variants` are handed params with their defaults filled in, whatever their callers had. */
export function defineFamily<Fields extends z.ZodRawShape>(
  definition: FamilyDefinition<Parsed<Fields>> & { params: Fields } & Pick<Operator<Parsed<Fields>>, "lower">,
): Family {
  const params = z.strictObject({ ...definition.params, ...COMMON });
  const parse = (given: Params) => params.parse(given) as Parsed<Fields>;
  return {
    ...DEFAULTS,
    ...definition,
    type: `model.${definition.name}`,
    accepts: definition.readsTable ? ["table", "features"] : ["features"],
    arity: [1, Infinity],
    output: "predictions",
    scope: "label-reading",
    params,
    cost: (given, size) => definition.cost(parse(given), size),
    variants: (given, shape) => definition.variants?.(parse(given), shape) ?? [],
  };
}
