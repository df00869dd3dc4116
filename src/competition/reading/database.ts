import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import { chunks } from "../../run/lists.js";

export const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;
export const identifier = (name: string): string => `"${name.replaceAll('"', '""')}"`;
/** DuckDB reads a path as a glob. */
export const pathLiteral = (path: string): string => literal(path.replace(/[[*?]/g, "[$&]"));

export type Cell = string | number | null;

/** An in-memory DuckDB that holds one competition's tables. */
export class Database {
  private constructor(
    private readonly instance: DuckDBInstance,
    private readonly connection: DuckDBConnection,
  ) {}

  static async open(): Promise<Database> {
    const instance = await DuckDBInstance.create(":memory:", {
      autoinstall_known_extensions: "false",
      temp_directory: join(tmpdir(), `foldwise-${randomUUID()}`),
    });
    const connection = await instance.connect();
    await connection.run("SET TimeZone = 'UTC'");
    return new Database(instance, connection);
  }

  async run(sql: string): Promise<void> {
    await this.connection.run(sql);
  }

  async columns<T extends Cell = Cell>(sql: string): Promise<T[][]> {
    const reader = await this.connection.runAndReadAll(sql);
    const found = reader.getColumnsJS() as (Cell | bigint)[][];
    return reader.columnNames().map((_, index) => (found[index] ?? []).map(plain) as T[]);
  }

  async column<T extends Cell = Cell>(sql: string): Promise<T[]> {
    return (await this.columns<T>(sql))[0] ?? [];
  }

  /** One row of aggregates per item, computed many items to a scan. */
  async aggregate<Item, Row extends Record<string, Cell>>(
    from: string,
    items: readonly Item[],
    expressions: (item: Item) => Record<keyof Row, string>,
  ): Promise<Row[]> {
    const rows: Row[] = [];
    for (const batch of chunks(items.map(expressions), 100)) {
      const values = (await this.columns(`SELECT ${batch.flatMap(Object.values).join(", ")} FROM ${from}`)).flat();
      for (const names of batch.map(Object.keys)) {
        rows.push(Object.fromEntries(names.map((name) => [name, values.shift()])) as Row);
      }
    }
    return rows;
  }

  close(): void {
    this.connection.closeSync();
    this.instance.closeSync();
  }
}

const plain = (value: Cell | bigint): Cell => (typeof value === "bigint" ? Number(value) : value);
