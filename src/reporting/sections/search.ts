import { duration } from "../../core/format.js";
import type { Step } from "../../execution/search-step.js";
import { differenceText } from "../../training/comparison.js";
import { changeText, MOVE_VERDICTS, movesOf } from "../account.js";
import { type RunRecord, searchTally } from "../record.js";
import { MOST_ROWS, type Section, section } from "./section.js";

export const stepsOf = ({ ledger }: RunRecord): Step[] => ledger.current("search_step").map(({ step }) => step);

export function searchSummary(record: RunRecord): string | false {
  const { proposed, accepted } = searchTally(record);
  return (
    proposed > 0 &&
    `Proposals tested: ${proposed}. Accepted: ${accepted}. A bag of seeds is kept without a test. A gain is the relative fall in the smooth loss, with its standard error.`
  );
}

export function search(record: RunRecord): Section {
  const moves = movesOf(record.ledger);
  const shown = moves.filter(
    (step, index) => step.verdict !== "rejected" || step.author === "llm" || index >= moves.length - MOST_ROWS,
  );
  return section("Search", searchSummary(record), {
    header: ["from", "author", "change", "hypothesis", "gain", "verdict", "tokens"],
    rows: shown.map(({ parent, author, hypothesis, own, verdict, tokens, patches }) => [
      parent ?? "",
      author,
      changeText({ patches }),
      hypothesis,
      own ? differenceText(own) : "",
      MOVE_VERDICTS[verdict],
      tokens || "",
    ]),
  });
}

export const interventions = ({ ledger }: RunRecord): Section =>
  section("Interventions", {
    header: ["at", "kind", "what"],
    rows: ledger.all("intervention").map(({ at, kind, detail }) => [duration(at), kind, detail]),
  });
