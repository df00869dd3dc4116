import { combinations, uniq } from "es-toolkit/array";
import type { Competition } from "../../competition/competition.js";
import type { Shape } from "../../competition/shape.js";
import { DATA, type GraphNode, node } from "../../solution/graph.js";
import { crossName, MOST_ENCODED_OUTPUTS } from "../../solution/operators/fitted-features.js";
import { type BaseColumn, isProse } from "../base-features.js";
import type { Idea } from "../idea.js";
import { commonWords } from "../string-parts.js";

/** What the built-in ideas are drawn from. */
export interface Material {
  competition: Competition;
  shape: Shape;
  /** The base columns, the most important to the baseline first. */
  columns: readonly BaseColumn[];
}

export const sourcesOf = (columns: readonly { from: string }[]): string[] => uniq(columns.map(({ from }) => from));
const namesOf = (columns: readonly BaseColumn[]): string[] => columns.map(({ name }) => name);

export function idea(name: string, hypothesis: string, nodes: GraphNode[], rest: Partial<Idea> = {}): Idea {
  return { name, hypothesis, nodes, outputs: nodes.map(({ id }) => id), ...rest };
}

/** Columns whose values repeat enough for a statistic per value to mean something. */
function keysOf({ columns, shape }: Material): BaseColumn[] {
  return columns.filter(({ kind, distinct }) => kind === "category" || distinct * 3 <= shape.rows);
}

/** How many keys to encode, when each costs a column per output. */
const encodable = ({ shape }: Material, most: number): number =>
  Math.max(3, Math.floor(most / Math.min(shape.outputs, MOST_ENCODED_OUTPUTS)));

function frequencies(material: Material): Idea | false {
  const keys = keysOf(material)
    .filter(({ distinct }) => distinct > 8)
    .slice(0, 24);
  const frequency = node("frequencies", "features.frequency", sourcesOf(keys), { columns: namesOf(keys) });
  return (
    keys.length > 0 && idea("frequencies", "How common a value is matters, such as the size of a group.", [frequency])
  );
}

function encodedCategories(material: Material): Idea | false {
  const keys = material.columns
    .filter(({ kind, distinct }) => kind === "category" && distinct > 4)
    .slice(0, encodable(material, 40));
  const encoding = node("category_means", "features.target_encode", sourcesOf(keys), { columns: namesOf(keys) });
  return (
    keys.length > 0 &&
    idea("category_means", "Categories with many levels are easier to split by their mean label.", [encoding], {
      categories: [],
    })
  );
}

function encodedCrosses(
  name: string,
  hypothesis: string,
  keys: readonly BaseColumn[][],
  roles: (cross: string) => Partial<Idea>,
): Idea | false {
  const cross = node(`${name}_keys`, "features.cross", sourcesOf(keys.flat()), { keys: keys.map(namesOf) });
  const encoding = node(name, "features.target_encode", [cross.id], {
    columns: keys.map((key) => crossName(namesOf(key))),
  });
  return keys.length > 0 && idea(name, hypothesis, [cross, encoding], { outputs: [encoding.id], ...roles(cross.id) });
}

function encodedCodes(material: Material): Idea | false {
  const codes = keysOf(material)
    .filter(({ kind, distinct }) => kind === "number" && distinct > 4)
    .slice(0, encodable(material, 20));
  const hypothesis = "Numbers that repeat are codes, each with a mean label of its own.";
  const roles = (cross: string) => ({ categories: [cross], ...(material.shape.isSmall ? {} : { wide: [cross] }) });
  return encodedCrosses(
    "code_means",
    hypothesis,
    codes.map((code) => [code]),
    roles,
  );
}

function outsideMeans(material: Material): Idea | false {
  const keys = material.competition.rows.outside > 0 ? keysOf(material).slice(0, encodable(material, 30)) : [];
  const cross = node("outside_keys", "features.cross", sourcesOf(keys), { keys: keys.map(({ name }) => [name]) });
  const means = node("outside_means", "features.outside_means", [cross.id], {
    columns: keys.map(({ name }) => crossName([name])),
  });
  const hypothesis = "Each value's mean label among the outside rows says something that their rows do not.";
  return keys.length > 0 && idea(means.id, hypothesis, [cross, means], { outputs: [means.id] });
}

