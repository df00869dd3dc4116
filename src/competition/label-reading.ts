import { uniq } from "es-toolkit/array";
import { z } from "zod";
import { literal } from "./reading/database.js";
import type { FileReader } from "./reading/file-reader.js";
import { levelKey } from "./reading/levels.js";
import { inUnitsOf, numberSpellingSchema, numberSql } from "./reading/numbers.js";
import { cellOf } from "./reading/text-table.js";
import type { Target } from "./task.js";

const classReading = z.object({
  as: z.literal("class"),
  column: z.string(),
  /** Each spelling that train has, with its class's code or its grade. */
  codes: z.array(z.tuple([z.string(), z.number()])),
});
export type ClassReading = z.infer<typeof classReading>;

/** How train spells a target, by which any other file's labels are read too. */
export const labelReadingSchema = z.discriminatedUnion("as", [
  z.object({ as: z.literal("amount"), column: z.string(), spelling: numberSpellingSchema }),
  classReading,
  z.object({ as: z.literal("one-hot"), flags: z.array(classReading) }),
]);
export type LabelReading = z.infer<typeof labelReadingSchema>;

/** For a run of a release that stored no readings. */
export function assumedReading({ name: column, kind, classes, columns }: Target): LabelReading {
  const flag = (name: string): ClassReading => ({
    as: "class",
    column: name,
    codes: [
      ["0", 0],
      ["1", 1],
    ],
  });
  if (columns) return { as: "one-hot", flags: columns.map(flag) };
  if (kind === "regression") return { as: "amount", column, spelling: { as: "number", style: "point" } };
  return { as: "class", column, codes: classes.map((name, code) => [name, kind === "ordinal" ? Number(name) : code]) };
}

function classSql({ column, codes }: ClassReading, file: FileReader): string {
  const spelled = new Map(codes);
  const keyOf = levelKey([...spelled.keys()]);
  const looseKey = (name: string) => keyOf(name).replace(/^(\d+)\.0$/, "$1");
  const byKey = new Map(codes.map(([name, code]) => [looseKey(name), code]));
  // Another file may spell the classes its own way.
  const cases = uniq([...spelled.keys(), ...file.sample(column)]).flatMap((name) => {
    const code = spelled.get(name) ?? byKey.get(looseKey(name));
    return code === undefined ? [] : `WHEN ${literal(name)} THEN ${code}`;
  });
  return `CASE ${cellOf(file.table, column)} ${cases.join(" ")} END`;
}

/** A target's number or class code, as SQL over a file; NULL for a row with none. */
export function labelSql(reading: LabelReading, file: FileReader): string {
  if (reading.as === "class") return classSql(reading, file);
  if (reading.as === "one-hot") {
    const flags = `[${reading.flags.map((flag) => classSql(flag, file)).join(", ")}]`;
    return `CASE WHEN list_sum(${flags}) = 1 THEN list_position(${flags}, 1) - 1 END`;
  }
  const { column, spelling } = reading;
  const { style } = file.numberStyle(column, spelling.style);
  return numberSql(cellOf(file.table, column), inUnitsOf(spelling, file.sample(column), style));
}
