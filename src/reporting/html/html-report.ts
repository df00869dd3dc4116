import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { duration, figure } from "../../core/format.js";
import { FILES } from "../../core/run-folder.js";
import { asset, fill } from "../../core/templates.js";
import { isKept, type Step } from "../../execution/search-step.js";
import { savedSolution } from "../../solution/saved.js";
import { differenceText } from "../../training/comparison.js";
import { MOVE_VERDICTS } from "../account.js";
import { estimateOf, type RunRecord } from "../record.js";
import { knowledge, stages } from "../sections/account.js";
import { data } from "../sections/data.js";
import { EFFECTS, importance, thresholds } from "../sections/explanation.js";
import { forecast, intervals } from "../sections/forecast.js";
import { ideas, models, solution } from "../sections/modelling.js";
import { headline, llmNotes, roundedInterval, summary, warnings } from "../sections/opening.js";
import { outsideRows, ownWork } from "../sections/own-work.js";
import { interventions, searchSummary, stepsOf } from "../sections/search.js";
import { type Section, section } from "../sections/section.js";
import { splits } from "../sections/splits.js";
import { drift, errors, expectation, nextSteps } from "../sections/trust.js";
import { type Chart, effectCharts, errorChart, importanceChart, scoreChart } from "./charts.js";
import { diagramOf } from "./diagram.js";
import { forecastCharts } from "./forecast-charts.js";

const own = (name: string): string => asset(`reporting/html/${name}`);
const OPEN_ROWS = 12;
const MANY_BARS = 10;
const DIFF_KINDS: Record<string, string> = { "+": "added", "-": "removed" };

/** Chart.js goes into the page, which must work offline. */
function chartLibrary(): string {
  const folder = dirname(createRequire(import.meta.url).resolve("chart.js"));
  return readFileSync(join(folder, "chart.umd.min.js"), "utf8").replace(/\/\/# sourceMappingURL.*/, "");
}

function branches(steps: readonly Step[], parent: string | null): object[] {
  return steps
    .filter((step) => step.parent === parent)
    .map((step) => ({
      ...step,
      verdict: MOVE_VERDICTS[step.verdict],
      isKept: isKept(step),
      gain: step.own && differenceText(step.own),
      facts: [
        step.id,
        step.author,
        step.moveClass,
        step.score !== null && `score ${figure(step.score)}`,
        step.blend && `on the blend ${differenceText(step.blend)}`,
        step.seconds > 0 && duration(step.seconds),
      ]
        .filter(Boolean)
        .join(" · "),
      diff: step.diff.map((line) => ({
        line,
        kind: DIFF_KINDS[line.charAt(0)] ?? "changed",
      })),
      children: branches(steps, step.id),
    }));
}

function card(
  { title, blocks }: Section,
  extra: { charts?: (Chart | undefined)[]; diagram?: object | false; tree?: object[] } = {},
) {
  const shown = blocks.map((block) => ("rows" in block ? { ...block, isLong: block.rows.length > OPEN_ROWS } : block));
  const charts = (extra.charts ?? []).flatMap((chart) =>
    chart ? { title: chart.title, json: JSON.stringify(chart), isTall: (chart.bars?.length ?? 0) > MANY_BARS } : [],
  );
  const hasContent = shown.length > 0 || charts.length > 0 || extra.tree?.length;
  return hasContent ? [{ title, blocks: shown, ...extra, charts }] : [];
}

/** One file with no outside request. With `refreshSeconds`, it reloads itself. */
export function htmlReport(record: RunRecord, refreshSeconds?: number): string {
  const { competition, ledger, folder } = record;
  const interval = estimateOf(record)?.interval;
  const final = ledger.current("submission_written").at(-1);
  const diagram =
    final !== undefined &&
    !final.hasStored &&
    existsSync(folder.path(FILES.solution)) &&
    diagramOf(folder.readJson(FILES.solution, savedSolution).nodes, final.members);
  const effects = effectCharts(record);
  const script = `${chartLibrary()}\n${own("page.js")}`;
  const values = {
    name: basename(competition.folder),
    state: refreshSeconds
      ? `running for ${duration(ledger.now())}`
      : `${ledger.status() ?? "interrupted"} after ${duration(ledger.now())}`,
    refreshSeconds,
    metric: competition.task.metric.title,
    expectedOn: competition.rows.test > 0 ? "the test set" : "new rows",
    expected: interval && roundedInterval(interval),
    headline: headline(record),
    warnings: card(warnings(record)),
    cards: [
      card(nextSteps(record)),
      card(summary(record)),
      card(splits(record)),
      card(ownWork(record)),
      card(outsideRows(record)),
      card(forecast(record), { charts: forecastCharts(record) }),
      card(intervals(record)),
      card(data(record)),
      card(drift(record)),
      card(models(record)),
      card(section("Score against time"), { charts: [scoreChart(record)] }),
      card(solution(record), { diagram }),
      card(section("Search tree", searchSummary(record)), { tree: branches(stepsOf(record), null) }),
      card(ideas(record)),
      card(importance(record), { charts: [importanceChart(record)] }),
      card(section(EFFECTS.title, effects.length > 0 && EFFECTS.text), { charts: effects }),
      card(errors(record), { charts: [errorChart(record)] }),
      ...[thresholds, expectation, llmNotes, knowledge, interventions, stages].map((make) => card(make(record))),
    ].flat(),
    style: own("page.css"),
    script,
    scriptHash: createHash("sha256").update(script).digest("base64"),
  };
  return fill(own("page.hbs"), values, {
    isHtml: true,
    partials: { card: own("card.hbs"), branch: own("branch.hbs") },
  });
}
