import type { Profile } from "../../competition/profile.js";
import { percent, textTable } from "../../core/format.js";
import { listed, sortBy } from "../../core/lists.js";
import { PROFILE_HEADER, profileRow, targetText } from "../../reporting/profile-text.js";
import { builtIn } from "../stage.js";

export interface ProfilePlan {
  /** Columns whose statistics are not to be trusted. */
  leaveOut: string[];
}

export const builtInEda = builtIn<ProfilePlan>(({ feedback }) => ({
  leaveOut: feedback.map(({ subject }) => subject),
}));

/** The profile, and what stands out in it. */
export function describeProfile({ columns, targets }: Profile, rows: number): string {
  const note = (label: string, found: readonly { name: string }[]) =>
    found.length > 0 && `${label}: ${listed(found.map(({ name }) => name))}`;
  const strongest = sortBy(columns, ({ association }) => -association).filter(({ association }) => association > 0.05);
  const rarest = targets.flatMap(({ name, balance = [] }) => balance.slice(-1).map(({ share }) => ({ name, share })));
  const notes = [
    ...targets.map((target) => `Target ${target.name}: ${targetText(target)}`),
    ...rarest
      .filter(({ share }) => share < 0.1)
      .map(({ name, share }) => `${name} is imbalanced: a class has only ${percent(share, 1)} of the rows.`),
    note("Most associated with the target", strongest.slice(0, 8)),
    note(
      "More than 30% missing",
      columns.filter(({ missingShare }) => missingShare > 0.3),
    ),
    note(
      "More than 1% outliers",
      columns.filter(({ spread }) => spread && spread.outlierShare > 0.01),
    ),
    note(
      "Many levels for the rows",
      columns.filter(({ kind, distinct }) => kind === "category" && distinct > Math.min(100, rows / 10)),
    ),
  ];
  return `${notes.filter(Boolean).join("\n")}\n\n${textTable([PROFILE_HEADER, ...columns.map(profileRow)])}\n`;
}
