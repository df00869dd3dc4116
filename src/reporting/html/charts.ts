import { asLoss } from "../../competition/metrics.js";
import { at, sortBy } from "../../core/lists.js";
import { leaderboard } from "../../training/leaderboard.js";
import { estimateOf, type RunRecord } from "../record.js";
import { effectsOf, importances } from "../sections/explanation.js";

interface Point {
  x: number;
  y: number;
  label?: string;
}

/** A band is filled down to the edge before it. */
type Style = "dots" | "steps" | "line" | "guide" | "history" | "forecast" | "edge" | "band";

/** What page.js hands to Chart.js. */
export interface Chart {
  title: string;
  x: string;
  y: string;
  bars?: { label: string; value: number; error?: number }[];
  series?: { label: string; style: Style; points: Point[] }[];
  caption?: string;
  /** Whether x is in seconds since 1970. */
  isDated?: boolean;
}

/** The worst models would squash the scale on which the good ones differ. */
const SHOWN_SHARE = 0.85;

export function scoreChart(record: RunRecord): Chart | undefined {
  const { ledger, competition } = record;
  const { metric } = competition.task;
  const written = ledger.current("submission_written").map(({ at: x, score: y }) => ({ x, y }));
  if (written.length === 0) return undefined;
  const shown = new Set(leaderboard(record).map(({ id }) => id));
  const models = ledger
    .current("model_finished")
    .flatMap(({ at: x, id, outcome }) =>
      outcome.status === "scored" && shown.has(id) ? [{ x, y: outcome.score, label: id }] : [],
    );
  return {
    title: "Score against time",
    x: "seconds",
    y: metric.title,
    series: [
      {
        label: "submission on disk",
        style: "steps",
        points: [...written, { x: ledger.now(), y: at(written, written.length - 1).y }],
      },
      {
        label: "models",
        style: "dots",
        points: sortBy(models, ({ y }) => asLoss(metric, y)).slice(0, Math.ceil(SHOWN_SHARE * models.length)),
      },
    ],
  };
}

export function importanceChart(record: RunRecord): Chart | undefined {
  const bars = importances(record).map(({ column, rise, error }) => ({
    label: column,
    value: 100 * rise,
    error: 100 * error,
  }));
  return bars.length > 0 ? { title: "Permutation importance", x: "% rise in loss", y: "", bars } : undefined;
}

export function effectCharts(record: RunRecord): Chart[] {
  return effectsOf(record).map(({ column, of, points }) => {
    const title = `The effect of ${column}`;
    const line = points.flatMap(({ label, place, mean }) => (place === undefined ? [] : { x: place, y: mean, label }));
    return line.length > 0
      ? { title, x: column, y: of, series: [{ label: of, style: "line", points: line }] }
      : { title, x: of, y: column, bars: points.map(({ label, mean }) => ({ label, value: mean })) };
  });
}

export function errorChart(record: RunRecord): Chart | undefined {
  const { calibration, residuals } = estimateOf(record)?.errors ?? {};
  const guide = (label: string, points: Point[], y: (x: number) => number) => ({
    label,
    style: "guide" as const,
    points: [at(points, 0), at(points, points.length - 1)].map(({ x }) => ({ x, y: y(x) })),
  });
  if (calibration) {
    const series = [
      { label: "out of fold", style: "line" as const, points: calibration },
      guide("perfect", calibration, (x) => x),
    ];
    return { title: "Calibration", x: "stated chance", y: "how often it came true", series };
  }
  if (!residuals) return undefined;
  return {
    title: "Residuals",
    x: "predicted",
    y: "actual less predicted",
    series: [{ label: "out of fold", style: "dots", points: residuals }, guide("no error", residuals, () => 0)],
  };
}
