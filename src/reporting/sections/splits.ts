import { count, figure } from "../../core/format.js";
import { type RunRecord, splitScoresOf } from "../record.js";
import type { RunResult } from "../results.js";
import { type Section, section } from "./section.js";

export function splitLines(scores: RunResult["splitScores"]): string[] {
  if (!scores) return [];
  const { baselineByTime, baselineOnRandomFolds, baselineOnNewEntities, entities } = scores;
  const scored = ({ rows, score }: { rows: number; score: number | null }) =>
    `${score === null ? "too few to score" : figure(score)} (${count(rows)} rows)`;
  const lines = [
    baselineByTime !== null &&
      baselineOnRandomFolds !== null &&
      `The folds are by time, and the baseline scores ${figure(baselineByTime)} on them. Random folds would have promised ${figure(baselineOnRandomFolds)}; --validation kfold chooses those.`,
    entities &&
      `Rows of a known "${entities.column}": ${scored(entities.known)}. Of a new one: ${scored(entities.new)}.`,
    entities &&
      entities.new.score === null &&
      baselineOnNewEntities !== null &&
      `With some of them kept out of its training, the baseline scores ${figure(baselineOnNewEntities)} on those.`,
  ];
  return lines.filter((line) => typeof line === "string");
}

export const splits = (record: RunRecord): Section => section("Later rows", ...splitLines(splitScoresOf(record)));
