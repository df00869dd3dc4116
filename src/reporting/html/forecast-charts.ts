import { isoText } from "../../competition/series/frequency.js";
import { percent } from "../../core/format.js";
import { at } from "../../core/lists.js";
import { outlookOf, type RunRecord } from "../record.js";
import type { Chart } from "./charts.js";

const WHY = { largest: "among the largest", worst: "among the worst forecast" };

/** The largest and the worst series, and then the error by step. */
export function forecastCharts(record: RunRecord): Chart[] {
  const [outlook, { task, validation }] = [outlookOf(record), record.competition];
  if (!outlook || !validation.forecast) return [];
  const { time, frequency } = validation.forecast;
  const line = (points: readonly (readonly number[])[], column = 1) =>
    points.map((point) => ({ x: at(point, 0), y: at(point, column), label: isoText(at(point, 0), frequency) }));
  const target = at(task.targets, 0).name;
  const plots = outlook.series.map(({ keys, why, history, backtest, forecast }): Chart => {
    const name = keys.length > 0 ? `${keys.join(", ").slice(0, 60)}, ${WHY[why]}` : target;
    return {
      title: `The forecast of ${name}`,
      caption: name,
      x: time,
      y: target,
      isDated: frequency.unit !== "number",
      series: [
        { label: "history", style: "history", points: line(history) },
        { label: "backtests", style: "guide", points: line(backtest) },
        { label: "forecast", style: "forecast", points: line(forecast) },
        { label: "", style: "edge", points: line(forecast, 2) },
        { label: `${percent(outlook.interval)} band`, style: "band", points: line(forecast, 3) },
      ],
    };
  });
  const points = outlook.steps.map(({ first, last, score }) => ({ x: (first + last) / 2, y: score }));
  const { title } = task.metric;
  return [
    ...plots,
    { title: "Error by step", x: "steps ahead", y: title, series: [{ label: title, style: "line", points }] },
  ];
}
