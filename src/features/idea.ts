import { CATALOGUE } from "../families/index.js";
import { type FeatureSet, type FeatureSets, joined } from "../solution/feature-set.js";

export interface Idea extends FeatureSet {
  name: string;
  hypothesis: string;
  /** Its nodes that give categories, for a model that encodes them itself. Used if the idea is kept. */
  categories?: string[];
  /** Its nodes for linear models. Bags of n-grams are used whatever the verdict, since trees cannot judge them. */
  wide?: string[];
  /** It draws on what lies outside a row, which no model can make up for, so it is measured even when time is short. */
  isPressing?: boolean;
  /** The note or notebook that it came from. */
  source?: string;
  /** Its share of the LLM call that proposed it. */
  tokens?: number;
}

const readsLabel = (set: FeatureSet): boolean =>
  set.nodes.some(({ type }) => CATALOGUE.get(type)?.scope === "label-reading");

export function withIdeas({ base, best, categorical, wide }: FeatureSets, kept: readonly Idea[]): FeatureSets {
  const asCategories = kept.flatMap((idea) =>
    idea.categories ? [{ nodes: idea.nodes, outputs: idea.categories }] : [],
  );
  return {
    base,
    best: joined(best, ...kept),
    categorical: joined(categorical, ...kept.filter((idea) => !idea.categories || !readsLabel(idea)), ...asCategories),
    wide: joined(wide, ...kept.filter((idea) => !idea.categories && !idea.wide)),
  };
}
