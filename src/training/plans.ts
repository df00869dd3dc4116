import { rankingColumnsOf } from "../competition/ranking-columns.js";
import type { Features } from "../families/family.js";
import { type FamilyPreset, presetsFor } from "../families/roles.js";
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
  /** Its claim on the time, beside the other plans'. */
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

function plansOf(choice: Choice, presets: readonly FamilyPreset[]): ModelPlan[] {
  const isWanted = (name: string) => choice.settings.models?.some((each) => `${name}_`.startsWith(`${each}_`)) ?? true;
  return presets
    .filter(({ family }) => isWanted(family.name) && (!family.needs || choice.extras.includes(family.needs)))
    .map(({ name, family, features = family.features, params, share, isRequired = false }) => ({
      name,
      type: family.type,
      features: featuresFor(choice, features),
      params,
      share,
      isRequired,
    }));
}

/** One of each family, then variants that tend to earn a place in the blend by differing from those. */
export const portfolio = (choice: Choice): ModelPlan[] => plansOf(choice, presetsFor(choice.shape, "presets"));

/** The few that matter most, for a run with time for no more. */
export function shortPortfolio(choice: Choice): ModelPlan[] {
  const presets = presetsFor(choice.shape, "presets");
  return plansOf(
    choice,
    presets.flatMap((preset) => (preset.shortShare ? [{ ...preset, share: preset.shortShare }] : [])),
  );
}

export function warmUps(choice: Choice): ModelPlan[] {
  const presets = presetsFor(choice.shape, "warmUps");
  return plansOf(
    choice,
    presets.map((preset) => ({ ...preset, features: "base" })),
  );
}
