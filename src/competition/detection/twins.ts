import { sum } from "es-toolkit/math";
import type { ColumnProfile } from "../profile.js";
import { type Database, identifier } from "../reading/database.js";

/** Rows that are alike in every feature. */
export interface Twins {
  /** SQL that such rows share. */
  key: string;
  /** The shares of train's rows that have a twin there, and of test's that do; 0 where chance explains it. */
  inTrain: number;
  inTest: number;
  /** Whether test has twins in train about as train's own rows do. */
  areUsual: boolean;
}

const NOTABLE = 0.02;

export async function findTwins(
  db: Database,
  columns: readonly ColumnProfile[],
  rows: number,
): Promise<Twins | undefined> {
  const features = columns.filter(({ kind }) => kind !== "id");
  // With few possible rows, many coincide by chance.
  const variety = sum(
    features.map(({ distinct, commonest, spread }) =>
      Math.log(Math.min(distinct, 1 / (commonest?.[0]?.share || spread?.zeroShare || 1 / distinct)) || 1),
    ),
  );
  const notable = NOTABLE + (3 * rows) / Math.exp(variety);
  if (notable >= 1) return undefined;
  const key = `hash(${features.map(({ name }) => identifier(name)).join(", ")})`;
  const [inTrain = 0, inTest = 0] = await db.numbers(
    `WITH seen AS MATERIALIZED (SELECT ${key} AS foldwise_key, count(*) AS copies FROM train GROUP BY 1)
     SELECT (SELECT coalesce(sum(copies) FILTER (copies > 1), 0) / sum(copies) FROM seen), (SELECT coalesce(avg((${key} IN (SELECT foldwise_key FROM seen))::INT), 0) FROM test)`,
  );
  const beyondChance = (share: number) => (share > notable ? share : 0);
  return { key, inTrain: beyondChance(inTrain), inTest: beyondChance(inTest), areUsual: inTest >= inTrain / 2 };
}
