// What every forecasting family must do.
import { describe, expect, it } from "vitest";
import { mean } from "../../src/core/lists.js";
import { FAMILIES } from "../../src/families/index.js";
import { type Recipe, round } from "../support/competitions.js";
import { useContexts } from "../support/context.js";
import { submittedAndLoaded } from "../support/saved-model.js";
import { day, usualSales } from "../support/series.js";

const contextFor = useContexts();
const SHOPS = ["north", "south", "east"] as const;

/** 140 days of three shops, with every seventeenth label missing. A sale doubles a day's takings. */
const SALES = (onSale: number): Recipe => ({
  row(random, index) {
    const [shop, step, isOnSale] = [SHOPS[index % 3] ?? "north", Math.floor(index / 3), random.uniform() < onSale];
    const sales = round(usualSales(shop, step) * (1 + 0.03 * random.normal()) * (isOnSale ? 2 : 1));
    return { shop, date: day(step), sale: Number(isOnSale), sales: index % 17 === 5 && index < 420 ? "" : sales };
  },
  hidden: ["sales"],
  train: 420,
  test: 42,
});

async function relativeError(recipe: Recipe, family: string) {
  const context = await contextFor(recipe, { metric: "mase" });
  const { submitted, loaded } = await submittedAndLoaded(context, family);
  expect(loaded).toEqual(submitted.map((value) => expect.closeTo(value, 5)));
  return mean(submitted.map((value, row) => Math.abs(value / Number(context.answers[row]?.sales) - 1)));
}

/** The noise alone is 2.4%. Demand that is smoothed with no season misses the week. */
const BARS: Record<string, number> = { rule: 0.06, intermittent: 0.2 };

describe.each(FAMILIES.filter(({ isForecaster, needs }) => isForecaster && !needs).map(({ name }) => name))(
  "%s",
  (name) => {
    it("forecasts series of any size through gaps, and the same once saved", async () => {
      expect(await relativeError(SALES(0), name)).toBeLessThan(BARS[name] ?? 0.04);
    });
  },
);

it("has a global model that follows a column known in advance", async () => {
  expect(await relativeError(SALES(0.2), "global_lightgbm")).toBeLessThan(
    0.6 * (await relativeError(SALES(0.2), "ets")),
  );
});
