import { basename } from "node:path";
import { at } from "../../core/lists.js";
import { isTyped, type TypedColumn } from "../columns.js";
import type { FileReader } from "../reading/file-reader.js";
import { AS_WRITTEN } from "../reading/levels.js";
import { cellOf } from "../reading/text-table.js";
import { oddCells, readingsOf, typedRows, withGaps } from "../reading/typed-rows.js";
import { looseKey } from "./join.js";
import type { Key } from "./keys.js";
import type { Part } from "./log.js";
import { cellIn, partName, partsSql } from "./log-sql.js";
import type { Reference } from "./references.js";
import type { Sides } from "./sides.js";

export const linkName = (column: string): string => `foldwise_link ${column}`;
export const linkedColumn = (name: string): string => name.replace(linkName(""), "");
export const keyName = (place: number): string => `foldwise_key${place}`;

const linkColumn = (source: string): TypedColumn => ({
  name: linkName(source),
  source,
  kind: "id",
  spelling: { ...AS_WRITTEN, trimsWholes: true },
});

/** Makes the typed table of one of a log's parts. */
export async function writePart(
  file: FileReader,
  { columns }: Pick<Part, "columns">,
  index: number,
  warn: (message: string) => void,
): Promise<void> {
  const readings = await readingsOf(file, columns.filter(isTyped));
  await file.db.run(`CREATE OR REPLACE TABLE ${partName(index)} AS ${typedRows(file, readings)}`);
  (await oddCells(file, await withGaps(file.db, partName(index), readings))).forEach(warn);
}

/** 007 finds 7, and a1 finds A1, unless that adds no match or the parent has both. */
async function needsLoosening({ child, column, parent, key }: Reference): Promise<boolean> {
  const values = ({ table }: FileReader, name: string) =>
    `(SELECT DISTINCT ${cellOf(table, name)} AS cell FROM ${table.name})`;
  const [strangers = 0] = await child.db.numbers(
    `SELECT count(cell) FROM ${values(child, column)} ANTI JOIN ${values(parent, key)} USING (cell)`,
  );
  if (strangers === 0) return false;
  const [merged] = await child.db.numbers(
    `SELECT count(cell) - count(DISTINCT ${looseKey("cell")}) FROM ${values(parent, key)}`,
  );
  return merged === 0;
}

/** Types the tables of a log: its own, and those that `links` lead to. `keyed` is the one that has the main table's `keys`. */
export async function writeParts(
  sides: Sides,
  leaf: FileReader,
  links: readonly Reference[],
  keyed: FileReader,
  keys: readonly Key[],
): Promise<Part[]> {
  const files = [leaf, ...links.map(({ parent }) => parent)];
  const parts: Part[] = [];
  for (const [index, file] of files.entries()) {
    const own = links[index - 1];
    const linking = new Set([
      ...links.flatMap(({ child, column }) => (child === file ? column : [])),
      ...(own ? [own.key] : []),
    ]);
    const rooted = file === keyed ? keys : [];
    const columns = [
      ...rooted.map(
        ({ main, side }, place): TypedColumn => ({
          name: keyName(place),
          source: side,
          kind: "id",
          spelling: main.spelling,
        }),
      ),
      ...[...linking].map(linkColumn),
      ...(await sides.columnsOf(file)).filter(
        ({ name, kind }) =>
          kind !== "text" &&
          !rooted.some(({ side, main }) => side === name && main.kind !== "datetime") &&
          !sides.keysOf(file).includes(name),
      ),
    ];
    const link = own && {
      part: files.indexOf(own.child),
      column: linkName(own.column),
      key: linkName(own.key),
      isLoose: await needsLoosening(own),
      matched: 0,
    };
    parts.push({ file: file.table.file, files: sides.pathsOf(file).map((path) => basename(path)), columns, link });
    await writePart(file, { columns }, index, sides.warn);
  }
  const found = parts.flatMap(({ link }, index) => (link ? `avg((${cellIn(index, link.key)} NOT NULL)::INT)` : []));
  const shares = found.length > 0 ? await leaf.db.numbers(`SELECT ${found.join(", ")} ${partsSql(parts)}`) : [];
  return parts.map((part, index) =>
    part.link ? { ...part, link: { ...part.link, matched: at(shares, index - 1) } } : part,
  );
}