function encodedCombinations(material: Material, size: 2 | 3): Idea | false {
  const { shape } = material;
  const keys = keysOf(material).filter(
    ({ isWhole, kind, distinct }) => kind === "category" || isWhole || distinct < 50,
  );
  // In order of their least important member, so that a short list holds only the leading columns.
  const crosses = combinations(keys.slice(0, size === 2 ? 9 : 7).reverse(), size)
    .reverse()
    .slice(0, encodable(material, size === 2 ? 28 : 20));
  if (size === 3 && shape.isSmall) return false;
  const hypothesis = `${size === 2 ? "Pairs" : "Triples"} of keys carry signal that none has alone.`;
  return encodedCrosses(size === 2 ? "pair_means" : "triple_means", hypothesis, crosses, (cross) => ({
    categories: [],
    ...(size === 2 && !shape.isSmall ? { wide: [cross] } : {}),
  }));
}

function groupAggregates(material: Material): Idea | false {
  const keys = keysOf(material)
    .filter(({ kind, isWhole, distinct }) => (kind === "category" || isWhole) && distinct > 5)
    .slice(0, 4);
  const values = material.columns.filter(({ kind, distinct }) => kind === "number" && distinct > 5).slice(0, 4);
  const aggregates = keys.flatMap((key) => [
    ...values
      .filter((value) => value !== key)
      .flatMap((value) => ["mean", "offset"].map((stat) => ({ value: value.name, by: key.name, stat }))),
    ...keys
      .filter((other) => other !== key && key.distinct > 100)
      .map((other) => ({ value: other.name, by: key.name, stat: "distinct" })),
  ]);
  const stats = node("group_stats", "features.group_stats", sourcesOf([...keys, ...values]), { aggregates });
  return aggregates.length > 0 && idea("group_stats", "A value matters relative to others in its group.", [stats]);
}

function rowTotals({ competition }: Material): Idea | false {
  const { columns } = competition.profile;
  const gappy = columns.filter(({ missingShare }) => missingShare > 0.01);
  const amounts = columns.filter(
    ({ kind, spread, distinct }) => kind === "number" && spread?.min === 0 && spread.zeroShare > 0.2 && distinct > 10,
  );
  const stats = (name: string, found: typeof columns, wanted: string[]) =>
    found.length > 1
      ? [
          node(`row_${name}`, "features.row_stats", [DATA.id], {
            name,
            columns: found.map((each) => each.name),
            stats: wanted,
          }),
        ]
      : [];
  const nodes = [...stats("cells", gappy, ["missing"]), ...stats("amounts", amounts, ["sum", "zeros"])];
  return (
    nodes.length > 0 &&
    idea("row_totals", "A row's total, and how much of it is blank or zero, matter as a whole.", nodes)
  );
}

function keywords({ competition }: Material): Idea | false {
  const strings = competition.profile.columns.filter(
    ({ name, kind, distinct }) =>
      (kind === "text" || (kind === "category" && distinct > 15)) &&
      name !== competition.validation.entity &&
      !isProse(competition.samples.get(name)),
  );
  const nodes = strings.slice(0, 6).flatMap(({ name: column }, index) => {
    const words = commonWords(competition.samples.get(column), 12);
    return words.length > 0 ? [node(`keywords_${index + 1}`, "features.keywords", [DATA.id], { column, words })] : [];
  });
  return nodes.length > 0 && idea("keywords", "Words that recur across different values carry meaning.", nodes);
}

function textGrams({ competition }: Material): Idea | false {
  const texts = competition.profile.columns.filter(({ kind }) => kind === "text").slice(0, 3);
  const bags = texts.flatMap(({ name: column }, index) =>
    (isProse(competition.samples.get(column)) ? ["word", "char"] : ["char"]).map((unit) => ({
      column: `${unit}_grams(${column})`,
      bag: node(`${unit}_grams_${index + 1}`, "features.tfidf", [DATA.id], { column, unit }),
    })),
  );
  const summaries = bags.map(({ column, bag }) =>
    node(`${bag.id}_svd`, "features.svd", [bag.id], { column, components: 24 }),
  );
  const roles = { outputs: summaries.map(({ id }) => id), wide: bags.map(({ bag }) => bag.id) };
  return (
    bags.length > 0 &&
    idea(
      "text_grams",
      "The wording of a text predicts the target.",
      [...bags.map(({ bag }) => bag), ...summaries],
      roles,
    )
  );
}

/** The likeliest to pay come first, since the clock may cut the list short. */
export function standardIdeas(material: Material): Idea[] {
  // In a ranking, these would mostly restate the history ideas, at several times the cost.
  if (material.competition.task.group)
    return [frequencies(material), encodedCodes(material)].filter((each) => each !== false);
  return [
    outsideMeans(material),
    textGrams(material),
    encodedCategories(material),
    encodedCodes(material),
    frequencies(material),
    keywords(material),
    rowTotals(material),
    encodedCombinations(material, 2),
    groupAggregates(material),
    encodedCombinations(material, 3),
  ].filter((each) => each !== false);
}
