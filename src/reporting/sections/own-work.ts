import { figure, percent } from "../../core/format.js";
import type { EventOf } from "../../execution/events.js";
import { differenceText } from "../../training/comparison.js";
import type { RunRecord } from "../record.js";
import { MOST_ROWS, type Section, section } from "./section.js";

const OUTSIDE_USES = { plain: "as rows", flagged: "as rows, with a column that marks them", unused: "not as rows" };

function outcomeOf(
  { id, kind, gain, isKept }: EventOf<"own_work_measured">,
  members: Record<string, number | null>,
): string {
  if (kind !== "predictions" && !gain) return "failed";
  if (kind === "features") return isKept ? "kept" : "no gain";
  const weight = members[id];
  return weight === null ? "in the stack" : `weight ${percent(weight ?? 0, 1)}`;
}

export function ownWork({ ledger }: RunRecord): Section {
  const measured = [...new Map(ledger.current("own_work_measured").map((event) => [event.id, event])).values()];
  const members = ledger.current("submission_written").at(-1)?.members ?? {};
  const scores = new Map(ledger.scoredModels().map(({ id, score }) => [id, score]));
  return section(
    "Your own work",
    measured.length > 0 &&
      "The gain is the fall in loss, paired by row, with its standard error. Features are set against the baseline without them, and a model against the baseline. For predictions it is what they add to the best that Foldwise fitted itself.",
    {
      header: ["file", "kind", "out of fold", "gain", "outcome"],
      rows: measured.slice(0, MOST_ROWS).map((event) => {
        const score = event.score ?? scores.get(event.id);
        return [
          event.name,
          event.kind,
          score === undefined ? "" : figure(score),
          event.gain ? differenceText(event.gain) : "",
          outcomeOf(event, members),
        ];
      }),
    },
    { bullets: ledger.all("runs_blended").flatMap(({ sources }) => sources.map((path) => `Blended: ${path}`)) },
  );
}

export function outsideRows({ ledger }: RunRecord): Section {
  const measured = ledger.current("outside_rows_measured").at(-1);
  return section(
    "Outside rows",
    measured && {
      header: ["used", "the baseline's score", "gain on using them as rows", ""],
      rows: measured.trials.map(({ use, score, gain }) => [
        OUTSIDE_USES[use],
        figure(score),
        gain ? differenceText(gain) : "",
        use === measured.use ? "chosen" : "",
      ]),
    },
  );
}
