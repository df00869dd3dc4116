import { rankingColumnsOf } from "../competition/ranking-columns.js";
import { sortBy } from "../core/lists.js";
import type { Features } from "../families/family.js";
import { type PlacedPreset, portfolioFor } from "../families/portfolio.js";
import { type FeatureSet, type FeatureSets, setOf } from "../solution/feature-set.js";
import { DATA, node, type Params } from "../solution/graph.js";
import type { Context } from "./context.js";
import { areTablesBehind, REACH } from "./forecasting.js";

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

const MOST_KNOWN_COLUMNS = 30;

/** A forecast's time and keys, and if wanted the other columns that say most of its target. */
export function seriesFeatures(
  { validation: { forecast }, profile }: Choice["competition"],
  withKnown: boolean,
): FeatureSet {
  const placing = forecast ? [forecast.time, ...forecast.keys] : [];
  const usable = profile.columns.filter(
    ({ name, kind }) => (kind === "number" || kind === "category") && !placing.includes(name),
  );
  const known = sortBy(withKnown ? usable : [], ({ association }) => -association).slice(0, MOST_KNOWN_COLUMNS);
  const columns = [...placing, ...known.map(({ name }) => name)];
  return setOf(node(known.length > 0 ? "series_and_known" : "series", "features.columns", [DATA.id], { columns }));
}

export function featuresFor({ competition }: Pick<Choice, "competition">, wanted: Features): ModelPlan["features"] {
  if (wanted === "series" || wanted === "series and known") return seriesFeatures(competition, wanted !== "series");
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
export function portfolio(choice: Choice & Partial<Pick<Context, "ledger">>): ModelPlan[] {
  const { shape, settings, ledger } = choice;
  // They would not be fitted, but would still claim their share of the time.
  const isSpent = ledger && !settings.models && areTablesBehind({ shape, ledger }, REACH.ofModels);
  return portfolioFor(shape, settings.models)
    .filter(({ family }) => family.isForecaster || !isSpent)
    .filter(({ family }) => !family.needs || choice.extras.includes(family.needs))
    .map((preset) => planOf(choice, preset));
}
