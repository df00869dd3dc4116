import { stringify } from "csv-stringify/sync";
import { range } from "es-toolkit/math";
import type { Competition, Overrides } from "../../src/competition/competition.js";
import type { Cell } from "../../src/competition/reading/database.js";
import { withCompetition } from "../../src/pipeline/load.js";
import { dice } from "./competitions.js";
import { scratchFolder } from "./folders.js";

type Table = Record<string, Cell[]>;

/** A competition with the typed tables that the models would be given. */
export function typed(
  files: Record<string, string | Uint8Array>,
  overrides: Overrides = {},
): Promise<Competition & Record<"train" | "test" | "labels", Table>> {
  return withCompetition(scratchFolder(files), overrides, async (competition, db) => {
    const read = async (table: string): Promise<Table> => {
      const [names, columns] = [
        await db.column<string>(`SELECT column_name FROM (DESCRIBE ${table})`),
        await db.columns(`FROM ${table}`),
      ];
      return Object.fromEntries(names.map((name, index) => [name, columns[index] ?? []]));
    };
    return { ...competition, train: await read("train"), test: await read("test"), labels: await read("labels") };
  });
}

type Columns = Record<string, (row: number) => string | number>;

/** Train and test, with an id, a column of noise and a target `y` beside the given columns. Test has a third as many rows. */
export function pair(columns: Columns, inTest: Columns = {}, { separator = ",", rows = 60 } = {}) {
  const random = dice();
  const train: Columns = {
    id: (row) => row + 1,
    noise: () => random.whole(1e6),
    y: () => random.whole(1000),
    ...columns,
  };
  const { y: _, ...shared } = train;
  const saved = (cells: Columns, first: number, count: number) =>
    stringify(
      [Object.keys(cells), ...range(count).map((row) => Object.values(cells).map((cell) => cell(first + row)))],
      { delimiter: separator },
    );
  return { "train.csv": saved(train, 0, rows), "test.csv": saved({ ...shared, ...inTest }, rows, rows / 3) };
}
