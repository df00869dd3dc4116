import { FoldwiseError } from "../../core/errors.js";
import { listed } from "../../core/lists.js";
import type { TypedColumn } from "../columns.js";
import type { Validation } from "../detection/validation.js";
import { type CompetitionFiles, stemOf } from "../files.js";
import type { ColumnProfile } from "../profile.js";
import { type Database, identifier } from "../reading/database.js";
import type { FileReader } from "../reading/file-reader.js";
import type { TaskSettings } from "../task-settings.js";
import { keysByName, keysByValues, statedKeys } from "./direct-keys.js";
import type { Join } from "./join.js";
import { joinSql } from "./join-sql.js";
import type { KeyChoice } from "./keys.js";
import { columnOf, type WrittenLog, writeLog } from "./log-join.js";
import { holdsLaterEvents, joinLookup } from "./lookup-join.js";
import { pairsOf, Sides, Unused } from "./sides.js";

export interface JoinRequest {
  db: Database;
  files: CompetitionFiles;
  settings: TaskSettings;
  /** The main table's own text. */
  main: FileReader;
  rows: { train: number; test: number };
  columns: readonly TypedColumn[];
  profiles: readonly ColumnProfile[];
  /** Targets and outcomes. */
  hidden: readonly string[];
  validation: Validation;
  /** The column that says when a row happened, and whether that is beyond doubt. */
  rowDate: string | undefined;
  isDateSure: boolean;
  /** Profiles some columns that a lookup has added, by which further tables may be joined. */
  profile(columns: readonly TypedColumn[]): Promise<readonly ColumnProfile[]>;
  warn: (message: string) => void;
}

export interface Joined {
  joins: Join[];
  columns: TypedColumn[];
  /** The columns' present names, by those that an earlier release gave them. */
  formerNames: Map<string, string>;
  /** Whether the events showed the rows' date to be only their beginning, such as the day of signing up. */
  isDateStart: boolean;
}

/** A log's key with fewer values, such as a country, may well be a column that two tables merely share. */
const FEWEST_KEYS = 20;
const MOST_DEPTH = 3;
const LEAST_EARLIER = 0.02;

/** Grows the tree of joins outward from the main table. Lookups are applied as they are found, and logs at the end. */
class Planner {
  private readonly joined: Joined = { joins: [], columns: [], formerNames: new Map(), isDateStart: false };
  private readonly taken: Set<string>;
  private readonly used = new Set<FileReader>();
  private readonly refused = new Map<FileReader, string>();
  private readonly logs: { leaf: FileReader; keyed: FileReader; choice: KeyChoice; depth: number }[] = [];
  /** What names have given so far, until a lookup adds columns. */
  private readonly named = new Map<FileReader, KeyChoice | undefined>();

  constructor(
    private request: JoinRequest,
    private readonly sides: Sides,
  ) {
    this.taken = new Set(request.main.table.header.map((name) => name.toLowerCase()));
  }

  private get open(): FileReader[] {
    const reached = this.logs.flatMap(({ leaf }) => this.sides.linksFrom(leaf).map(({ parent }) => parent));
    return this.sides.files.filter(
      (file) => !this.used.has(file) && !this.refused.has(file) && !reached.includes(file),
    );
  }

  async plan(): Promise<Joined> {
    const { sides } = this;
    for (const file of sides.files) {
      const { on, to } = sides.statedOf(file) ?? {};
      if (on && to === undefined) await this.attach(file, await statedKeys(this.request, file, pairsOf(on)));
    }
    const isFree = (file: FileReader) =>
      !this.used.has(file) && !this.refused.has(file) && sides.statedOf(file)?.to === undefined;
    // The surest ties first, since each can bring further tables within reach.
    for (let before = -1; before < this.used.size; ) {
      before = this.used.size;
      for (const file of sides.files.filter(isFree)) await this.attachByName(file, true);
      this.addChildren();
      for (const file of this.used.size > before ? [] : this.open) await this.attachByValues(file);
      for (const file of this.used.size > before ? [] : this.open) await this.attachByName(file, false);
    }
    await this.applyLogs();
    for (const file of sides.files.filter((each) => !this.used.has(each))) {
      sides.forget(file);
      const why =
        this.refused.get(file) ??
        'it shares no key with train. If it has one under another name, say so under "joins" in config.yaml';
      this.request.warn(`${file.table.file} is not used: ${why}.`);
    }
    return this.joined;
  }

  private async attachByName(file: FileReader, mustBeSure: boolean): Promise<void> {
    if (!this.named.get(file)) this.named.set(file, await keysByName(this.request, this.sides, file));
    const choice = this.named.get(file);
    if (!choice) return;
    const { keys, isUnique, matched } = choice;
    const isFine = keys.some(
      ({ main }) =>
        main.kind !== "datetime" &&
        this.request.profiles.some(({ name, distinct }) => name === main.name && distinct >= FEWEST_KEYS),
    );
    if (!mustBeSure || isFine || (isUnique && matched.train >= 0.5)) await this.attach(file, choice);
  }

  private async attachByValues(file: FileReader): Promise<void> {
    const choice = await keysByValues(this.request, this.sides, file);
    if (!choice) return;
    await this.attach(file, choice);
    for (const { main, side } of this.used.has(file) ? choice.keys : [])
      this.warnOfValues(`"${side}" of ${file.table.file}`, `"${main.name}"`);
  }

  private warnOfValues(one: string, other: string): void {
    this.request.warn(
      `${one} is joined to ${other} because they hold the same values. If that is chance, correct it under "joins" in config.yaml.`,
    );
  }

