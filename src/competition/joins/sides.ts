import { basename, resolve } from "node:path";
import { uniqBy } from "es-toolkit/array";
import { FoldwiseError } from "../../core/errors.js";
import { at, sortBy } from "../../core/lists.js";
import { isTyped, type TypedColumn } from "../columns.js";
import { requireColumn } from "../detection/roles.js";
import type { CompetitionFiles } from "../files.js";
import type { Database } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import { matchName } from "../reading/names.js";
import { openTable } from "../reading/open-table.js";
import type { TaskSettings } from "../task-settings.js";
import { typeColumns } from "../typing/column-types.js";
import { isSequel, isUnique, ownKeys, type Reference, referenceByName, referenceByValues } from "./references.js";

export type Stated = NonNullable<TaskSettings["joins"]>[number];

interface Side {
  paths: string[];
  stated: Stated | undefined;
  /** The columns that could be the key of its rows. */
  keys: string[];
  /** Takes its reading out of what an export repeats. */
  forget(): void;
  columns?: TypedColumn[];
}

const MOST_LINKS = 3;

/** The pairs of columns that `on` names, those of the table that is joined to first. */
export const pairsOf = (on: NonNullable<Stated["on"]>): (readonly [string, string])[] =>
  Array.isArray(on) ? on.map((name) => [name, name] as const) : Object.entries(on);

/** The tables beside the main one, and how they refer to each other. */
export class Sides {
  readonly references: Reference[] = [];
  private readonly sides = new Map<FileReader, Side>();

  private constructor(
    private readonly settings: TaskSettings,
    private readonly hidden: readonly string[],
    readonly warn: (message: string) => void,
  ) {}

  /** `hidden` holds the targets and the outcomes. */
  static async open(
    db: Database,
    files: CompetitionFiles,
    settings: TaskSettings,
    hidden: readonly string[],
    warn: (message: string) => void,
  ): Promise<Sides> {
    const opened = new Sides(settings, hidden, warn);
    const wanted =
      settings.joins?.map((stated) => ({ paths: [resolve(files.folder, stated.file)], stated })) ??
      files.others.map((paths) => ({ paths, stated: undefined }));
    for (const [position, { paths, stated }] of wanted.entries()) {
      const since = db.mark();
      try {
        const file = await openTable(db, `side_${position}`, paths, {
          encoding: settings.encoding,
          sheet: settings.sheet,
          warn,
        });
        opened.sides.set(file, { paths, stated, keys: wanted.length > 1 ? await ownKeys(file) : [], forget: since() });
      } catch (error) {
        // A stray file in the folder must not stop a run; one that the user asked for must.
        if (!(error instanceof FoldwiseError) || stated) throw error;
        since()();
        warn(`${basename(at(paths, 0))} is not used: ${error.problem}`);
      }
    }
    await opened.findReferences();
    return opened;
  }

  get files(): FileReader[] {
    return [...this.sides.keys()];
  }

  private sideOf(file: FileReader): Side {
    return this.sides.get(file) as Side;
  }

  pathsOf = (file: FileReader): string[] => this.sideOf(file).paths;
  statedOf = (file: FileReader): Stated | undefined => this.sideOf(file).stated;
  forget = (file: FileReader): void => this.sideOf(file).forget();

  /** Those of its columns that other tables refer to. */
  keysOf = (file: FileReader): string[] => this.references.flatMap(({ parent, key }) => (parent === file ? key : []));

  giveawayIn = (file: FileReader): string | undefined => this.hidden.find((name) => matchName(name, file.table.header));

  async columnsOf(file: FileReader): Promise<TypedColumn[]> {
    const request = {
      train: file,
      test: undefined,
      isSide: true,
      id: undefined,
      excluded: new Map(),
      dateOrder: this.settings.dateOrder,
      warn: this.warn,
    };
    const side = this.sideOf(file);
    side.columns ??= (await typeColumns(request)).filter(isTyped);
    return side.columns;
  }

  /** The references by which a table's rows can look others up, and those others in turn. */
  linksFrom(leaf: FileReader): Reference[] {
    let links: Reference[] = [];
    for (let depth = 0; depth < MOST_LINKS; depth++) {
      const reached = [leaf, ...links.map(({ parent }) => parent)];
      const further = this.references.filter(
        ({ child, parent }) => reached.includes(child) && !reached.includes(parent) && !this.giveawayIn(parent),
      );
      links = uniqBy([...links, ...further], ({ parent }) => parent);
    }
    return links;
  }

  private async statedReference(file: FileReader, { to = "", on }: Stated): Promise<Reference | undefined> {
    const other = this.files.find((each) => each !== file && this.statedOf(each)?.file === to);
    const unfit = (problem: string) => new FoldwiseError("SETTING_INVALID", { problem, remedy: 'Correct "joins".' });
    if (!other) throw unfit(`${file.table.file} is to be joined to ${to}, which is no other file of "joins".`);
    const [pair, more] = on ? pairsOf(on) : [];
    if (!pair) return undefined;
    const [theirs, ours] = [
      requireColumn(pair[0], other.table, "joins.on"),
      requireColumn(pair[1], file.table, "joins.on"),
    ];
    if (!more && (await isUnique(file, ours)) && !(await isSequel(file, other, theirs)))
      return { child: other, column: theirs, parent: file, key: ours, isByValues: false };
    if (!more && (await isUnique(other, theirs)))
      return { child: file, column: ours, parent: other, key: theirs, isByValues: false };
    throw unfit(
      `${file.table.file} and ${to} can be joined only on one column, which is different in every row of one of them.`,
    );
  }

  private async findReferences(): Promise<void> {
    const { references } = this;
    for (const [file, { stated }] of this.sides) {
      const given = stated?.to === undefined ? undefined : await this.statedReference(file, stated);
      if (given) references.push(given);
    }
    const areLinked = (one: FileReader, other: FileReader) =>
      references.some(({ child, parent }) => [child, parent].includes(one) && [child, parent].includes(other));
    const pairs = sortBy(this.files, ({ table }) => -table.rows).flatMap((child) =>
      this.files.flatMap((parent) => (parent === child ? [] : { child, parent })),
    );
    for (const { child, parent } of pairs) {
      const found = !areLinked(child, parent) && (await referenceByName(child, parent, this.sideOf(parent).keys));
      if (found) references.push(found);
    }
    for (const { child, parent } of pairs) {
      const taken = [
        ...this.sideOf(child).keys,
        ...references.flatMap((each) => (each.child === child ? each.column : [])),
      ];
      const isOpen = !areLinked(child, parent) && this.keysOf(parent).length === 0;
      const found = isOpen && (await referenceByValues(child, parent, this.sideOf(parent).keys, taken));
      if (found) references.push(found);
    }
  }
}

/** Why a side table is not used. */
export class Unused extends Error {}
