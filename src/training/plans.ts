import { rankingColumnsOf } from "../competition/ranking-columns.js";
import type { Features } from "../families/family.js";
import { type PlacedPreset, portfolioFor } from "../families/portfolio.js";
import { type FeatureSet, type FeatureSets, setOf } from "../solution/feature-set.js";
import { DATA, node, type Params } from "../solution/graph.js";
import type { Context } from "./context.js";

/** A model to try. The allocator sets its effort. */
export interface ModelPlan {
  name: string;
  type: string;
  /** One of the judged sets as it then stands, or features of the plan's own. */
  features: keyof FeatureSets | FeatureSet;
  params: Params;
  /** The core seconds that it takes on a usual table, and so its claim on the time. */
  share: number;
  /** When time is short, a required model is cut down; any other is skipped. */
  isRequired: boolean;
  /** Present on an LLM's plan, for the account of what it was worth. */
  proposal?: { name: string; hypothesis: string; tokens: number };
}

type Choice = Pick<Context, "competition" | "shape" | "settings" | "extras">;

export function featuresFor({ competition }: Pick<Choice, "competition">, wanted: Features): ModelPlan["features"] {
  if (typeof wanted === "string") return wanted;
  const columns = rankingColumnsOf(competition);
  if (!columns) return "base";
  const ids = node("ids", "features.raw_categorical", [DATA.id], {
    columns: [columns.user, columns.item ?? []].flat(),
  });
  const others = columns.attributes
    .filter(({ kind, name }) => kind !== "text" && name !== competition.validation.timeColumn)
    .slice(0, wanted.attributes)
    .map(({ name }) => name);
  if (others.length === 0) return setOf(ids);
  return setOf(ids, node(`fields_${wanted.attributes}`, "features.columns", [DATA.id], { columns: others }));
}

export function planOf(choice: Pick<Choice, "competition">, preset: PlacedPreset): ModelPlan {
  const { name, family, features = family.features, params, place } = preset;
  const { share, isRequired = false } = place;
  return { name, type: family.type, features: featuresFor(choice, features), params, share, isRequired };
}

/** The built-in plans, in order. The allocator takes as many as there is time for. */
export function portfolio(choice: Choice): ModelPlan[] {
  return portfolioFor(choice.shape, choice.settings.models)
    .filter(({ family }) => !family.needs || choice.extras.includes(family.needs))
    .map((preset) => planOf(choice, preset));
}
