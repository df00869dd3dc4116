import { sortBy } from "../core/lists.js";
import type { Competition } from "./competition.js";
import { isKey } from "./detection/validation.js";
import type { ColumnProfile } from "./profile.js";

/** Who ranks what, going by the columns' sizes and by which side file each came from. */
export interface RankingColumns {
  user: string;
  item: string | undefined;
  /** What describes the item, most associated with the label first. */
  attributes: ColumnProfile[];
}

export function rankingColumnsOf({
  task,
  profile,
  columns,
  joins,
  rows,
}: Pick<Competition, "task" | "profile" | "columns" | "joins" | "rows">): RankingColumns | undefined {
  const user = task.group;
  if (user === undefined) return undefined;
  const fileOf = new Map(columns.map(({ name, from }) => [name, from]));
  const own = profile.columns.filter((column) => !fileOf.get(column.name) && column.name !== user);
  const keys = own.filter((column) => isKey(column) && column.distinct > 20 && column.distinct * 2 <= rows.train);
  const isJoined = ({ name }: ColumnProfile) => joins.some((join) => join.keys.includes(name));
  const item = sortBy(keys, (column) => -column.distinct * (isJoined(column) ? 1e6 : 1))[0]?.name;
  const ofUser = new Set(joins.filter((join) => join.keys.every((key) => key === user)).map(({ file }) => file));
  const attributes = profile.columns.filter(
    ({ name, kind }) => name !== user && name !== item && kind !== "id" && !ofUser.has(fileOf.get(name) ?? ""),
  );
  return { user, item, attributes: sortBy(attributes, ({ association }) => -association) };
}
