import type { KaggleClient } from "./client.js";

const MOST_TEAMS = 30_000;

export interface Place {
  place: number;
  teams: number;
}

/**
 * Where a score stands among the other teams on the public leaderboard, ties sharing a place.
 * The board's order shows its direction; `higherIsBetter` settles a board whose scores are all the same.
 */
export async function findPlace(
  client: KaggleClient,
  slug: string,
  own: { score: number; teamName: string; higherIsBetter: boolean | undefined },
  signal: AbortSignal | undefined,
): Promise<Place | undefined> {
  const others: number[] = [];
  let best: number | undefined;
  let direction = 0;
  let teams: number | undefined;
  for await (const { teamName, score } of client.publicLeaderboard(slug, MOST_TEAMS, signal)) {
    if (score === undefined) continue;
    best ??= score;
    direction ||= Math.sign(best - score);
    if (own.teamName === "" || teamName !== own.teamName) others.push(score);
    // The rest of a long board is all behind us, so Kaggle's count of teams saves reading it.
    if (others.length >= 1000 && direction * (own.score - score) > 0) {
      teams = Math.max((await client.getCompetition(slug, signal)).teamCount, others.length + 1);
      break;
    }
  }
  if (best === undefined || (teams === undefined && others.length >= MOST_TEAMS - 1)) return undefined;
  if (direction === 0 && best !== own.score) {
    if (own.higherIsBetter === undefined) return undefined;
    direction = own.higherIsBetter ? 1 : -1;
  }
  const ahead = others.filter((score) => direction * (score - own.score) > 0).length;
  return { place: ahead + 1, teams: teams ?? others.length + 1 };
}
