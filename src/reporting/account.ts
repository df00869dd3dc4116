import { percent } from "../core/format.js";
import { listed } from "../core/lists.js";
import type { EventOf } from "../execution/events.js";
import type { Ledger } from "../execution/ledger.js";
import type { Step } from "../execution/search-step.js";
import { familyName, isModel } from "../solution/graph.js";
import type { Patch } from "../solution/patches.js";
import { BASELINE_ID } from "../training/baseline.js";
import { leaderboard } from "../training/leaderboard.js";

// The one account of a run. The live display, result.json and both reports take their facts and words from here.

type Idea = EventOf<"idea_judged">;

/** Each idea's latest verdict, since a resumed run may come back to one that it had no time for. */
export const ideasOf = (ledger: Ledger): Idea[] => [
  ...new Map(ledger.current("idea_judged").map((event) => [event.nodes.join(), event])).values(),
];

export const movesOf = (ledger: Ledger): Step[] =>
  ledger.current("search_step").flatMap(({ step }) => (step.action === "start" ? [] : [step]));

/** The run's scores, from the least that could be done to the submission's. */
export function scoresOf(ledger: Ledger) {
  const ranked = leaderboard({ ledger });
  return {
    naive: ledger.current("submission_checked").at(-1)?.naiveScore ?? undefined,
    baseline: ranked.find(({ id }) => id === BASELINE_ID)?.score,
    bestModel: ranked[0],
    submitted: ledger.current("submission_written").at(-1),
  };
}

/** The safer submission that goes with the one on disk. */
export function saferOf(ledger: Ledger): EventOf<"safer_written"> | undefined {
  const [safer, last] = [ledger.current("safer_written").at(-1), ledger.current("submission_written").at(-1)];
  return safer && last && safer.at >= last.at ? safer : undefined;
}

export const MOVE_VERDICTS: Record<Step["verdict"], string> = {
  start: "start",
  accepted: "kept",
  bagged: "kept",
  drafted: "left to the blend",
  rejected: "no gain",
  reverted: "failed",
  "out of time": "not measured",
};

/** An idea can lower the error alone and still be left out, since it adds nothing to the others. */
export const ideaVerdict = ({ verdict, gain }: Pick<Idea, "verdict" | "gain">): string =>
  verdict === "no gain" && (gain ?? 0) > 0 ? "too little gain" : verdict;

export const gainText = (gain: number): string => `error ${gain > 0 ? "down" : "up"} ${percent(Math.abs(gain), 2)}`;

export const ideaText = (idea: Idea): string =>
  `Idea ${idea.name}: ${ideaVerdict(idea)}${idea.gain ? ` (${gainText(idea.gain)})` : ""}`;

function patchText(patch: Patch): string {
  switch (patch.op) {
    case "add_node":
      return isModel(patch.node) ? `tried ${familyName(patch.node)}` : `added ${patch.node.id}`;
    case "register_feature":
      return `added ${patch.name}`;
    case "write_script":
      return "wrote a script";
    case "remove_node":
      return `dropped ${patch.id}`;
    case "rewire":
      return `changed the inputs of ${patch.id}`;
    case "bag_node":
      return `averaged ${patch.seeds} seeds`;
    case "replace_params": {
      const settings = Object.entries(patch.params).map(([name, value]) =>
        typeof value === "object" && value !== null ? `new ${name}` : `${name} ${String(value).slice(0, 20)}`,
      );
      return `set ${settings.join(", ")}`;
    }
  }
}

const MOST_PATCHES_TOLD = 3;

/** What a move of the search did, in a few words. A draft is told without the features that come with it. */
export function changeText({ patches }: Pick<Step, "patches">): string {
  const drafts = patches.filter((patch) => patch.op === "add_node" && isModel(patch.node));
  const told = (drafts.length > 0 ? drafts : patches).map(patchText);
  const rest = told.length > MOST_PATCHES_TOLD ? ` and ${told.length - MOST_PATCHES_TOLD} more` : "";
  return `${told.slice(0, MOST_PATCHES_TOLD).join(", ") || "sent no usable change"}${rest}`;
}

export const moveText = (step: Step): string =>
  `From ${step.parent}, ${changeText(step)}: ${MOVE_VERDICTS[step.verdict]}${step.own?.gain ? ` (${gainText(step.own.gain)})` : ""}`;

export function solutionText({ method, members }: Pick<EventOf<"submission_written">, "method" | "members">): string {
  const ids = Object.keys(members);
  if (ids.length === 1) return `the single model ${listed(ids)}`;
  return `${/^[aeiou]/.test(method) ? "an" : "a"} ${method} (${ids.length} models)`;
}
