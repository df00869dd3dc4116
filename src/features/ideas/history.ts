import { uniq } from "es-toolkit/array";
import { range } from "es-toolkit/math";
import { type RankingColumns, rankingColumnsOf } from "../../competition/ranking-columns.js";
import { at } from "../../core/lists.js";
import { DATA, node } from "../../solution/graph.js";
import type { Idea } from "../idea.js";
import { idea, type Material } from "./standard.js";

const DAY = 86_400;
const WEEK = 7 * DAY;
/** Whole weeks, so that a year ago falls on the same weekday. */
const YEAR = 52 * WEEK;
const BUCKETS = 6;

const single = (name: string, hypothesis: string, type: string, params: Record<string, unknown>): Idea =>
  idea(name, hypothesis, [node(name, `features.${type}`, [DATA.id], params)]);

function bucketIdea({ competition }: Material, { user, attributes }: RankingColumns): Idea | false {
  const amount = attributes.find(
    ({ name, kind, distinct }) =>
      (kind === "number" || kind === "datetime") && distinct > 20 && name !== competition.validation.timeColumn,
  );
  const values = Float64Array.from(
    (competition.samples.get(amount?.name ?? "") ?? []).filter((cell) => typeof cell === "number"),
  ).sort();
  if (!amount || values.length === 0) return false;
  const edges = uniq(range(BUCKETS - 1).map((cut) => at(values, Math.floor(((cut + 1) * values.length) / BUCKETS))));
  return single("duration_buckets", `Users differ in which range of ${amount.name} they favour.`, "duration_buckets", {
    user,
    column: amount.name,
    edges,
    outcomes: competition.outcomes.slice(0, 1),
  });
}

function rankingIdeas(material: Material, ranking: RankingColumns): (Idea | false)[] {
  const { user, item, attributes } = ranking;
  const { outcomes, validation } = material.competition;
  const categories = attributes
    .filter(({ kind, distinct }) => kind === "category" || (kind === "number" && distinct <= 20))
    .slice(0, 8)
    .map(({ name }) => name);
  const recent = outcomes.slice(0, 4);
  return [
    item !== undefined &&
      single("item_popularity", "An item that did well before will again.", "item_popularity", {
        key: item,
        outcomes: recent,
      }),
    item !== undefined &&
      single("co_occurrence", "Which items a user meets at all shows their taste.", "co_occurrence", {
        left: user,
        right: item,
      }),
    single("user_history", "Some users are easier to please than others.", "user_history", {
      key: user,
      outcomes: recent,
    }),
    validation.timeColumn !== undefined &&
      single("temporal", "Where a row falls in a user's sessions matters.", "temporal", { key: user }),
    categories.length > 0 &&
      single("category_affinity", "Users favour some kinds of item.", "user_category_affinity", {
        user,
        categories,
        outcomes: outcomes.slice(0, 1),
      }),
    bucketIdea(material, ranking),
  ];
}

function lagIdea({ competition: { validation, profile } }: Material): Idea | false {
  const { series, span = 0 } = validation;
  const time = profile.columns.find(({ name }) => name === validation.timeColumn);
  if (!series || !time?.spread || span <= 0) return false;
  const reach = time.spread.max - time.spread.min;
  const wholeOf = (unit: number) => Math.ceil(span / unit) * unit;
  const lags =
    time.kind === "datetime" ? [span, wholeOf(WEEK), wholeOf(YEAR), wholeOf(YEAR) + wholeOf(WEEK)] : [span, 2 * span];
  const params = { series, lags: uniq(lags.filter((lag) => lag < 0.7 * reach)), windows: [1, 4, 13] };
  return params.lags.length > 0 && single("lags", "A series keeps its level and repeats its seasons.", "lags", params);
}

/** Ideas for data with users and items, or with an order in time. */
export function historyIdeas(material: Material): Idea[] {
  const { competition, columns, shape } = material;
  const ranking = rankingColumnsOf(competition);
  if (ranking) return rankingIdeas(material, ranking).filter((each) => each !== false);
  const entity = columns.find(
    ({ from, kind, isWhole, distinct }) =>
      from === DATA.id && (kind === "category" || isWhole) && distinct > 20 && distinct * 3 <= shape.rows,
  );
  const hasLog =
    entity !== undefined &&
    competition.validation.timeColumn !== undefined &&
    entity.name !== competition.validation.timeColumn &&
    !competition.validation.series;
  const ideas = [
    lagIdea(material),
    hasLog &&
      single("history", `What happened to a ${entity.name} before will happen again.`, "user_history", {
        key: entity.name,
        outcomes: competition.outcomes.slice(0, 4),
      }),
    hasLog && single("temporal", `The rhythm of a ${entity.name}'s rows matters.`, "temporal", { key: entity.name }),
  ];
  return ideas.filter((each) => each !== false);
}
