import { resolve } from "node:path";
import { type Provider, resolveProvider } from "../llm/provider.js";
import type { RunResult } from "../reporting/results.js";
import { RunFolder } from "../run/artifacts.js";
import { Clock } from "../run/clock.js";
import { FoldwiseError } from "../run/errors.js";
import { EXAMPLE_FOLDER } from "../run/paths.js";
import type { Settings } from "../run/settings.js";
import { download, kaggleSlugOf, submitRun } from "./kaggle.js";
import { type Observer, solveFolder } from "./solve.js";

const SECONDS = { example: 45, usual: 300, withLlm: 1200 };

export interface Start extends Observer {
  /** A folder or a Kaggle competition; with none, KAGGLE_COMPETITION or else the bundled example. */
  competition: string | undefined;
  settings: Settings;
  /** When the clock started, on the scale of `performance.now()`. */
  startedAt: number;
  signal?: AbortSignal | undefined;
}

export const providerFor = ({ llm, replay }: Settings): Provider | undefined =>
  llm && replay === undefined ? resolveProvider(process.env) : undefined;

export const chosenCompetition = (given: string | undefined): string | undefined =>
  given ?? (process.env.KAGGLE_COMPETITION || undefined);

export function secondsFor(competition: string | undefined, settings: Settings): number {
  if (settings.time !== undefined) return settings.time;
  if (providerFor(settings)) return competition === undefined ? SECONDS.usual : SECONDS.withLlm;
  return competition === undefined ? SECONDS.example : SECONDS.usual;
}

function requireReplies(replay: string): void {
  if (new RunFolder(resolve(replay)).holds(/reply(\.cut-off)?\.md$/)) return;
  throw new FoldwiseError("REPLAY_EMPTY", {
    problem: `${replay} holds no saved LLM replies.`,
    remedy: "Pass --replay with the folder of a run that used an LLM.",
  });
}

export async function startRun({ startedAt, ...request }: Start): Promise<RunResult> {
  const { settings } = request;
  const competition = chosenCompetition(request.competition);
  const clock = new Clock(secondsFor(competition, settings), startedAt);
  if (settings.replay !== undefined) requireReplies(settings.replay);
  const provider = providerFor(settings);
  const slug = competition === undefined ? undefined : kaggleSlugOf(competition);
  if (slug === undefined)
    return solveFolder({ ...request, folder: resolve(competition ?? EXAMPLE_FOLDER), clock, provider });

  const { folder, refusal, warnings } = await clock.excluding(() => download(slug, request));
  const result = await solveFolder({ ...request, folder, clock, provider, kaggle: { slug, warnings } });
  if (!settings.submit || refusal || result.status !== "finished") return result;
  return submitRun(result.runDir, { ...request, keepsFailure: true });
}
