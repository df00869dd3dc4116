import { listed } from "../../core/lists.js";
import type { FileReader } from "../reading/file-reader.js";
import { cellOf } from "../reading/text-table.js";
import { mainKey } from "./join.js";
import { type Key, type KeyChoice, matchSql } from "./keys.js";

const shown = (key: Key): string => {
  const cell = mainKey(key.main.name, false);
  if (key.main.kind === "datetime") return `strftime(to_timestamp(${cell}), '%Y-%m-%d')`;
  return key.main.spelling.as === "string" ? cell : `regexp_replace(${cell}::VARCHAR, '\\.0$', '')`;
};

/** Warnings about a lookup's repeated keys, and about the rows that find none. */
export async function lookupDoubts(file: FileReader, { keys, repeats, matched }: KeyChoice): Promise<string[]> {
  const { db, table } = file;
  const warnings: string[] = [];
  if (repeats > 0) {
    const spelled = keys.map(({ side }) => `min(${cellOf(table, side)})`);
    const differing = await db.column<string>(
      `SELECT concat_ws(', ', ${spelled.join(", ")}) FROM (SELECT DISTINCT * FROM ${table.name})
       WHERE ${keys.map(({ sql }) => `${sql} NOT NULL`).join(" AND ")} GROUP BY ${keys.map(({ sql }) => sql).join(", ")} HAVING count(*) > 1 ORDER BY 1`,
    );
    if (differing.length > 0)
      warnings.push(
        `${table.file} has rows that differ for the same ${listed(keys.map(({ side }) => side))}: ${listed(differing, 5)}. The first of each is used.`,
      );
  }
  if (matched.train === 1 && matched.test === 1) return warnings;

  const { side, matches } = matchSql(file, keys);
  const isFilled = keys.map(({ main }) => `${mainKey(main.name, false)} NOT NULL`).join(" AND ");
  const unmatched = (name: string) =>
    `SELECT count(*), min(concat_ws(', ', ${keys.map(shown).join(", ")})) FROM ${name} main WHERE ${isFilled} AND NOT ${matches}`;
  const [counts = [], examples = []] = await db.columns(`${side} ${unmatched("train")} UNION ALL ${unmatched("test")}`);
  const example = examples.find((each) => typeof each === "string");
  if (example !== undefined) {
    warnings.push(
      `${counts[0]} training rows and ${counts[1]} test rows have a ${listed(keys.map(({ main }) => main.name))} that ${table.file} lacks (such as ${listed([example])}). Its columns count as missing for them.`,
    );
  }
  return warnings;
}
