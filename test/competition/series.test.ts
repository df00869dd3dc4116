import { range } from "es-toolkit/math";
import { describe, expect, it } from "vitest";
import type { Overrides } from "../../src/competition/competition.js";
import { boundsIn } from "../../src/competition/detection/bounds.js";
import { shuffled } from "../../src/competition/folds.js";
import { parseMetric } from "../../src/competition/metrics.js";
import { csv, dice, type Row, without } from "../support/competitions.js";
import { day, sales } from "../support/series.js";
import { pair, typed } from "../support/tables.js";

const read = (rows: readonly Row[], overrides: Overrides = {}) =>
  typed({ "sales.csv": csv(rows) }, { target: ["sales"], ...overrides });
const stamped = (stamp: (index: number) => string | number, count = 40) =>
  range(count).map((index) => ({ when: stamp(index), sales: 10 + index + (index % 3) }));
const utc = (...parts: [number, number, number, number?, number?]) => new Date(Date.UTC(...parts)).toISOString();

describe("--horizon", () => {
  it.each([
    ["hours", (index: number) => utc(2024, 0, 1, index).slice(0, 16), ["2024-01-02 16:00:00", "2024-01-02 17:00:00"]],
    [
      "quarters of an hour",
      (index: number) => utc(2024, 0, 1, 0, 15 * index),
      ["2024-01-01 10:00:00", "2024-01-01 10:15:00"],
    ],
    ["days, day first", (index: number) => day(index).split("-").reverse().join("/"), ["2023-02-11", "2023-02-12"]],
    ["weekdays", (index: number) => day(index + 2 * Math.floor(index / 5)), ["2023-02-27", "2023-02-28"]],
    ["weeks", (index: number) => day(7 * index + 4), ["2023-10-13", "2023-10-20"]],
    ["periods of four weeks", (index: number) => day(28 * index), ["2026-01-26", "2026-02-23"]],
    ["months", (index: number) => utc(2020, index, 1).slice(0, 7), ["2023-05-01", "2023-06-01"]],
    ["ends of months", (index: number) => utc(2020, index + 9, 0).slice(0, 10), ["2024-01-31", "2024-02-29"]],
    ["quarters", (index: number) => `${2010 + Math.floor(index / 4)}Q${1 + (index % 4)}`, ["2020-01-01", "2020-04-01"]],
    ["years before 1970", (index: number) => `${1900 + index}-07-01`, ["1940-07-01", "1941-07-01"]],
    ["years as numbers", (index: number) => 1980 + index, ["2020", "2021"]],
    ["Unix time", (index: number) => 1_700_006_400 + 86_400 * index, ["2023-12-25", "2023-12-26"]],
  ])("goes on in %s", async (_, stamp, next) => {
    const { forecastFormat } = await read(stamped(stamp), { horizon: 2 });
    expect(forecastFormat?.keys).toEqual([next]);
  });

  it("finds the keys among other columns, in rows of any order", async () => {
    const random = dice();
    const rows = ["tea", "jam"].flatMap((item) =>
      sales(60, ({ shop = "" }) => ({ item, region: shop === "east" ? "far" : "near", visits: random.whole(40) })),
    );
    const { validation, task, columns, test, warnings } = await read(shuffled(rows, 1), { horizon: 7 });

    expect(validation.forecast).toMatchObject({
      keys: ["shop", "item"],
      series: 6,
      seasons: [7],
      known: [],
      past: ["visits"],
    });
    expect([task.metric.name, test.region?.length, new Set(test.region).size, warnings]).toEqual(["mase", 42, 2, []]);
    expect(columns.find(({ name }) => name === "visits")?.reason).toBe("only its past is known");
  });

  it("finds the season of numbered steps", async () => {
    const random = dice();
    const rows = range(96).map((step) => ({ step, sales: 50 + 20 * Math.sin((Math.PI * step) / 6) + random.whole(5) }));
    expect((await read(rows, { horizon: 6 })).validation.forecast?.seasons).toEqual([12]);
  });

  it("forecasts from each series' own end where they all differ, and otherwise from the table's", async () => {
    const firstDays = async (ends: Record<string, number>) => {
      const rows = sales(60).filter(({ shop = "", date = "" }) => date < day(ends[shop] ?? 60));
      return (await read(rows, { horizon: 1 })).forecastFormat?.keys[1];
    };
    expect(await firstDays({ north: 30, south: 45 })).toEqual([day(30), day(45), day(60)]);
    expect(await firstDays({ north: 58 })).toEqual([day(60), day(60), day(60)]);
  });

  it.each([
    ["gaps", sales(60).filter((_, row) => row % 11 !== 3), "have no row or no target"],
    ["repeated stamps", [...sales(60), ...sales(2, () => ({ sales: 1 }))], '6 rows repeat the "shop", "date"'],
    [
      "a short series",
      [...sales(60), ...range(57, 60).map((at) => ({ shop: "new", date: day(at), sales: at }))],
      "fewer than 8 rows",
    ],
    [
      "a series that stopped",
      sales(60).filter(({ shop, date = "" }) => shop !== "east" || date < day(30)),
      "stopped a horizon",
    ],
    ["too little history", sales(10), "the backtests cover 5"],
  ])("warns of %s", async (_, rows, warning) => {
    expect((await read(rows, { horizon: 7 })).warnings).toEqual([expect.stringContaining(warning)]);
  });

  it.each([
    ["no time", range(40).map((row) => ({ size: row + 0.5, sales: row })), "has none of dates"],
    ["a log of sales", range(200).map((row) => ({ date: day(row >> 3), sales: row })), "several rows at a time"],
    ["times with no step", stamped((index) => utc(2024, 0, 1, 0, index ** 2 * 7)), "keep to no step"],
  ])("refuses a table with %s", async (_, rows, problem) => {
    await expect(read(rows, { horizon: 7 })).rejects.toMatchObject({
      code: "SERIES_UNFIT",
      problem: expect.stringContaining(problem),
    });
  });

  it("is refused beside a test file", async () => {
    await expect(typed(pair({}), { horizon: 3 })).rejects.toThrow("gives them already");
  });
});

