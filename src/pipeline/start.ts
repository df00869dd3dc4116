import { resolve } from "node:path";
import { Clock } from "../core/clock.js";
import { FoldwiseError } from "../core/errors.js";
import { EXAMPLE_FOLDER } from "../core/paths.js";
import { RunFolder } from "../core/run-folder.js";
import { type Provider, resolveProvider } from "../llm/provider.js";
import type { RunResult } from "../reporting/results.js";
import { resolveSettings, type Settings, type SettingsSource } from "../settings/settings.js";
import { settingsFor } from "../settings/task-file.js";
import { requireFamilies } from "./families.js";
import { download, kaggleSlugOf, submitRun } from "./kaggle.js";
import { requireOwnWork } from "./own-work.js";
import { type Observer, solveFolder } from "./solve.js";

const SECONDS = { example: 45, usual: 300, withLlm: 1200 };

export interface Start extends Observer {
  /** A folder or a Kaggle competition; with none, KAGGLE_COMPETITION or else the bundled example. */
  competition: string | undefined;
  source: SettingsSource;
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

function requireReplies(replay: string | undefined): void {
  if (replay === undefined || new RunFolder(resolve(replay)).holds(/reply(\.cut-off)?\.md$/)) return;
  throw new FoldwiseError("REPLAY_EMPTY", {
    problem: `${replay} holds no saved LLM replies.`,
    remedy: "Pass --replay with the folder of a run that used an LLM.",
  });
}

export async function startRun({ startedAt, source, ...request }: Start): Promise<RunResult> {
  // A bad setting is reported before a long download.
  const early = resolveSettings(source);
  requireReplies(early.replay);
  requireFamilies(early);
  requireOwnWork(early);
  const competition = chosenCompetition(request.competition);
  const slug = competition === undefined ? undefined : kaggleSlugOf(competition);
  const beforeDownload = performance.now();
  const kaggle = slug === undefined ? undefined : await download(slug, request);
  const waited = performance.now() - beforeDownload;

  const folder = kaggle?.folder ?? resolve(competition ?? EXAMPLE_FOLDER);
  const { settings, warnings } = await settingsFor(folder, source);
  const clock = new Clock(secondsFor(competition, settings), startedAt + waited);
  warnings.push(...(kaggle?.warnings ?? []));
  const result = await solveFolder({
    ...request,
    folder,
    settings,
    clock,
    provider: providerFor(settings),
    kaggle: slug,
    warnings,
  });
  if (!kaggle || kaggle.refusal || !settings.submit || result.status !== "finished" || request.signal?.aborted)
    return result;
  return submitRun(result.runDir, { ...request, keepsFailure: true });
}