  /** Runs a step that may find its table unfit, which is then left out with the reason. */
  private async tentatively(file: FileReader, step: () => Promise<void>): Promise<void> {
    const since = this.request.db.mark();
    try {
      await step();
    } catch (error) {
      if (!(error instanceof Unused || (error instanceof FoldwiseError && !this.sides.statedOf(file)))) throw error;
      since()();
      this.used.delete(file);
      this.refused.set(file, error instanceof FoldwiseError ? error.problem.replace(/\.$/, "") : error.message);
    }
  }

  private attach(file: FileReader, choice: KeyChoice): Promise<void> {
    const { request, sides, joined } = this;
    return this.tentatively(file, async () => {
      for (const { main } of sides.pathsOf(file).length > 1
        ? choice.keys.filter((key) => key.main.kind === "id")
        : []) {
        const [shared = 0] = await request.db.numbers(
          `SELECT count(*) FROM train JOIN test USING (${identifier(main.name)})`,
        );
        if (shared > 0)
          throw new Unused(
            `train and test use the same values of "${main.name}", so its two halves cannot be told apart. Give each row an id of its own`,
          );
      }
      if (choice.matched.test < choice.matched.train / 10 && !sides.giveawayIn(file))
        throw new Unused("it covers the training rows but not the test rows");
      this.used.add(file);
      if (!choice.isUnique || (await holdsLaterEvents(request, sides, file, choice))) {
        this.logs.push({ leaf: file, keyed: file, choice, depth: 1 });
        return;
      }
      const { join, added } = await joinLookup(request, sides, file, choice, joined.joins.length);
      const columns = await this.apply(join, added);
      if (this.open.length === 0) return;
      this.request = {
        ...request,
        columns: [...request.columns, ...columns],
        profiles: [...request.profiles, ...(await request.profile(columns))],
      };
    });
  }

  /** The tables whose rows belong to those of a log, as items do to orders. */
  private addChildren(): void {
    for (const { leaf, keyed, choice, depth } of this.logs) {
      const children = this.sides.references.filter(({ parent }) => parent === leaf && depth < MOST_DEPTH);
      for (const { child } of children) {
        if (this.used.has(child) || this.refused.has(child)) continue;
        this.used.add(child);
        this.logs.push({ leaf: child, keyed, choice, depth: depth + 1 });
      }
    }
  }

  private async apply(join: Omit<Join, "columns">, added: readonly TypedColumn[]): Promise<TypedColumn[]> {
    const { joins, columns } = this.joined;
    const named = added.map((column) => {
      let { name } = column;
      while (this.taken.has(name.toLowerCase())) name = `${stemOf(join.file)}.${name}`;
      this.taken.add(name.toLowerCase());
      return { ...column, name };
    });
    const whole = { ...join, columns: named.map(({ name }) => name) };
    for (const table of ["train", "test"]) await this.request.db.run(joinSql(table, whole, joins.length));
    joins.push(whole);
    columns.push(...named);
    return named;
  }

  private async applyLogs(): Promise<void> {
    const { request, sides, joined } = this;
    const written: WrittenLog[] = [];
    for (const log of this.logs)
      await this.tentatively(
        log.leaf,
        async () => void written.push(await writeLog(request, sides, log, joined.joins.length + written.length)),
      );
    for (const file of written.flatMap(({ files }) => files)) this.used.add(file);
    for (const { child, column, parent, key, isByValues } of sides.references) {
      if (isByValues && written.some(({ files }) => files.includes(child) && files.includes(parent)))
        this.warnOfValues(`"${column}" of ${child.table.file}`, `"${key}" of ${parent.table.file}`);
    }
    // A large log's text takes more memory than all that is made of it.
    for (const file of this.used) await request.db.run(`DROP TABLE ${file.table.name}`);

    const unstated = written.filter(({ leaf, timing }) => timing && sides.statedOf(leaf)?.before === undefined);
    const areAllLater = unstated.length > 0 && unstated.every(({ timing }) => (timing?.earlier ?? 0) < LEAST_EARLIER);
    joined.isDateStart = areAllLater && !request.isDateSure;
    const names = listed(unstated.map(({ leaf }) => leaf.table.file));
    if (joined.isDateStart)
      request.warn(
        `Nearly all events in ${names} come after the rows' "${request.rowDate}", so that is taken as a beginning, and they all count. If the prediction is made on that date, they are a leak: pass --validation "time:${request.rowDate}".`,
      );
    else if (areAllLater)
      request.warn(
        `Hardly any event in ${names} comes before its row's "${request.rowDate}", and only those count. To count them all, set "before: false" under "joins".`,
      );
    for (const log of written) {
      const countsAll = joined.isDateStart && unstated.includes(log) && !sides.giveawayIn(log.leaf);
      const { join, proposals } = await log.finish(!countsAll);
      const columns = await this.apply(
        join,
        proposals.map((each) => columnOf(each, each.name, join.file)),
      );
      for (const [place, { formerName }] of proposals.entries())
        if (formerName) joined.formerNames.set(formerName, columns[place]?.name ?? "");
    }
  }
}

/** Adds to `train` and `test` the columns of each side table that can be joined, and warns of each that cannot. */
export async function joinSideTables(request: JoinRequest): Promise<Joined> {
  const { db, files, settings, hidden, warn } = request;
  return new Planner(request, await Sides.open(db, files, settings, hidden, warn)).plan();
}