describe("one table with blank targets", () => {
  const planned = sales(67, (_, index) => ({
    price: 1 + (index % 4) / 4,
    visits: index < 60 ? index % 9 : "",
    ...(index >= 60 && { sales: index % 2 ? "" : "NA" }),
  }));

  it("predicts its latest rows, whose filled columns are known in advance", async () => {
    const { validation, rows, warnings } = await read(planned);
    expect(validation.forecast).toMatchObject({ horizon: 7, known: ["price"], past: ["visits"], isBuilt: false });
    expect([rows.train, rows.test, warnings]).toEqual([180, 21, []]);
  });

  it("takes only so many of them as --horizon asks for, and makes up no known column", async () => {
    expect((await read(planned, { horizon: 3 })).rows.test).toBe(9);
    await expect(read(planned, { horizon: 9 })).rejects.toThrow('give "price" for only 7 steps');
  });

  it("leaves out blanks that lie anywhere, the last row's too", async () => {
    const { rows } = await read(stamped(day, 100).map((row, index) => (index % 9 ? row : { ...row, sales: "" })));
    expect([rows.train, rows.test]).toEqual([88, 0]);
  });
});

describe("train and test", () => {
  const files = (description = "") => ({
    "train.csv": csv(sales(60)),
    "test.csv": csv(
      sales(74)
        .slice(180)
        .map((row) => without(row, "sales")),
    ),
    "description.md": description,
  });

  it("are a forecast where test is the series' next steps", async () => {
    const { validation, task } = await typed(files("Submissions are scored by the mean absolute scaled error."));
    expect([task.metric.name, validation.forecast?.horizon]).toEqual(["mase", 14]);
  });

  it("have no MASE where they form no series", async () => {
    await expect(typed(pair({}), { metric: "mase" })).rejects.toMatchObject({ code: "METRIC_UNFIT" });
    const { task, warnings } = await typed({ ...pair({}), "description.md": "Submissions are scored by MASE." });
    expect([task.metric.name, warnings]).toEqual(["mae", [expect.stringContaining("MAE stands in")]]);
  });
});

describe("metrics of quantiles", () => {
  it.each([
    ["pinball@0.9", "pinball@0.9"],
    ["Pinball @ 95", "pinball@0.95"],
    ["winkler@80%", "winkler@0.8"],
  ])("reads %s", (given, name) => expect(parseMetric(given).name).toBe(name));

  it.each(["pinball", "pinball@0", "winkler@100"])("refuses %s", (given) => {
    expect(() => parseMetric(given)).toThrow("pinball@Q");
  });

  it.each([
    ["Entries are scored by the pinball loss at the 0.8 quantile.", "pinball@0.8"],
    ["Entries are scored by the Winkler interval score, with alpha = 0.2.", "winkler@0.8"],
    ["Give a 95% prediction interval. Entries are scored by the interval score.", "winkler@0.95"],
    ["Entries are scored by the pinball loss.", "mae"],
  ])("finds the level in: %s", async (description, name) => {
    expect((await typed({ ...pair({}), "description.md": description })).task.metric.name).toBe(name);
  });

  it.each([
    [["pi_lower", "pi_upper"], { low: "pi_lower", high: "pi_upper" }],
    [["UpperBound", "y", "LowerBound"], { low: "LowerBound", high: "UpperBound" }],
    [["q10", "q50", "q90"], { low: "q10", high: "q90", coverage: 0.8 }],
    [["slow", "thigh"], undefined],
  ])("finds the bounds in %j", (columns, bounds) => expect(boundsIn(columns)).toEqual(bounds));

  it("refuses --interval for classes", async () => {
    await expect(typed(pair({ y: (row) => row % 2 }), { interval: 0.9 })).rejects.toThrow("is for amounts");
  });
});
