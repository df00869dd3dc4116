import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import { chunk } from "es-toolkit/array";
import { range } from "es-toolkit/math";
import { atExit } from "../../core/exit.js";

export const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;
export const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;
/** DuckDB reads a path as a glob. */
export const pathLiteral = (path: string): string => literal(path.replace(/[[*?]/g, "[$&]"));

/**
 * The first turns a long IN into a join, which shuffles a large table's rows away from their labels. The others take
 * time in the square of a query's width: minutes, for 5,000 columns, even in a query that has no join to order.
 */
const HARMFUL_OPTIMIZERS = "in_clause,common_subexpressions,join_order";

export type Cell = string | number | null;
/** The SQL of each field of a row of aggregates, given that of a cell. */
export type Expressions<Row> = (cell: string) => Record<keyof Row, string>;

/** One of the user's files, and what makes UTF-8 text of it. */
export interface Input {
  given: string;
  encoding?: string | undefined;
  sheet?: string | undefined;
  /** Of a text file, whose columns the SQL reads by position. */
  layout?: { header: string[]; skip: number; separator: string } | undefined;
}

/** An in-memory DuckDB that holds one competition's tables. */
export class Database {
  /** Every statement that made or changed a table, so that an export can read the files the same way. */
  readonly statements: string[] = [];
  /** Each file that was read, with the user's file that it is or was made from. */
  readonly inputs = new Map<string, Input>();
  private isFirstBusy = false;
  private readonly forget = atExit(() => this.abandon());

  private constructor(
    private readonly instance: DuckDBInstance,
    /** A statement on a small table uses one core, so a second connection lets another run beside it. */
    private readonly connections: readonly [DuckDBConnection, DuckDBConnection],
    /** A folder for temporary files. It does not exist until something is put there, and goes with the database. */
    readonly scratch: string,
  ) {}

  static async open(): Promise<Database> {
    const scratch = join(tmpdir(), `foldwise-${randomUUID()}`);
    const instance = await DuckDBInstance.create(":memory:", {
      autoinstall_known_extensions: "false",
      temp_directory: scratch,
    });
    const db = new Database(instance, [await instance.connect(), await instance.connect()], scratch);
    await db.run("SET GLOBAL TimeZone = 'UTC'");
    await db.run(`SET disabled_optimizers = '${HARMFUL_OPTIMIZERS}'`);
    return db;
  }

  private async lend<T>(use: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    const [first, second] = this.connections;
    if (this.isFirstBusy) return use(second);
    this.isFirstBusy = true;
    return use(first).finally(() => {
      this.isFirstBusy = false;
    });
  }

  async run(sql: string): Promise<void> {
    await this.columns(sql);
    this.statements.push(sql);
  }

  /**
   * Begins a stretch of work. Calling the result ends it, and gives a function that strikes it from `statements` and
   * `inputs`, for a file that proves not to be needed.
   */
  mark(): () => () => void {
    const [first, inputs] = [this.statements.length, new Set(this.inputs.keys())];
    return () => {
      const [statements, paths] = [
        this.statements.slice(first),
        [...this.inputs.keys()].filter((path) => !inputs.has(path)),
      ];
      return () => {
        for (const sql of statements) this.statements.splice(this.statements.lastIndexOf(sql), 1);
        for (const path of paths) this.inputs.delete(path);
      };
    };
  }

  async copyToParquet(select: string, path: string): Promise<void> {
    await this.columns(`COPY (${select}) TO ${literal(path)} (FORMAT parquet)`);
  }

  /** The first row of a query of numbers. */
  async numbers(sql: string): Promise<number[]> {
    return (await this.columns<number>(sql)).flat();
  }

  async columns<T extends Cell = Cell>(sql: string): Promise<T[][]> {
    const reader = await this.lend((connection) => connection.runAndReadAll(sql));
    const found = reader.getColumnsJS() as (Cell | bigint)[][];
    return reader.columnNames().map((_, index) => (found[index] ?? []).map(plain) as T[]);
  }

  async column<T extends Cell = Cell>(sql: string): Promise<T[]> {
    return (await this.columns<T>(sql))[0] ?? [];
  }

  /** One row of aggregates for each of `cells`, computed many to a scan. */
  async aggregate<Row extends Record<string, Cell | Cell[]>>(
    table: string,
    cells: readonly string[],
    expressions: Expressions<Row>,
  ): Promise<Row[]> {
    const rows: Row[] = [];
    for (const batch of chunk(cells.map(expressions), 100)) {
      const values = (await this.columns(`SELECT ${batch.flatMap(Object.values).join(", ")} FROM ${table}`)).flat();
      for (const names of batch.map(Object.keys)) {
        rows.push(Object.fromEntries(names.map((name) => [name, values.shift()])) as Row);
      }
    }
    return rows;
  }

  /** As `aggregate`, for each position of a list. It plans one expression however long the list is. */
  async aggregateList<Row extends Record<string, Cell | Cell[]>>(
    table: string,
    list: string,
    length: number,
    expressions: Expressions<Row>,
  ): Promise<Row[]> {
    if (length === 0) return [];
    const named = Object.entries(expressions("cell"));
    const found = await this.columns(
      `SELECT ${named.map(([, sql]) => sql).join(", ")}
       FROM (SELECT rowid, unnest(list) AS cell, unnest(range(${length})) AS position FROM (SELECT rowid AS rowid, ${list} AS list FROM ${table}))
       GROUP BY position ORDER BY position`,
    );
    return range(length).map(
      (position) => Object.fromEntries(named.map(([name], index) => [name, found[index]?.[position]])) as Row,
    );
  }

  /** A process cannot exit while a statement runs. */
  private abandon(): void {
    for (const connection of this.connections) connection.interrupt();
    rmSync(this.scratch, { recursive: true, force: true });
  }

  close(): void {
    this.forget();
    for (const connection of this.connections) connection.closeSync();
    this.instance.closeSync();
    rmSync(this.scratch, { recursive: true, force: true });
  }
}

/** Awaits two tasks that use the database. It must not be closed under either, so both end before the first fault is thrown. */
export async function together<A, B>(first: Promise<A>, second: Promise<B>): Promise<[A, B]> {
  await Promise.allSettled([first, second]);
  return [await first, await second];
}

const plain = (value: Cell | bigint): Cell => (typeof value === "bigint" ? Number(value) : value);
