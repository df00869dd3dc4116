import { parseMetric } from "../competition/metrics.js";
import { count, figure, oneLine } from "../core/format.js";
import { type PredictRequest, predictFile } from "../pipeline/predict.js";
import type { Prediction } from "../reporting/results.js";
import { roundedInterval } from "../reporting/sections/opening.js";
import { answer, type CommonFlags, progress, settingsFrom } from "./context.js";

type Flags = CommonFlags & Pick<PredictRequest, "out" | "proba" | "threshold" | "explain" | "keep" | "data">;

function predictionText({ rows, out, score, metric, scoredRows = 0, expectedScore }: Prediction): string {
  const written = `Wrote ${count(rows)} predictions to ${out}`;
  if (score === undefined || metric === undefined) return written;
  const expected = expectedScore && roundedInterval(expectedScore);
  const promise = expected
    ? ` The run expected ${expected.value} (90% between ${expected.low} and ${expected.high}).`
    : "";
  return `${written}\n${parseMetric(metric).title} on the ${count(scoredRows)} rows with a label: ${figure(score)}.${promise}`;
}

export async function predictCommand(run: string, file: string, given: Flags): Promise<void> {
  const { out, proba, threshold, explain, keep, data, ...flags } = given;
  const wanted = { out, proba, threshold, explain, keep, data };
  const prediction = await predictFile({ run, file, ...wanted, settings: settingsFrom(flags), onProgress: progress });
  for (const warning of prediction.warnings) progress(`Warning: ${oneLine(warning)}`);
  answer(flags, prediction, () => predictionText(prediction));
}
