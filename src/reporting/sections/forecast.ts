import { count, figure, percent } from "../../core/format.js";
import { findFamily } from "../../families/index.js";
import { scoresOf } from "../account.js";
import { coverageOf, outlookOf, type RunRecord } from "../record.js";
import { type Section, section } from "./section.js";

export function forecast(record: RunRecord): Section {
  const { ledger, competition } = record;
  const [outlook, { submitted }, { title }] = [outlookOf(record), scoresOf(ledger), competition.task.metric];
  const rules = ledger
    .scoredModels()
    .filter(({ family, stage }) => stage === "load" && findFamily(`model.${family}`)?.yardsticks);
  return section(
    "Forecast",
    rules.length > 0 && "The simple rules, on the same backtests:",
    {
      header: ["forecast", title],
      rows: [...rules, ...(submitted && rules.length > 0 ? [{ id: "the solution", ...submitted }] : [])].map(
        ({ id, score }) => [id.replaceAll("_", " "), figure(score)],
      ),
    },
    outlook && {
      header: ["steps ahead", title, `inside the ${percent(outlook.interval)} band`],
      rows: outlook.steps.map(({ first, last, score, held }) => [
        first === last ? first : `${first} to ${last}`,
        figure(score),
        percent(held),
      ]),
    },
  );
}

const THIRDS = ["the narrowest third", "the middle third", "the widest third"];

export function intervals(record: RunRecord): Section {
  const [coverage, { interval = 0 }] = [coverageOf(record), record.competition.task];
  return section(
    "Intervals",
    coverage &&
      `The ${percent(interval)} intervals held ${percent(coverage.held, 1)} of ${count(coverage.rows)} validation rows, each under an interval that was calibrated on other rows.`,
    coverage && {
      header: ["intervals", "held"],
      rows: coverage.byWidth.map((held, index) => [THIRDS[index] ?? "", percent(held, 1)]),
    },
  );
}
