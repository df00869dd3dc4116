import type { Competition, Overrides } from "../../src/competition/competition.js";
import type { Cell } from "../../src/competition/reading/database.js";
import { withCompetition } from "../../src/pipeline/load.js";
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
