import { at } from "../../core/lists.js";
import { isTyped, type TypedColumn } from "../columns.js";
import { stemOf } from "../files.js";
import { identifier } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import { AS_WRITTEN } from "../reading/levels.js";
import { type Join, lookupName, looseKey, mainKey } from "./join.js";
import type { KeyChoice } from "./keys.js";
import { keyName, writeParts } from "./log-parts.js";
import { cellIn, logSql, partsSql } from "./log-sql.js";
import { cutoffColumn, lagOf, momentOf, timingDoubts } from "./log-timing.js";
import { chooseValues, type Field, seemsId } from "./log-values.js";
import { DAY, type Proposal, propose, windowsFor } from "./measures.js";
import { ownKeys } from "./references.js";
import type { JoinRequest } from "./side-tables.js";
import { type Sides, Unused } from "./sides.js";

/** A log whose rows are in its lookup, and of which it is yet to be settled which of them count. */
export interface WrittenLog {
  leaf: FileReader;
  /** The tables that it is made of. */
  files: FileReader[];
  /** The main table's column before which its events count, and the share of them that do. */
  timing: { column: TypedColumn; earlier: number } | undefined;
  finish(isCut: boolean): Promise<{ join: Omit<Join, "columns">; proposals: Proposal[] }>;
}

/** Writes the lookup of `leaf`, whose rows reach the main table by the keys of `keyed`: itself, or a table that it refers to. */
export async function writeLog(
  request: JoinRequest,
  sides: Sides,
  { leaf, keyed, choice }: { leaf: FileReader; keyed: FileReader; choice: KeyChoice },
  index: number,
): Promise<WrittenLog> {
  const { db, validation, warn } = request;
  const { keys, matched } = choice;
  // A table of the entities themselves is the same for all of a key's events.
  const links = sides.linksFrom(leaf).filter((link, _, all) => !isOfMain(link, all));
  function isOfMain({ child, column }: (typeof sides.references)[number], all: typeof sides.references): boolean {
    const above = all.find(({ parent }) => parent === child);
    return (
      (child === keyed && keys.some(({ side }) => side === column)) || (above !== undefined && isOfMain(above, all))
    );
  }
  const files = [leaf, ...links.map(({ parent }) => parent)];
  if (!files.includes(keyed)) throw new Unused(`it is joined through ${keyed.table.file}, which holds a target`);
  const parts = await writeParts(sides, leaf, links, keyed, keys);
  const serials = await ownKeys(leaf);
  const fields = parts.flatMap(({ columns }, part) =>
    columns
      .filter(isTyped)
      .filter(({ kind }) => kind !== "id")
      .map((column): Field => {
        const file = at(files, part);
        const isLink = sides.references.some((each) => each.child === file && each.column === column.name);
        const isId =
          isLink ||
          seemsId(file, column) ||
          (file === leaf && serials[0] === column.name && leaf.table.header[0] === column.name);
        return {
          file,
          column,
          isId,
          label: `${stemOf(file.table.file)}.${column.name}`,
          sql: cellIn(part, column.name),
        };
      }),
  );
  const from = partsSql(parts);
  const cutoff = cutoffColumn(request, sides, leaf);
  const moment = cutoff && (await momentOf(fields, cutoff, sides.statedOf(leaf)?.time, from));
  const giveaway = sides.giveawayIn(leaf);
  if (giveaway && !(moment && validation.time))
    throw new Unused(
      `it holds "${giveaway}", which could give labels away. If its rows are more training data, pass it as --extra-train`,
    );
  timingDoubts(request, leaf, cutoff, moment).forEach(warn);

  const keyCells = keys.map(({ isLoose }, place) =>
    (isLoose ? looseKey : String)(cellIn(files.indexOf(keyed), keyName(place))),
  );
  // An event that is known only by its day may have come at the end of it.
  const delay = moment?.areDays ? DAY - 1 : 0;
  const momentSql = moment && `${moment.sql} + ${delay}`;
  const measurable = fields.filter(({ sql }) => sql !== moment?.sql);
  const values = await chooseValues(db, measurable, {
    from,
    rows: leaf.table.rows,
    keys: keyCells,
    order: momentSql ?? "part0.rowid",
  });
  const log = { parts, keys: keyCells, moment: momentSql, values: values.map(({ sql }) => sql) };
  await db.run(logSql(log, index));

  const lookup = lookupName(index);
  const ours = keys.map(({ main, isLoose }, place) => `${mainKey(main.name, isLoose)} AS key${place}`).join(", ");
  const keyNames = keys.map((_, place) => `key${place}`).join(", ");
  const lag = cutoff && moment ? await lagOf(request, cutoff, { index, delay }, giveaway) : 0;
  const [earlier = 0] =
    cutoff && moment
      ? await db.numbers(
          `SELECT avg((moment < latest)::INT) FROM ${lookup} JOIN (SELECT ${ours}, max(${identifier(cutoff.name)}) AS latest FROM train main GROUP BY ALL) USING (${keyNames})`,
        )
      : [];

  const finish: WrittenLog["finish"] = async (isCut) => {
    const asOf = isCut && cutoff && moment ? { column: cutoff.name, lag } : undefined;
    if (moment && !asOf) await db.run(`UPDATE ${lookup} SET moment = 0`);
    const [span = 0, eventsAKey = 1] = await db.numbers(
      `SELECT max(moment) - min(moment), count(*) / count(DISTINCT hash(${keyNames})) FROM ${lookup}`,
    );
    const isDate = cutoff?.kind === "datetime";
    const windows = asOf && windowsFor(span, eventsAKey, isDate);
    const proposals = propose(stemOf(leaf.table.file), values, windows, isDate ? "days" : "steps");
    const [usual = 0] = asOf
      ? await db.numbers(
          `SELECT greatest(0, max(${identifier(asOf.column)}) - ${lag} - (SELECT max(moment) FROM ${lookup})) FROM (FROM train UNION ALL FROM test)`,
        )
      : [];
    const join = {
      file: leaf.table.file,
      kind: "one-to-many" as const,
      keys: keys.map(({ main }) => main.name),
      sideKeys: keys.map(({ side }) => side),
      looseKeys: keys.filter(({ isLoose }) => isLoose).map(({ main }) => main.name),
      asOf,
      matched: matched.train,
      log: {
        ...log,
        moment: asOf && momentSql,
        measures: proposals.map(({ stat, value, level, window }) => ({ stat, value, level, window })),
        delay,
        unit: isDate ? DAY : 1,
        patience: usual + Math.max((windows?.[0]?.length ?? 0) / 4, (10 * span) / leaf.table.rows, isDate ? DAY : 1),
      },
    };
    return { join, proposals };
  };
  return { leaf, files, timing: cutoff && moment && { column: cutoff, earlier }, finish };
}

export const columnOf = ({ isCategory, idea }: Proposal, name: string, from: string): TypedColumn => ({
  name,
  from,
  idea,
  ...(isCategory
    ? { kind: "category", spelling: AS_WRITTEN }
    : { kind: "number", spelling: { as: "number", style: "plain" } }),
});
