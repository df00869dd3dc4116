import { groupBy } from "../../core/lists.js";
import { DATA, node } from "../../solution/graph.js";
import type { Idea } from "../idea.js";
import { idea, type Material } from "./standard.js";

/** The measures of related tables that are not among the base features. They are in the table already. */
export function relatedIdeas({ competition }: Pick<Material, "competition">): Idea[] {
  const proposed = competition.columns.filter((column) => column.idea !== undefined && column.kind !== "ignored");
  return [...groupBy(proposed, (column) => column.idea ?? "")].map(([name, columns], index) => {
    const names = columns.map((column) => column.name);
    const hypothesis = `${names.length} columns, such as ${names
      .slice(0, 2)
      .map((each) => `"${each}"`)
      .join(" and ")}.`;
    return idea(name, hypothesis, [node(`related_${index + 1}`, "features.columns", [DATA.id], { columns: names })]);
  });
}
