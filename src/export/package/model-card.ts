import { basename } from "node:path";
import type { ColumnProfile } from "../../competition/profile.js";
import type { SavedSchema } from "../../competition/saved-schema.js";
import { count, figure, markdownTable, markdownText, percent } from "../../core/format.js";
import { at, listed } from "../../core/lists.js";
import { asset, fill } from "../../core/templates.js";
import type { Recipe } from "../../execution/recipe.js";
import { scoresOf, solutionText } from "../../reporting/account.js";
import { estimateOf, type RunRecord } from "../../reporting/record.js";
import { importances } from "../../reporting/sections/explanation.js";
import { expectedText, headline } from "../../reporting/sections/opening.js";
import { inputsOf, noneAndGaps } from "./setup.js";

const MOST_INPUTS = 100;
const LEADING_COLUMNS = 5;

function seenText({ kind, spread, commonest = [], distinct }: ColumnProfile): string {
  if (kind === "number" && spread) return `${figure(spread.min)} to ${figure(spread.max)}`;
  if (kind !== "category") return "";
  return `${count(distinct)} levels, such as ${listed(commonest.slice(0, 3).map(({ value }) => value.slice(0, 30)))}`;
}

function inputsTable({ competition }: RunRecord, schema: SavedSchema): string {
  const inputs = inputsOf(schema).filter(({ source }) => source === undefined);
  const rows = inputs.slice(0, MOST_INPUTS).map(({ name, header, kind }) => {
    const profile = competition.profile.columns.find((each) => each.name === name);
    return [header, kind, profile ? seenText(profile) : "", profile ? percent(profile.missingShare) : ""];
  });
  const more = inputs.length > MOST_INPUTS ? `\n\nAnd ${count(inputs.length - MOST_INPUTS)} more.` : "";
  return markdownTable(["column", "kind", "in training", "blank"], rows) + more;
}

export function modelCard(name: string, record: RunRecord, schema: SavedSchema, { threshold }: Recipe): string {
  const { competition: facts, ledger } = record;
  const { targets, metric } = facts.task;
  const { submitted, naive } = scoresOf(ledger);
  const interval = estimateOf(record)?.interval;
  const names = (some: readonly string[]) => (some.length > 0 ? markdownText(listed(some)) : "");
  const leading = importances(record).filter(({ rise, error }) => rise > 2 * error);
  const score = [
    interval && expectedText(metric.title, interval, facts.rows.test),
    headline(record),
    typeof naive === "number" && `The same answer for every row scores ${figure(naive)}.`,
    leading.length > 0 && `It depends most on ${names(leading.slice(0, LEADING_COLUMNS).map(({ column }) => column))}.`,
  ];
  const ambiguous = inputsOf(schema).filter((input) => Object.values(noneAndGaps(facts, input.name)).every(Boolean));
  return fill(asset("export/package/README.md.hbs"), {
    name,
    targets: names(targets.map((target) => target.name)),
    solution: submitted ? markdownText(solutionText(submitted)) : "one model",
    rows: count(facts.rows.train),
    data: markdownText(basename(facts.folder)),
    hasClasses: targets.every(({ classes }) => classes.length > 0),
    hasIntervals: schema.interval !== undefined,
    isForecast: schema.forecast !== undefined,
    isExplained: schema.forecast?.known.length !== 0,
    score: score.filter(Boolean).join(" "),
    threshold: threshold ? Number(threshold.toPrecision(3)) : "",
    positive: names(at(targets, 0).classes.slice(1)),
    inputs: inputsTable(record, schema),
    ambiguous: names(ambiguous.map(({ header }) => header)),
    sideTables: names(schema.joins.map(({ file }) => file)),
    warnings: ledger.warnings().map(markdownText),
  });
}
