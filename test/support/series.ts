import { range } from "es-toolkit/math";
import { dice, type Row, round } from "./competitions.js";

export const day = (index: number): string => new Date(Date.UTC(2023, 0, 2 + index)).toISOString().slice(0, 10);

export const SHOPS = { north: 20, south: 200, east: 2000 };
const WEEK = [0.8, 0.85, 0.9, 1, 1.1, 1.4, 0.95];

export const usualSales = (shop: keyof typeof SHOPS, index: number): number =>
  SHOPS[shop] * (1 + index / 300) * (WEEK[index % 7] ?? 1);

/** Daily sales of three shops of very different sizes, each with a trend, a week and 3% of noise. */
export function sales(days: number, more: (row: Row, index: number) => Row = () => ({})): Row[] {
  const random = dice(5);
  return range(days).flatMap((index) =>
    (Object.keys(SHOPS) as (keyof typeof SHOPS)[]).map((shop) => {
      const row = { shop, date: day(index), sales: round(usualSales(shop, index) * (1 + 0.03 * random.normal())) };
      return { ...row, ...more(row, index) };
    }),
  );
}
