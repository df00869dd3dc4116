import { basename } from "node:path";
import { FoldwiseError } from "../core/errors.js";
import { at, listed } from "../core/lists.js";
import { isLabelFile } from "./files.js";
import { looseKey } from "./joins/join.js";
import { FileReader } from "./reading/file-reader.js";
import { findColumn, hasName } from "./reading/names.js";
import { type OpenOptions, openTable } from "./reading/open-table.js";
import { alignedTo, cellOf, storedCells, storeTable, type TextTable, withColumns } from "./reading/text-table.js";

export interface LabelSearch extends OpenOptions {
  /** The folder's other tables. */
  paths: readonly string[];
  /** The names that the user or the sample submission gives the targets. */
  wanted: readonly string[];
  /** Whether a file's name is enough, since train has nothing that could be the target. */
  goesByName: boolean;
}

const unjoinable = (problem: string) =>
  new FoldwiseError("LABELS_UNMATCHED", { problem, remedy: "Give both files one id column, or merge them into one." });

async function joined(
  { db, table: train }: FileReader,
  labels: TextTable,
  warn: OpenOptions["warn"],
): Promise<FileReader> {
  const shared = labels.header.filter((name) => hasName(name, train.header));
  // A row counter that pandas wrote is a key only for want of a better.
  const named = shared.filter((name) => labels.spelledHeader[labels.header.indexOf(name)] !== "");
  const keys = named.length > 0 ? named : shared;
  const own = withColumns(
    labels,
    labels.header.filter((name) => !shared.includes(name)),
  );
  if (keys.length === 0 && labels.rows !== train.rows)
    throw unjoinable(
      `${labels.file} shares no column with ${train.file}, and has ${labels.rows} rows to its ${train.rows}.`,
    );
  if (keys.length === 0)
    warn(`${labels.file} shares no column with ${train.file}, so their rows are matched by position.`);

  const keyOf = (table: TextTable) =>
    keys.length > 0 ? `[${keys.map((key) => looseKey(cellOf(table, key))).join(", ")}]` : "rowid";
  const cells = own.header.map((name, index) => `${cellOf(own, name)} AS label${index}`);
  const side = `(SELECT DISTINCT ${keyOf(labels)} AS label_key, ${cells.join(", ")} FROM ${labels.name})`;
  const [clashes = 0, matches = 0] = await db.numbers(
    `SELECT count(*) - count(DISTINCT label_key), count(*) FILTER (label_key IN (SELECT ${keyOf(train)} FROM ${train.name})) FROM ${side}`,
  );
  if (clashes > 0) throw unjoinable(`${labels.file} gives ${clashes} values of ${listed(keys)} more than one label.`);
  if (matches === 0) throw unjoinable(`No ${listed(keys)} of ${labels.file} is in ${train.file}.`);
  const shape = {
    ...train,
    name: "labelled_text",
    header: [...train.header, ...own.header],
    spelledHeader: [...train.spelledHeader, ...own.spelledHeader],
  };
  const select = storedCells(
    train,
    train.isPacked,
    own.header.map((_, index) => `label${index}`),
  );
  const rows = `(SELECT *, rowid AS place, ${keyOf(train)} AS row_key FROM ${train.name})`;
  return FileReader.open(
    db,
    await storeTable(
      db,
      shape,
      `SELECT ${select} FROM ${rows} LEFT JOIN ${side} ON row_key = label_key ORDER BY place`,
    ),
  );
}

/** `labels`, with its first column under the name of train's first if they hold the same ids and nothing else is shared. */
async function withIdOf({ db, table: train }: FileReader, labels: TextTable): Promise<TextTable> {
  if (labels.header.length < 2 || labels.header.some((name) => hasName(name, train.header))) return labels;
  const [ours, theirs] = [train, labels].map(
    (table) => `SELECT ${looseKey(cellOf(table, at(table.header, 0)))} FROM ${table.name}`,
  );
  const [shared = 0] = await db.numbers(`SELECT count(*) FROM (${ours} INTERSECT ${theirs})`);
  return shared > 0.9 * Math.min(train.rows, labels.rows)
    ? { ...labels, header: labels.header.with(0, at(train.header, 0)) }
    : labels;
}

/** Train with the labels that another file holds for it, as y_train does for X_train, and that file's path. */
export async function withLabelFile(
  train: FileReader,
  search: LabelSearch,
): Promise<{ train: FileReader; path: string } | undefined> {
  const { db } = train;
  const paths = search.paths.filter((path) => !/(?<![a-z])test|Test/.test(basename(path)));
  const ordered = [
    ...paths.filter((path) => isLabelFile(basename(path))),
    ...paths.filter((path) => !isLabelFile(basename(path))),
  ];
  for (const index of ordered.keys()) {
    const [path, since, warnings] = [at(ordered, index), db.mark(), [] as string[]];
    const isNamedSo = search.goesByName && isLabelFile(basename(path));
    const file = await openTable(db, `label_file_${index}`, [path], {
      ...search,
      warn: (message) => warnings.push(message),
    }).catch((error: unknown) => (isNamedSo ? Promise.reject(error) : undefined));
    const table = file && (await withIdOf(train, alignedTo(file.table, train.table)));
    const added =
      table &&
      withColumns(
        table,
        table.header.filter((name) => !hasName(name, train.table.header)),
      );
    if (table && added?.header.length && (isNamedSo || search.wanted.some((name) => findColumn(name, added)))) {
      warnings.forEach(search.warn);
      return { train: await joined(train, table, search.warn), path };
    }
    since()();
  }
  return undefined;
}
