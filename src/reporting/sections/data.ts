import { sortBy } from "../../core/lists.js";
import { findingRows } from "../inspection.js";
import { PROFILE_HEADER, profileRow, targetText } from "../profile-text.js";
import type { RunRecord } from "../record.js";
import { MOST_ROWS, type Section, section } from "./section.js";

export function data({ competition }: RunRecord): Section {
  const { profile, columns } = competition;
  const unused = columns.filter(({ kind }) => kind === "ignored").slice(0, MOST_ROWS);
  return section(
    "Data",
    { header: ["what", "found", "why"], rows: findingRows(competition) },
    { bullets: profile.targets.map((target) => `${target.name}: ${targetText(target)}`) },
    {
      header: PROFILE_HEADER,
      rows: sortBy(profile.columns, ({ association }) => -association)
        .slice(0, MOST_ROWS)
        .map(profileRow),
    },
    { bullets: unused.map(({ name, reason }) => `${name} is not used: ${reason}.`) },
  );
}
