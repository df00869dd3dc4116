import { FoldwiseError } from "../../core/errors.js";
import { at, sortBy } from "../../core/lists.js";
import type { TypedColumn } from "../columns.js";
import { requireColumn } from "../detection/roles.js";
import { isKey } from "../detection/validation.js";
import type { FileReader } from "../reading/file-reader.js";
import { matchName } from "../reading/names.js";
import { withColumns } from "../reading/text-table.js";
import { findKeys, type KeyChoice, keyOf, measureKeys } from "./keys.js";
import { foreignColumn, foreignNames, matchByValues } from "./references.js";
import type { JoinRequest } from "./side-tables.js";
import type { pairsOf, Sides } from "./sides.js";

/** The keys that the user gave. */
export async function statedKeys(
  { db, columns }: JoinRequest,
  file: FileReader,
  pairs: ReturnType<typeof pairsOf>,
): Promise<KeyChoice> {
  const keys = [];
  const names = columns.map(({ name }) => name);
  for (const [ours, theirs] of pairs) {
    const main = columns.find(({ name }) => name === matchName(ours, names));
    if (!main)
      throw new FoldwiseError("COLUMN_NOT_FOUND", {
        problem: `"${ours}" is not a column of both train and test, so ${file.table.file} cannot be joined on it.`,
        remedy: 'Correct "joins".',
      });
    keys.push(await keyOf(main, requireColumn(theirs, file.table, "joins.on"), file));
  }
  return measureKeys(db, file, keys);
}

/** The main table's columns that could be keys, the finest first. */
function candidatesOf({ columns, profiles }: JoinRequest): TypedColumn[] {
  const usable = profiles.filter((column) => isKey(column) || column.kind === "datetime" || column.kind === "id");
  return sortBy(usable, ({ distinct }) => -distinct).flatMap(
    ({ name }) => columns.find((column) => column.name === name) ?? [],
  );
}

export async function keysByName(request: JoinRequest, sides: Sides, file: FileReader): Promise<KeyChoice | undefined> {
  const { db, main, rows } = request;
  const sideNameOf = ({ name, kind }: TypedColumn) => {
    const named =
      foreignColumn(main, name, file) ??
      file.table.header.find((side) => foreignNames(file, side).some((each) => matchName(name, [each])));
    const same = matchName(name, file.table.header);
    // In a database every table has an id of its own.
    const isOwnId = kind === "id" && /^id$/i.test(name) && (rows.test === 0 || sides.keysOf(file).includes(same ?? ""));
    return foreignColumn(main, name, file) ?? (isOwnId ? undefined : same) ?? named;
  };
  const pairs = candidatesOf(request).flatMap((column) => {
    const side = sideNameOf(column);
    return side === undefined ? [] : { main: column, side };
  });
  return findKeys(db, file, pairs);
}

export async function keysByValues(
  request: JoinRequest,
  sides: Sides,
  file: FileReader,
): Promise<KeyChoice | undefined> {
  const candidates = candidatesOf(request).filter(({ from }) => from === undefined);
  const taken = sides.references.flatMap(({ child, column }) => (child === file ? column : []));
  const free = file.seenAs(
    withColumns(
      file.table,
      file.table.header.filter((name) => !taken.includes(name)),
    ),
  );
  const found = await matchByValues(
    request.main,
    candidates.map(({ name }) => name),
    free,
  );
  if (!found) return undefined;
  const main = at(
    candidates.filter(({ name }) => name === found.ours),
    0,
  );
  return measureKeys(request.db, file, [await keyOf(main, found.theirs, file)]);
}
