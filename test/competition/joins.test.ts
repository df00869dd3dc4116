import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import { competitionFiles, csv, type Recipe } from "../support/competitions.js";
import { typed } from "../support/tables.js";

const day = (offset: number) => new Date(Date.UTC(2023, 0, 1 + offset)).toISOString().slice(0, 10);
const VISITS: Recipe = {
  row: (random) => ({ store_id: random.whole(10), spent: random.whole(99) }),
  hidden: ["spent"],
  description: "Scored by RMSE.",
  train: 60,
  test: 20,
};
const DATED: Recipe = {
  ...VISITS,
  row: (random, index) => ({ store_id: index % 2, day: day(index >> 1), spent: random.whole(99) }),
};
const joined = (recipe: Recipe, files: Record<string, string>, overrides = {}) =>
  typed(competitionFiles({ ...recipe, files }).files, overrides);

it("keeps each row with its label in a table that DuckDB reads on several threads", async () => {
  const ROWS = 270_000;
  const table = (label: string[], rows: number, first = 0) =>
    [
      ["id", "place", "store_id", "kind", ...label],
      ...range(rows).map((row) => [first + row, row + 0.5, row % 10, `kind${row % 7}`, ...label.map(() => row)]),
    ].join("\n");
  const stores = `store_id,area\n${range(10)
    .map((store) => `${store},${store * store}`)
    .join("\n")}`;
  const { train, test, labels } = await typed(
    { "train.csv": table(["y"], ROWS), "test.csv": table([], ROWS, ROWS), "stores.csv": stores },
    { metric: "rmse", validation: "kfold" },
  );
  const misplaced = (column: unknown[] | undefined, offset: number) =>
    range(ROWS).filter((row) => column?.[row] !== row + offset).length;
  expect([misplaced(train.place, 0.5), misplaced(test.place, 0.5), misplaced(labels.target0, 0)]).toEqual([0, 0, 0]);
});

describe("side files", () => {
  it("are joined many-to-one without changing the rows, even where a key is absent or named otherwise", async () => {
    const stores = `id;area\n${range(9)
      .reverse()
      .map((store) => `${store};${store},5`)
      .join("\n")}`;
    const [plain, { train, test, joins }] = [
      await joined(VISITS, {}),
      await joined(VISITS, { "stores.csv": stores }, { joins: [{ file: "stores.csv", on: { store_id: "id" } }] }),
    ];
    expect(joins).toMatchObject([{ kind: "many-to-one", keys: ["store_id"], columns: ["area"] }]);
    expect([train.store_id, test.store_id]).toEqual([plain.train.store_id, plain.test.store_id]);
    expect(train.area).toEqual(train.store_id?.map((store) => (store === 9 ? null : Number(store) + 0.5)));
  });

  it("find `store_id` in a stores file's `id`, though train has an `id` of its own", async () => {
    const { joins } = await joined(VISITS, { "stores.csv": csv(range(10).map((id) => ({ id, area: id % 4 }))) });
    expect(joins).toMatchObject([{ keys: ["store_id"], sideKeys: ["id"] }]);
  });

  it("are joined one-to-one on the id, from a half for train and a half for test", async () => {
    const half = (ids: number[]) => csv(ids.map((id) => ({ id, device: `d${id % 3}` })));
    const { test, joins } = await joined(VISITS, {
      "train_device.csv": half(range(61)),
      "test_device.csv": half(range(81).slice(61)),
    });
    expect(joins).toMatchObject([{ kind: "one-to-one", matched: 1 }]);
    expect(test.device?.slice(0, 2)).toEqual(["d1", "d2"]);
  });

  it("are summarised one-to-many", async () => {
    const { train } = await joined(VISITS, {
      "sales.csv": csv(range(10).flatMap((store_id) => range(store_id + 1).map((amount) => ({ store_id, amount })))),
    });
    expect(train["count of sales"]).toEqual(train.store_id?.map((store) => Number(store) + 1));
    expect(train["mean of sales.amount"]).toEqual(train.store_id?.map((store) => Number(store) / 2));
  });

  it("are not joined on their own serial numbers, and lose a column to --drop", async () => {
    const sales = { "sales.csv": csv(range(200).map((id) => ({ id, store_id: id % 10, amount: id }))) };
    const { joins, columns } = await joined(VISITS, sales, { drop: ["avg(sales.amount)"] });
    expect(joins).toMatchObject([{ kind: "one-to-many", keys: ["store_id"] }]);
    expect(columns).toContainEqual(expect.objectContaining({ name: "mean of sales.amount", kind: "ignored" }));
    await expect(joined(VISITS, sales, { drop: ["amuont"] })).rejects.toThrow(/no column "amuont"/);
  });

  const log = (days: number) =>
    csv(range(days).flatMap((offset) => [0, 0, 1].map((store_id) => ({ store_id, at: day(offset), amount: offset }))));

  it("give each row only the events from more than the test horizon before it", async () => {
    const { train, test } = await joined(DATED, { "log.csv": log(30) });
    expect(train["greatest log.amount"]).toEqual(range(60).map((row) => (row >> 1 > 10 ? (row >> 1) - 11 : null)));
    expect(test["greatest log.amount"]?.at(-1)).toBe(28);
  });

  it("give each row all the events before it, where the log goes on through test", async () => {
    const { train, test } = await joined(DATED, { "log.csv": log(45) });
    expect([train["greatest log.amount"]?.at(-1), test["greatest log.amount"]?.at(-1)]).toEqual([28, 38]);
  });

  it.each([
    [DATED, log(31).replace("amount", "spent"), /reaches past the training cut-off/],
    [VISITS, csv(range(81).map((id) => ({ id, spent: id }))), /holds "spent", which could give labels away/],
    [VISITS, csv(range(5).map((planet) => ({ planet, mass: planet }))), /shares no key/],
    [VISITS, "", /log\.csv is empty/],
  ])("%#: are refused with the reason", async (recipe, content, reason) => {
    const { joins, warnings } = await joined(recipe, { "log.csv": content });
    expect([joins, warnings]).toEqual([[], [expect.stringMatching(reason)]]);
  });
});
