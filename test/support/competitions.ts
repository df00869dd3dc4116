import { stringify } from "csv-stringify/sync";
import { range } from "es-toolkit/math";
import { uniformFloat64 } from "pure-rand/distribution/uniformFloat64";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import { scratchFolder } from "./folders.js";

export type Row = Record<string, string | number>;

export function dice(seed = 1) {
  const generator = xoroshiro128plus(seed);
  generator.jump();
  const uniform = () => uniformFloat64(generator);
  return {
    uniform,
    normal: () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform()),
    whole: (below: number) => Math.floor(uniform() * below),
    pick: <T>(values: readonly T[]) => values[Math.floor(uniform() * values.length)] as T,
  };
}
export type Dice = ReturnType<typeof dice>;

export const csv = (rows: readonly Row[]): string => stringify([...rows], { header: true });
export const without = (row: Row, ...names: string[]): Row =>
  Object.fromEntries(Object.entries(row).filter(([name]) => !names.includes(name)));
export const round = (value: number): number => Number(value.toFixed(3));

export interface Recipe {
  row: (random: Dice, index: number) => Row;
  /** What test lacks; the first is the target. */
  hidden: string[];
  description?: string;
  sample?: (row: Row) => Row;
  train?: number;
  test?: number;
  seed?: number;
  files?: Record<string, string | Uint8Array>;
}

/** The files of a generated competition, and its test rows with their labels. */
export function competitionFiles({ row, hidden, description, sample, train = 300, test = 100, seed, files }: Recipe) {
  const random = dice(seed);
  const rows = range(train + test).map((index) => ({ id: index + 1, ...row(random, index) }) as Row);
  const answers = rows.slice(train);
  const made: Record<string, string | Uint8Array> = {
    "train.csv": csv(rows.slice(0, train)),
    "test.csv": csv(answers.map((each) => without(each, ...hidden))),
    ...(description && { "description.md": description }),
    ...(sample && { "sample_submission.csv": csv(answers.map(sample)) }),
    ...files,
  };
  return { files: made, answers };
}

export function competition(recipe: Recipe) {
  const { files, answers } = competitionFiles(recipe);
  return { folder: scratchFolder(files), answers };
}

/** Whether a customer leaves: likelier with a high price and on the basic plan. */
export const CHURN: Recipe = {
  row(random) {
    const [price, plan] = [round(random.normal()), random.pick(["basic", "plus", "max"])];
    const left = 1.5 * price + (plan === "basic" ? 1 : -0.5) + random.normal() > 0 ? "yes" : "no";
    return { price, plan, months: random.whole(60), left };
  },
  hidden: ["left"],
  description: "# Churn\n\n## Evaluation\n\nSubmissions are scored by the area under the ROC curve.",
  sample: ({ id = 0 }) => ({ id, left: 0.5 }),
};
