import { asLoss } from "../competition/metrics.js";
import { commandFor } from "../core/command-line.js";
import { figure } from "../core/format.js";
import { FILES } from "../core/run-folder.js";
import { movesOf, saferOf, scoresOf } from "./account.js";
import type { RunRecord } from "./record.js";

export interface NextStep {
  text: string;
  command?: string;
}

/** A gain among so many of the search's last moves says that it had not finished. */
const LATE_MOVES = 8;

function submitting({ ledger, competition, folder }: RunRecord): NextStep[] {
  const { submitted } = scoresOf(ledger);
  if (!submitted || competition.rows.test === 0 || competition.validation.forecast?.isBuilt) return [];
  const sent = ledger
    .all("kaggle_submitted")
    .findLast(({ at, outcome }) => at >= submitted.at && outcome.status !== "failed");
  const steps: NextStep[] = sent
    ? []
    : [{ text: `Submit ${FILES.submission}, which scores ${figure(submitted.score)} out of fold.` }];
  if (!sent && ledger.all("run_started")[0]?.kaggle !== undefined)
    steps.push({ text: "To send it to Kaggle:", command: commandFor("submit", folder.root) });
  if (sent?.outcome.status === "pending")
    steps.push({ text: "To ask Kaggle for its score again:", command: commandFor("submit", folder.root) });
  const safer = saferOf(ledger);
  if (!safer) return steps;
  const { metric } = competition.task;
  const why =
    asLoss(metric, safer.score) < asLoss(metric, submitted.score)
      ? "That is a better score, but its smooth loss does not bear the lead out, so it comes second."
      : "It owes less to choices made on the validation rows, so it does better when those were lucky.";
  const text = `If you may pick two, add ${FILES.safer}: the untuned ${safer.members.join(", ")}, averaged, which scores ${figure(safer.score)}. ${why}`;
  return [...steps, { text }];
}

/** What a user would do with a run as it stands. */
export function nextStepsOf(record: RunRecord): NextStep[] {
  const { ledger, folder, competition } = record;
  const status = ledger.status();
  const steps = submitting(record);
  if (status === "interrupted") steps.push({ text: "To finish the run:", command: commandFor("resume", folder.root) });
  if (status !== "finished" || ledger.all("runs_blended").length > 0) return steps;
  const wasGaining = movesOf(ledger)
    .slice(-LATE_MOVES)
    .some(({ verdict }) => verdict === "accepted");
  if (competition.validation.forecast?.isBuilt)
    steps.push({
      text: "To forecast again from newer history, saved as new.csv:",
      command: commandFor("predict", folder.root, "new.csv", "--out", "forecast.csv"),
    });
  if (competition.rows.test === 0)
    steps.push({
      text: "To predict new rows, saved as new.csv:",
      command: commandFor("predict", folder.root, "new.csv", "--out", "predictions.csv"),
    });
  return [
    ...steps,
    { text: "To keep the solution as a script and a notebook:", command: commandFor("export", folder.root) },
    {
      text: `${wasGaining ? "The search was still finding gains. " : ""}To give it more time:`,
      command: commandFor("resume", folder.root, "--time", "10m"),
    },
  ];
}
