import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { parse } from "csv-parse/sync";
import { describe, expect, it } from "vitest";
import { mean, share } from "../../src/core/lists.js";
import { exportRun } from "../../src/export/export-run.js";
import { predict } from "../../src/index.js";
import { competition, csv, type Recipe, type Row, round } from "../support/competitions.js";
import { scratchFolder } from "../support/folders.js";
import { developersPython, retrained, solveBriefly } from "../support/runs.js";
import { day, sales } from "../support/series.js";

const table = (text: string | Buffer): Row[] => parse(text, { columns: true, cast: true });
const width = ({ sales_low: low, sales_high: high }: Row) => Number(high) - Number(low);

function relativeError(forecast: readonly Row[], truth: readonly Row[]): number {
  const actual = ({ shop, date }: Row) => Number(truth.find((row) => row.shop === shop && row.date === date)?.sales);
  return mean(forecast.map((row) => Math.abs(Number(row.sales) / actual(row) - 1)));
}

const FORECAST = `
import sys, pandas as pd, foldwise_model
history = pd.read_csv(sys.argv[1])
model = foldwise_model.load()
print(model.forecast(history).to_csv(index=False), model.fit(history).forecast(history, 3).to_csv(index=False), sep="@")
`;

it("forecasts one table, and again from newer history with predict, the package and the script", async () => {
  const truth = sales(200, ({ sales: amount }, index) => ({ sales: Number(amount) * (index >= 160 ? 1.5 : 1) }));
  const [old, newer] = [140, 186].map((days) => scratchFolder({ "sales.csv": csv(truth.slice(0, 3 * days)) }));
  const options = { target: "sales", horizon: 14, interval: 0.9, models: ["ets", "theta", "global_lightgbm"] };
  const { result, read, report } = await solveBriefly(join(old ?? "", "sales.csv"), options);

  const forecast = table(read("predictions/forecast.csv"));
  expect(Object.keys(forecast[0] ?? {})).toEqual(["shop", "date", "sales", "sales_low", "sales_high"]);
  expect([forecast.length, forecast[0]?.date, forecast[13]?.date]).toEqual([42, day(140), day(153)]);
  expect(relativeError(forecast, truth)).toBeLessThan(0.04);
  const [first = {}, later = {}, large = {}] = [0, 7, 28].map((row) => forecast[row]);
  expect(width(later)).toBeGreaterThan(width(first));
  expect(width(large)).toBeGreaterThan(20 * width(first));
  expect(Object.keys(table(read("predictions/test.csv"))[0] ?? {}).slice(-2)).toEqual(["sales_low", "sales_high"]);
  expect(result).toMatchObject({ warnings: [], forecast: { keys: ["shop"], step: "day" } });
  for (const shown of ["seasonal naive", "last value", "recent mean", "drift", "steps ahead", "90% intervals held"])
    expect(report).toContain(shown);
  expect(read("reports/report.html")).toContain("The forecast of east, among the largest");

  const again = async (folder = "") => {
    const { out, warnings } = await predict(result.runDir, join(folder, "sales.csv"), {
      out: join(scratchFolder(), "out.csv"),
    });
    expect(warnings).toEqual([]);
    return table(readFileSync(out));
  };
  const closeTo = (rows: Row[]) =>
    rows.map((row) => ({
      ...row,
      ...Object.fromEntries(
        ["sales", "sales_low", "sales_high"].map((name) => [name, expect.closeTo(Number(row[name]), 3)]),
      ),
    }));
  expect(await again(old)).toEqual(closeTo(forecast));
  const renewed = await again(newer);
  expect(renewed[0]?.date).toBe(day(186));
  expect(relativeError(renewed, truth)).toBeLessThan(0.15);

  const cwd = join(exportRun(result.runDir, scratchFolder()).out, "package");
  const { stdout } = await promisify(execFile)(
    await developersPython(),
    ["-c", FORECAST, join(newer ?? "", "sales.csv")],
    { cwd },
  );
  const [packaged = [], refitted = []] = stdout.split("@").map((text) => table(text.trim()));
  expect(packaged).toEqual(closeTo(renewed));
  expect(refitted).toHaveLength(9);
  expect(relativeError(refitted, truth)).toBeLessThan(0.15);
  const scripted = await retrained(result.runDir, newer ?? "", "script");
  expect([scripted.length, scripted[0]?.date]).toEqual([42, day(186)]);
});

describe("intervals of a regression", () => {
  /** The noise is ten times as large where `risk` is 1. */
  const NOISY: Recipe = {
    row(random) {
      const [size, risk] = [round(random.normal()), random.whole(2)];
      return { size, risk, y: round(3 * size + (risk ? 2 : 0.2) * random.normal()) };
    },
    hidden: ["y"],
    train: 1500,
    test: 600,
  };

  it("fill a sample's bounds, and hold in quiet and in noisy rows alike", async () => {
    const description = "Give an 80% prediction interval. Submissions are scored by the mean Winkler score.";
    const { folder, answers } = competition({
      ...NOISY,
      description,
      sample: ({ id = 0 }) => ({ id, lower: 0, upper: 1 }),
    });
    const { result, submitted } = await solveBriefly(folder);
    const rows = submitted().map(({ lower, upper }, row) => ({
      low: Number(lower),
      high: Number(upper),
      y: Number(answers[row]?.y),
      risk: answers[row]?.risk,
    }));

    for (const risk of [0, 1]) {
      const held = share(
        rows.filter((row) => row.risk === risk),
        ({ low, high, y }) => low <= y && y <= high,
      );
      expect(Math.abs(held - 0.8)).toBeLessThan(0.08);
    }
    const winkler = mean(rows.map(({ low, high, y }) => high - low + 10 * Math.max(0, low - y, y - high)));
    expect(Math.abs(winkler / (result.cvScore ?? 0) - 1)).toBeLessThan(0.15);
    const labelled = join(scratchFolder({ "new.csv": csv(answers) }), "new.csv");
    expect((await predict(result.runDir, labelled, { out: join(scratchFolder(), "out.csv") })).score).toBeCloseTo(
      winkler,
      2,
    );
    expect((await retrained(result.runDir, folder, "script")).map(({ upper }) => Number(upper))).toEqual(
      rows.map(({ high }) => expect.closeTo(high, 4)),
    );
  });

  it("give the quantile that a pinball loss asks for", async () => {
    const { folder, answers } = competition(NOISY);
    const { submitted } = await solveBriefly(folder, { metric: "pinball@0.9", models: "linear" });
    const isBelow = submitted().map(({ y }, row) => Number(answers[row]?.y) <= Number(y));
    expect(Math.abs(share(isBelow, Boolean) - 0.9)).toBeLessThan(0.04);
  });
});
