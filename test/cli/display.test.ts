import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { frame, plainLine } from "../../src/cli/display.js";
import type { NewEvent, StageName } from "../../src/execution/events.js";
import { Ledger } from "../../src/execution/ledger.js";
import { StillClock } from "../support/context.js";
import { scratchFolder } from "../support/folders.js";

const started = (seconds: number, origin = 0): NewEvent => ({
  type: "run_started",
  formatVersion: 1,
  folder: "/data/churn",
  seconds,
  origin,
  workers: 2,
});
const finished = (stage: StageName): NewEvent => ({
  type: "stage_finished",
  stage,
  attempts: 1,
  seconds: 1,
  problems: [],
});
const model = (id: string, stage: StageName, score: number): NewEvent => ({
  type: "model_finished",
  id,
  stage,
  family: "linear",
  outcome: {
    status: "scored",
    key: id,
    score,
    loss: 1,
    foldScores: [],
    foldLosses: [],
    rounds: [],
    importance: {},
    seconds: 1,
  },
});
const plan = { parts: 5, folds: 5 };
const TASK: NewEvent = {
  type: "task_set",
  metric: "auc",
  title: "AUC",
  higherIsBetter: true,
  plan,
  folds: 5,
  fingerprint: "",
};

/** One event each second. */
function ledgerOf(...events: NewEvent[]): Ledger {
  const clock = new StillClock(100);
  const ledger = new Ledger(join(scratchFolder(), "events.jsonl"), clock);
  for (const event of events) {
    clock.moment++;
    ledger.record(event);
  }
  return ledger;
}

describe("the live display", () => {
  it("ranks the models that could be submitted, and names those being fitted", () => {
    const ledger = ledgerOf(
      started(60),
      TASK,
      finished("eda"),
      model("baseline", "load", 0.8),
      model("line", "train", 0.85),
      model("rejected_move", "improve", 0.9),
      { type: "model_started", id: "trees", stage: "train" },
    );
    expect(frame(ledger, 30).split("\n")).toEqual([
      expect.stringMatching(/^churn {2}█{12}░{12} {2}30(\.0)? s left$/),
      "✓ eda  · features  ▸ train  · tune  · improve  · submission  · report",
      "",
      "AUC on disk: none yet   models scored: 2",
      expect.stringMatching(/line +0\.85$/),
      expect.stringMatching(/baseline +0\.8$/),
      "fitting: trees",
    ]);
  });

  it("takes back the ticks of the stages that a run with more time goes through again", () => {
    const stages = ["eda", "feature_engineering", "train", "tune", "improve", "submission", "report"] as const;
    const ledger = ledgerOf(started(60), TASK, ...stages.map(finished), started(100, 9), finished("train"));
    expect(frame(ledger, 12).split("\n")[1]).toBe(
      "✓ eda  ✓ features  ✓ train  · tune  · improve  · submission  · report",
    );
  });
});

describe("the plain log", () => {
  it("tells an idea by its verdict, and not by the fits behind it", () => {
    const idea = { name: "ratios", author: "built-in", hypothesis: "", nodes: [], tokens: 0 } as const;
    const events: NewEvent[] = [
      model("with_ratios", "feature_engineering", 0.9),
      { type: "idea_judged", ...idea, verdict: "kept", gain: 0.02 },
      { type: "idea_judged", ...idea, verdict: "no gain", gain: 0.0001 },
    ];
    expect(events.map((event) => plainLine({ ...event, at: 0 })?.trim())).toEqual([
      undefined,
      "Idea ratios: kept (error down 2.00%)",
      "Idea ratios: too little gain (error down 0.01%)",
    ]);
  });
});
