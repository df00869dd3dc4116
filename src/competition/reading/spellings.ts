import { z } from "zod";
import { dateSpellingSchema, dateSql, isDate } from "./dates.js";
import { levelSql, stringSpellingSchema } from "./levels.js";
import { isNumber, numberSpellingSchema, numberSql } from "./numbers.js";

/**
 * How one file spells one column. Train and test may differ, so each gets its own. Runs store train's, so a field that
 * is added is optional, and without it a cell is read as it was before.
 */
export const spellingSchema = z.discriminatedUnion("as", [
  stringSpellingSchema,
  numberSpellingSchema,
  dateSpellingSchema,
  z.object({ as: z.literal("epoch"), perSecond: z.number() }),
]);
export type Spelling = z.infer<typeof spellingSchema>;

export const isValue = (cell: string): boolean => isNumber(cell) || isDate(cell);

/** A DOUBLE (dates as seconds since 1970) or a VARCHAR; NULL where the cell is blank or cannot be read. */
export function typedSql(cell: string, spelling: Spelling): string {
  switch (spelling.as) {
    case "string":
      return levelSql(cell, spelling);
    case "number":
      return numberSql(cell, spelling);
    case "date":
      return dateSql(cell, spelling);
    case "epoch":
      return `${numberSql(cell, { as: "number", style: "plain" })} / ${spelling.perSecond}`;
  }
}
