import type { Facts } from "../competition/facts.js";
import { keyName, linkedColumn } from "../competition/joins/log-parts.js";
import { percent } from "../core/format.js";
import type { Inspection } from "./results.js";

type Branch = Inspection["joins"][number];

/** Every side table in use, under the one that it is joined to. */
export function branchesOf({ joins, columns }: Pick<Facts, "joins" | "columns">): Branch[] {
  const branches = joins.flatMap(({ file, kind, keys, columns: added, matched, asOf, log }): Branch[] => {
    const holder = columns.find(({ name, from }) => from !== undefined && keys.includes(name))?.from ?? null;
    const own: Branch = { file, kind, keys, columns: added, matched, to: holder, before: asOf?.column ?? null };
    const parts = log?.parts ?? [];
    const keyed = parts.findIndex((part) => part.columns.some(({ name }) => name === keyName(0)));
    const above = (index: number): number =>
      index <= 0 || parts[index]?.link?.part === 0 ? index : above(parts[index]?.link?.part ?? 0);
    const through = parts[above(keyed)];
    const looked = parts.flatMap(({ file: name, link }): Branch[] =>
      link
        ? [
            {
              file: name,
              kind: "many-to-one",
              keys: [linkedColumn(link.column)],
              columns: [],
              matched: link.matched,
              to: parts[link.part]?.file ?? null,
              before: null,
            },
          ]
        : [],
    );
    return [
      through?.link
        ? { ...own, to: through.file, keys: [linkedColumn(through.link.column)], matched: through.link.matched }
        : own,
      ...looked,
    ];
  });
  const measured = branches.filter((branch) => branch.columns.length > 0);
  const isFirst = (branch: Branch) => [...measured, ...branches].find(({ file }) => file === branch.file) === branch;
  return branches.filter(isFirst);
}

/** The rows of `inspect` that draw the tree. */
export function treeRows(branches: readonly Branch[], to: string | null = null, depth = 0): string[][] {
  return branches
    .filter((branch) => branch.to === to)
    .flatMap(({ file, kind, keys, columns, matched, before }) => [
      [
        "Join",
        `${depth > 0 ? `${"·  ".repeat(depth - 1)}└─ ` : ""}${file}`,
        [
          `${kind} on ${keys.join(", ")}`,
          `${percent(matched)} match`,
          before && `only events before "${before}"`,
          columns.length > 0 && `adds ${columns.length} columns`,
        ]
          .filter(Boolean)
          .join("; "),
      ],
      ...treeRows(
        branches.filter((branch) => branch.file !== file),
        file,
        depth + 1,
      ),
    ]);
}
